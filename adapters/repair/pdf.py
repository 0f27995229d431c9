"""This module reads the text of a PDF. The parser is native code, so it runs in the limited worker."""

import asyncio
import hashlib
from collections import OrderedDict

from adapters.limited import LimitExceeded, run_limited
from bridges.limited.pdf import read_pages

MAX_PAGES = 2000
MAX_TEXT_CHARACTERS = 8_000_000
MAX_CACHED_CHARACTERS = 16_000_000
MAX_CACHED_FILES = 256
PAGES_PER_CALL = 50
"""The limited worker allows each call little time, so a long file is read in several."""

_texts_by_digest: OrderedDict[bytes, str] = OrderedDict()
"""A client sends its documents again with every turn, so the latest texts are kept."""


class PdfTooLarge(ValueError):
    """The PDF may well have text, but reading it would pass a limit."""


async def read_pdf(data: bytes) -> str:
    """Return the text of a PDF, or raise `ValueError` with a message that ends a sentence about the file."""
    digest = (await asyncio.to_thread(hashlib.sha256, data)).digest()
    text = _texts_by_digest.pop(digest, None) or await _read_all_pages(data)
    _texts_by_digest[digest] = text
    while len(_texts_by_digest) > MAX_CACHED_FILES or sum(map(len, _texts_by_digest.values())) > MAX_CACHED_CHARACTERS:
        _texts_by_digest.popitem(last=False)
    return text


async def _read_all_pages(data: bytes) -> str:
    pages: list[str] = []
    page_count = 1
    while len(pages) < page_count:
        try:
            page_count, next_pages = await run_limited(read_pages, data, len(pages), PAGES_PER_CALL)
        except LimitExceeded as error:
            raise PdfTooLarge(f"{error} to read") from None
        pages += next_pages
        if page_count > MAX_PAGES or sum(map(len, pages)) > MAX_TEXT_CHARACTERS:
            raise PdfTooLarge(f"has over {MAX_PAGES:,} pages or {MAX_TEXT_CHARACTERS:,} characters")
    if not any(pages):
        raise ValueError("has no text in it, as a scan has none")
    if len(pages) == 1:
        return pages[0]
    return "\n\n".join(f"[Page {number}]\n{page or '(This page has no text.)'}" for number, page in enumerate(pages, 1))
