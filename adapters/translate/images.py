"""Images that a request carries inline."""

import re
from typing import NamedTuple

from adapters.request import ChatRequest, ImagePart
from adapters.translate.fit import unsupported

_DATA_URL = re.compile(r"data:([^;,]*+)[^,]*;base64,", re.IGNORECASE)


class InlineImage(NamedTuple):
    media_type: str
    base64: str


def inline_image(part: ImagePart, request: ChatRequest) -> InlineImage:
    """The image in a `data:` URL. Any other URL is refused, since fetching it would be traffic of our own."""
    match = _DATA_URL.match(part.url)
    if not match:
        raise unsupported(request, "an image by address, only as a base64 `data:` URL", "messages")
    media_type = match[1].lower().replace("image/jpg", "image/jpeg")
    return InlineImage(media_type, "".join(part.url[match.end() :].split()))
