"""This module estimates token counts without a tokenizer.

Measure the content as a `Size`, and pass that to `likely` for a best guess or to `at_most` for an upper bound.
"""

from typing import NamedTuple

from adapters import jsontext
from adapters.request import AssistantMessage, ChatRequest, DocumentPart, ImagePart, TextPart

PROSE_BYTES_PER_TOKEN = 4
"""English prose has about this many bytes in a token."""
DENSE_BYTES_PER_TOKEN = 3
"""Code and JSON have about this many bytes in a token."""

_LIKELY_TOKENS_PER_MESSAGE = 4
_LIKELY_TOKENS_PER_IMAGE = 1600
_LIKELY_DOCUMENT_BYTES_PER_TOKEN = 25
"""A page of a PDF often has about 50 KB, and providers count about 2,000 tokens for its text and its picture."""
_MAX_TOKENS_PER_MESSAGE = 16
_MAX_TOKENS_PER_IMAGE = 6000
_MAX_TOOL_INSTRUCTION_TOKENS = 600


class Size(NamedTuple):
    """This tuple holds the measures of a prompt or a reply that its token count depends on."""

    text_bytes: int = 0
    messages: int = 0
    images: int = 0
    has_tools: bool = False
    document_bytes: int = 0
    """This is the size of the documents that are not plain text."""


def likely(size: Size, bytes_per_token: int = PROSE_BYTES_PER_TOKEN) -> int:
    """Return the best guess at the token count. A caller that wants a margin passes a smaller `bytes_per_token`."""
    text_tokens = (size.text_bytes + bytes_per_token - 1) // bytes_per_token
    file_tokens = size.images * _LIKELY_TOKENS_PER_IMAGE + size.document_bytes // _LIKELY_DOCUMENT_BYTES_PER_TOKEN
    return text_tokens + file_tokens + size.messages * _LIKELY_TOKENS_PER_MESSAGE


def at_most(size: Size) -> int:
    """Return an upper bound on the token count.

    No token is shorter than a byte. Providers add markers to each message, and instructions for using tools.
    """
    tokens = size.text_bytes + size.messages * _MAX_TOKENS_PER_MESSAGE + size.images * _MAX_TOKENS_PER_IMAGE
    tokens += size.document_bytes
    if size.has_tools:
        tokens += _MAX_TOOL_INSTRUCTION_TOKENS
    return tokens


def measure_json(value: object, images: int = 0) -> Size:
    """Return the size of a value written as JSON, together with a number of images."""
    return Size(text_bytes=len(jsontext.encode(value)), images=images)


def measure_chat(request: ChatRequest) -> Size:
    """Return the size of a chat's prompt: its messages, tool calls, tools and response format."""
    contents: list[object] = []
    images = 0
    text_file_bytes = 0
    document_bytes = 0
    for message in request.messages:
        for part in message.parts:
            if isinstance(part, ImagePart):
                images += 1
            elif isinstance(part, TextPart):
                contents.append(part.text)
            elif isinstance(part, DocumentPart) and part.url.startswith("data:text/"):
                text_file_bytes += _measure_file(part)
            elif isinstance(part, DocumentPart):
                images += 1  # Even the smallest document has a page.
                document_bytes += _measure_file(part)
            else:
                contents.append(part)
        if isinstance(message, AssistantMessage):
            contents += message.tool_calls
    contents += request.tools
    if request.response_format:
        contents.append(request.response_format)
    text_bytes = len(jsontext.encode(contents)) + text_file_bytes
    return Size(text_bytes, len(request.messages), images, bool(request.tools), document_bytes)


def measure_document(document: DocumentPart) -> Size:
    """Return the size of one file in a message."""
    if document.url.startswith("data:text/"):
        return Size(text_bytes=_measure_file(document))
    return Size(images=1, document_bytes=_measure_file(document))


def _measure_file(document: DocumentPart) -> int:
    """Return about how many bytes a document has. Four characters of base64 stand for three."""
    return len(document.url) * 3 // 4
