"""This module converts documents to Markdown with MarkItDown, and renders a PDF's pages as images."""

import io
import zipfile
from pathlib import Path
from typing import Any

from bridges.text.decoding import decode_text
from bridges.work import Json, WorkError, new_artifact
from bridges.work.pages import read_html

MAX_UNPACKED_BYTES = 500_000_000
MAX_PAGES = 2000
MAX_CHARACTERS = 20_000_000
_RENDERED_PIXELS = 1600
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def convert(file: str) -> list[str]:
    """Return the Markdown of each page of a PDF, or one text for any other document. A scanned page is empty."""
    path = Path(file)
    data = path.read_bytes()
    try:
        pages = _convert_by_content(path, data)
    except Exception as error:  # Each parser has errors of its own.
        raise WorkError(f"{path.name} cannot be read: {str(error).rstrip('.')[:300]}.") from None
    if sum(map(len, pages)) > MAX_CHARACTERS:
        raise WorkError(f"{path.name} has over {MAX_CHARACTERS:,} characters.", "Split it.", "tool_error")
    return pages


def convert_many(files: list[str]) -> list[list[str] | str]:
    """Return each file's pages, or the reason why that file cannot be read."""
    results: list[list[str] | str] = []
    for file in files:
        try:
            results.append(convert(file))
        except (WorkError, OSError) as error:
            results.append(str(error))
    return results


def render(file: str, page: int) -> Json:
    """Save one page of a PDF, counted from 1, as a PNG artifact."""
    import pypdfium2

    pdf_page = pypdfium2.PdfDocument(file)[page - 1]
    image = new_artifact(f"{Path(file).stem[:60]}-page-{page}.png")
    pdf_page.render(scale=_RENDERED_PIXELS / max(pdf_page.get_size())).to_pil().save(image)
    return {"artifact": image.name}


def _convert_by_content(path: Path, data: bytes) -> list[str]:
    """Choose the converter by the file's first bytes, and by its name where they do not tell."""
    suffix = path.suffix.lower()
    if b"%PDF-" in data[:1024]:
        return _convert_pdf(data)
    if data.startswith(_ZIP_SIGNATURE):
        return [_convert_archive(path, data)]
    if data.startswith(_OLD_OFFICE_SIGNATURE):
        if suffix == ".xls":
            return [_convert_workbook(path)]
        raise ValueError("it has a password, or is in an old Office format. Save it as DOCX, PPTX or XLSX")
    # Many programs export a page, or delimited text, under a name that ends in .xls.
    if suffix == ".xls" and "<table" not in decode_text(data).lower():
        return [decode_text(data)]
    if suffix in (".html", ".htm", ".xhtml", ".xls"):
        return [read_html(str(path), "")["text"]]
    raise ValueError("its content is not of the kind that its name says")


def _convert_archive(path: Path, data: bytes) -> str:
    """Convert a ZIP archive, whose members show which Office format it is in."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")
        names = set(archive.namelist())
    if "xl/workbook.xml" in names or path.suffix.lower() == ".ods":
        return _convert_workbook(path)

    from bridges.work import office  # The import is slow, and a workbook does not need it.

    if "word/document.xml" in names:
        return office.convert_word(data)
    if "ppt/presentation.xml" in names:
        return office.convert_slides(data)
    raise ValueError("it is an archive, and no DOCX, PPTX or XLSX file")


def _convert_workbook(path: Path) -> str:
    from bridges.work.tables.workbook_text import workbook_to_markdown

    return workbook_to_markdown(path)


def _convert_pdf(data: bytes) -> list[str]:
    """Convert a PDF one page at a time, because MarkItDown would join the pages."""
    import pypdfium2

    from bridges.work.pdf_columns import read_columns

    document = pypdfium2.PdfDocument(data)
    if len(document) > MAX_PAGES:
        raise ValueError(f"it has over {MAX_PAGES} pages")
    pages = []
    for index in range(len(document)):
        single_page = pypdfium2.PdfDocument.new()
        single_page.import_pages(document, [index])
        buffer = io.BytesIO()
        single_page.save(buffer)
        pages.append(read_columns(buffer.getvalue()) or _convert_plain_page(buffer.getvalue()))
    return pages


def _convert_plain_page(single_page_pdf: bytes) -> str:
    """Run the converter for PDF alone. The class `MarkItDown` would also unpack archives and upload audio."""
    from markitdown import StreamInfo, converters

    converter_class: Any = converters.PdfConverter
    result = converter_class().convert(io.BytesIO(single_page_pdf), StreamInfo(extension=".pdf"))
    return str(result.markdown).strip()
