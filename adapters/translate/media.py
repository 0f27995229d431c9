"""This module reads and writes the images and documents that a request carries in `data:` URLs."""

import mimetypes
import re
from typing import NamedTuple

from adapters.request import ChatRequest, DocumentPart, ImagePart, Native
from adapters.translate.fit import untranslatable

PDF = "application/pdf"
FROM_TOOL_NOTE: Native = {"prompted_tools": {"_from_tool": True}}
"""An image has these native fields if a tool returned it, and the result has become a user's message."""
_DATA_URL_PREFIX = re.compile(r"data:([^;,]*+)[^,]*;base64,", re.IGNORECASE)
_UNINFORMATIVE_TYPES = (None, "", "application/octet-stream", "binary/octet-stream", "application/x-pdf")
_PDF_IN_BASE64 = "JVBERi"
_IMAGE_TYPES_BY_OPENING = {"iVBO": "image/png", "/9j/": "image/jpeg", "R0lG": "image/gif", "UklG": "image/webp"}
"""Clients often label every image as one type, and Claude refuses a label that the first bytes contradict."""
_MEDIA_TYPES = mimetypes.MimeTypes()
"""This table holds only Python's own types, so that it is the same on every machine."""


class InlineFile(NamedTuple):
    """This tuple holds a file that is in the request itself."""

    media_type: str
    base64: str


def to_data_url(media_type: str, base64: str) -> str:
    return f"data:{media_type};base64,{base64}"


def get_file_header(file_data: str) -> str:
    """Return what stands before the base64 in OpenAI's `file_data`. Bare base64 has an empty header."""
    return file_data[: file_data.rfind(",") + 1]


def with_file_header(url: str, header: str) -> str:
    """Return the `file_data` that has this header and the base64 of a `data:` URL."""
    return header + url.rpartition(",")[2]


def to_document_url(file_data: str, file_name: str | None) -> str:
    """Return OpenAI's `file_data` as a `data:` URL. If it states no useful type, the file's name gives one."""
    if is_link(file_data) or find_media_type(file_data) not in _UNINFORMATIVE_TYPES:
        return file_data
    base64 = file_data.rpartition(",")[2]
    if base64.startswith(_PDF_IN_BASE64):
        return to_data_url(PDF, base64)
    media_type, _ = _MEDIA_TYPES.guess_type(file_name or "")
    return to_data_url(media_type or "text/plain", base64)


def find_media_type(url: str) -> str | None:
    """Return the media type of a base64 `data:` URL in lower case, or None for any other URL."""
    prefix = _DATA_URL_PREFIX.match(url)
    if not prefix:
        return None
    return prefix[1].lower().replace("image/jpg", "image/jpeg")


def is_link(url: str) -> bool:
    """Return whether a URL is a web address, which only a provider may fetch."""
    return url[:8].lower().startswith(("https://", "http://"))


def inline_file(part: ImagePart | DocumentPart, request: ChatRequest) -> InlineFile:
    """Return the file in a `data:` URL. Any other URL is refused, since Hobgate fetches nothing for a prompt."""
    media_type = find_media_type(part.url)
    if media_type is None:
        subject = "an image" if isinstance(part, ImagePart) else "a document"
        raise untranslatable(request, f"{subject} by address, only as a base64 `data:` URL,", "messages")
    _, _, base64 = part.url.partition(",")
    base64 = to_standard_base64(base64)
    if isinstance(part, ImagePart):
        media_type = _IMAGE_TYPES_BY_OPENING.get(base64[:4], media_type)
    return InlineFile(media_type, base64)


def to_standard_base64(text: str) -> str:
    """Return base64 on one line, padded, and in the standard alphabet. Clients also send the URL-safe one."""
    base64 = "".join(text.split()).replace("-", "+").replace("_", "/")
    return base64 + "=" * (-len(base64) % 4)
