"""This module converts an HTML page to Markdown, and lists its links."""

import codecs
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from bridges.text.decoding import detect_encoding
from bridges.work import Json

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

MAX_LINKS = 1000
_INVISIBLE_TAGS = ["script", "style", "template", "title", "svg"]
# Browsers read these labels as the wider Windows code pages: https://encoding.spec.whatwg.org/#names-and-labels
_WIDER_CODECS = {"iso8859-1": "cp1252", "shift_jis": "cp932", "gb2312": "gb18030", "euc_kr": "cp949"}
_MARKDOWN_OPTIONS: Json = {
    "heading_style": "ATX",
    "strip": ["a", "img"],
    "escape_underscores": False,
    "escape_asterisks": False,
}


def read_html(file: str, url: str, charset: str | None = None) -> Json:
    """Return a page's title, text and links. `charset` is the one that the server named, if it named one."""
    from bs4 import BeautifulSoup, dammit

    data = Path(file).read_bytes()
    # Unlike other text, a page can declare its encoding, and Beautiful Soup knows how.
    declared = dammit.EncodingDetector.find_declared_encoding(data, is_html=True)
    encodings = [_widen(label) for label in (charset, "utf-8", declared, detect_encoding(data).codec) if label]
    markup = dammit.UnicodeDammit(data, user_encodings=encodings).unicode_markup
    soup = BeautifulSoup(markup or "", "html.parser")
    title = soup.title.get_text(strip=True) if soup.title else ""
    base = soup.find("base", href=True)
    base_href = str(base["href"]) if base else None
    for element in soup(_INVISIBLE_TAGS):
        element.decompose()
    links = _list_links(soup, url, base_href)
    return {"url": url, "title": title, "text": _to_markdown(soup), "links": links}


def mark_superscripts(soup: "BeautifulSoup") -> None:
    """Put a caret before each raised number that follows a digit, or ten to the sixth would be read as 106."""
    for superscript in soup("sup"):
        text_before = superscript.find_previous(string=True) or ""
        if text_before[-1:].isdigit() and re.match(r"[-+\u2212]?\d", superscript.get_text()):
            superscript.insert(0, "^")


def _widen(label: str) -> str:
    """Return the codec that a browser uses for an encoding's label."""
    with suppress(LookupError, ValueError):
        return _WIDER_CODECS.get(codecs.lookup(label).name, label)
    return label


def _list_links(soup: "BeautifulSoup", url: str, base_href: str | None) -> list[Json]:
    """Return the text and the absolute address of each link. A link whose address is not valid is left out."""
    links = []
    for anchor in soup("a", href=True)[:MAX_LINKS]:
        with suppress(ValueError):
            base_url = url if base_href is None else urljoin(url, base_href)
            address = urljoin(base_url, str(anchor["href"]).strip())
            links.append({"text": " ".join(anchor.get_text(" ").split()), "url": address})
    return links


def _to_markdown(soup: "BeautifulSoup") -> str:
    """Convert a page to Markdown, or to plain text if it is nested too deeply for the converter."""
    from markdownify import MarkdownConverter

    from bridges.work.html_tables import simplify_tables

    mark_superscripts(soup)
    simplify_tables(soup)
    try:
        text = MarkdownConverter(**_MARKDOWN_OPTIONS).convert_soup(soup)
    except RecursionError:
        text = soup.get_text("\n")
    return re.sub(r"\n{3,}", "\n\n", text).strip()
