"""Documents as Markdown, on MarkItDown."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path

from bridges.work import Json, WorkError, new_artifact
from bridges.work.pages import read_html

_LARGEST_UNPACKED = 500_000_000
_MOST_PAGES = 2000
_MOST_CHARACTERS = 20_000_000
_RENDERED_PIXELS = 1600
_OFFICE_PARTS = {"word/document.xml": ".docx", "ppt/presentation.xml": ".pptx", "xl/workbook.xml": ".xlsx"}


def convert(file: str) -> list[str]:
    """A PDF's pages, of which a scanned one is empty, or else one text. The kind is told from the content."""
    data = Path(file).read_bytes()
    try:
        if b"%PDF-" in data[:1024]:
            pages = _pdf_pages(data)
        elif data.startswith(b"PK\x03\x04"):
            pages = [_markdown(data, _office_kind(data))]
        elif data.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("it has a password, or is in an old Office format. Save it as DOCX, PPTX or XLSX")
        elif Path(file).suffix.lower() in (".html", ".htm", ".xhtml"):
            pages = [read_html(file, "")["text"]]
        else:
            raise ValueError("its content is not of the kind that its name says")
    except Exception as error:  # Each parser has errors of its own.
        raise WorkError(f"{Path(file).name} cannot be read: {str(error).rstrip('.')[:300]}.") from None
    if sum(map(len, pages)) > _MOST_CHARACTERS:
        raise WorkError(f"{Path(file).name} has over {_MOST_CHARACTERS:,} characters.", "Split it.", "tool_error")
    return pages


def convert_many(files: list[str]) -> list[list[str] | str]:
    """For each file its pages, or why it cannot be read."""
    results: list[list[str] | str] = []
    for file in files:
        try:
            results.append(convert(file))
        except (WorkError, OSError) as problem:
            results.append(str(problem))
    return results


def render(file: str, page: int) -> Json:
    import pypdfium2

    sheet = pypdfium2.PdfDocument(file)[page - 1]
    image = new_artifact(f"{Path(file).stem[:60]}-page-{page}.png")
    sheet.render(scale=_RENDERED_PIXELS / max(sheet.get_size())).to_pil().save(image)
    return {"artifact": image.name}


def _office_kind(data: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _LARGEST_UNPACKED:
            raise ValueError(f"it unpacks to over {_LARGEST_UNPACKED // 10**6} MB")
        for part, kind in _OFFICE_PARTS.items():
            with suppress(KeyError):
                archive.getinfo(part)
                return kind
    raise ValueError("it is an archive, and no DOCX, PPTX or XLSX file")


def _pdf_pages(data: bytes) -> list[str]:
    """MarkItDown joins a PDF's pages, so it is given one at a time."""
    import pypdfium2

    whole, pages = pypdfium2.PdfDocument(data), []
    if len(whole) > _MOST_PAGES:
        raise ValueError(f"it has over {_MOST_PAGES} pages")
    for number in range(len(whole)):
        single, saved = pypdfium2.PdfDocument.new(), io.BytesIO()
        single.import_pages(whole, [number])
        single.save(saved)
        pages.append(_markdown(saved.getvalue(), ".pdf"))
    return pages


def _markdown(data: bytes, kind: str) -> str:
    """By the one converter for it. `MarkItDown` itself would also unpack archives and send audio to a service."""
    from markitdown import StreamInfo, converters

    converter = getattr(converters, f"{kind[1:].title()}Converter")()
    return str(converter.convert(io.BytesIO(data), StreamInfo(extension=kind)).markdown).strip()
