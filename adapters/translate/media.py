"""This module reads and writes the images and documents that a request carries in `data:` URLs."""

import re
from typing import NamedTuple

from adapters.request import ChatRequest, DocumentPart, ImagePart
from adapters.translate.fit import unsupported

PDF = "application/pdf"
_DATA_URL_PREFIX = re.compile(r"data:([^;,]*+)[^,]*;base64,", re.IGNORECASE)


class InlineFile(NamedTuple):
    """This tuple holds a file that is in the request itself."""

    media_type: str
    base64: str


def to_data_url(media_type: str, base64: str) -> str:
    return f"data:{media_type};base64,{base64}"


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
        raise unsupported(request, f"{subject} by address, only as a base64 `data:` URL", "messages")
    _, _, base64_lines = part.url.partition(",")
    return InlineFile(media_type, "".join(base64_lines.split()))
