"""HTML as Markdown, with its links."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

from bridges.work import Json

_MOST_LINKS = 1000


def read_html(file: str, url: str, charset: str | None = None) -> Json:
    from bs4 import BeautifulSoup, dammit
    from markdownify import MarkdownConverter

    data = Path(file).read_bytes()
    declared = dammit.EncodingDetector.find_declared_encoding(data, is_html=True)
    markup = dammit.UnicodeDammit(data, user_encodings=[*filter(None, [charset, "utf-8", declared]), "cp1252"])
    soup = BeautifulSoup(markup.unicode_markup or "", "html.parser")
    title, base = soup.title.get_text(strip=True) if soup.title else "", soup.find("base", href=True)
    for unseen in soup(["script", "style", "template", "title", "svg"]):
        unseen.decompose()
    links = []
    for anchor in soup("a", href=True)[:_MOST_LINKS]:
        with suppress(ValueError):
            address = urljoin(urljoin(url, str(base["href"])) if base else url, str(anchor["href"]).strip())
            links.append({"text": " ".join(anchor.get_text(" ").split()), "url": address})
    try:
        options: Json = {
            "heading_style": "ATX",
            "strip": ["a", "img"],
            "escape_underscores": False,
            "escape_asterisks": False,
        }
        text = MarkdownConverter(**options).convert_soup(soup)
    except RecursionError:
        text = soup.get_text("\n")
    return {"url": url, "title": title, "text": re.sub(r"\n{3,}", "\n\n", text).strip(), "links": links}
