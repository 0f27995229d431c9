"""This module reads the documents of a request as text, so that they can be scanned like its other texts."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Iterable

from adapters.errors import invalid_input
from adapters.kinds import Request
from adapters.repair.pdf import PdfTooLarge, read_pdf
from adapters.request import BaseMessage, ChatRequest, DocumentPart, Node
from adapters.translate.media import PDF, find_media_type, to_data_url, to_standard_base64
from bridges.text.decoding import decode_text


async def read_documents(request: Request) -> dict[str, str]:
    """Return the text of each document that has one, by its URL. Raise `GatewayError` if a text cannot be had."""
    if not isinstance(request, ChatRequest):
        return {}
    urls = {part.url for part in list_documents(request.messages) if find_media_type(part.url) is not None}
    texts = {}
    for url in urls:
        text = await _read_document(url)
        if text:
            texts[url] = text
    return texts


def list_documents(nodes: Iterable[Node]) -> list[DocumentPart]:
    """Return the documents in some messages. A tool among them has none."""
    contents = [node.content for node in nodes if isinstance(node, BaseMessage) and isinstance(node.content, list)]
    return [part for content in contents for part in content if isinstance(part, DocumentPart)]


def to_text_url(url: str, text: str) -> str:
    """Return the URL of a document with this text in place of its own. A PDF becomes plain text."""
    media_type = find_media_type(url)
    if not media_type or media_type == PDF:
        media_type = "text/plain"
    return to_data_url(media_type, b64encode(text.encode()).decode())


async def _read_document(url: str) -> str | None:
    """Return a document's text, or None if it is a picture of one, or binary, as a spreadsheet is."""
    data = await asyncio.to_thread(_decode_url, url)
    if find_media_type(url) != PDF:
        text = await asyncio.to_thread(decode_text, data)
        is_binary = "\0" in text and not url.lower().startswith("data:text/")
        return None if is_binary else text
    try:
        return await read_pdf(data)
    except PdfTooLarge as error:
        raise invalid_input(f"A PDF {error}, so it cannot be scanned, and nothing was sent.", "messages") from None
    except ValueError:
        return None


def _decode_url(url: str) -> bytes:
    try:
        return b64decode(to_standard_base64(url.partition(",")[2]), validate=True)
    except ValueError:
        message = "A document is not valid base64, so it cannot be scanned, and nothing was sent."
        raise invalid_input(message, "messages") from None
