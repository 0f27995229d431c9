"""This module converts Word and PowerPoint files with MarkItDown, and adds what MarkItDown would lose."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from bs4 import BeautifulSoup
from markitdown import DocumentConverterResult, StreamInfo, converters

from bridges.work.html_tables import simplify_tables
from bridges.work.pages import mark_superscripts

_SHOW_COMMENTS = "comment-reference => sup"
"""This style map makes Mammoth, which reads Word files for MarkItDown, list the comments after the footnotes."""
_SPACING_ELEMENTS = ("p", "tab", "ptab", "br")


class _HtmlConverter(converters.HtmlConverter):
    """MarkItDown turns a Word file, or a slide's table, into HTML first. This class mends that HTML."""

    def convert_string(self, html_content: str, **options: Any) -> DocumentConverterResult:
        soup = BeautifulSoup(html_content, "html.parser")
        mark_superscripts(soup)
        simplify_tables(soup)
        return super().convert_string(str(soup), **options)


def convert_word(data: bytes) -> str:
    """Return a Word file's page headers, its text with its notes and comments, and its page footers."""
    body = _convert(converters.DocxConverter, data, style_map=_SHOW_COMMENTS)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [*_read_margins(archive, "header"), body, *_read_margins(archive, "footer")]
    return "\n\n".join(parts).strip()


def convert_slides(data: bytes) -> str:
    """Return the text of each slide, with the speaker's notes."""
    return _convert(converters.PptxConverter, data)


def _convert(converter_class: Any, data: bytes, **options: Any) -> str:
    converter = converter_class()
    converter._html_converter = _HtmlConverter()  # MarkItDown has no public way to set it.
    return str(converter.convert(io.BytesIO(data), StreamInfo(), **options).markdown).strip()


def _read_margins(archive: zipfile.ZipFile, kind: str) -> list[str]:
    """Return a labelled line for each distinct page header or footer. `kind` is `header` or `footer`."""
    texts = []
    for name in archive.namelist():
        if re.fullmatch(rf"word/{kind}\w*\.xml", name):
            pieces = _iter_text(ElementTree.fromstring(archive.read(name)))
            texts.append(" ".join("".join(pieces).split()))
    return [f"Page {kind}: {text}" for text in dict.fromkeys(texts) if text]


def _iter_text(element: ElementTree.Element) -> Iterator[str]:
    name = element.tag.rpartition("}")[2]
    if name == "Fallback":  # Word stores a text box twice, and this is the copy for older programs.
        return
    if name == "t":
        yield element.text or ""
    elif name in _SPACING_ELEMENTS:
        yield " "
    for child in element:
        yield from _iter_text(child)
