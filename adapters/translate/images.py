"""This module reads the images that a request carries in `data:` URLs."""

import re
from typing import NamedTuple

from adapters.request import ChatRequest, ImagePart
from adapters.translate.fit import unsupported

_DATA_URL_PREFIX = re.compile(r"data:([^;,]*+)[^,]*;base64,", re.IGNORECASE)


class InlineImage(NamedTuple):
    media_type: str
    base64: str


def inline_image(part: ImagePart, request: ChatRequest) -> InlineImage:
    """Return the image in a `data:` URL. Any other URL is refused, since Hobgate fetches nothing for a prompt."""
    prefix = _DATA_URL_PREFIX.match(part.url)
    if not prefix:
        raise unsupported(request, "an image by address, only as a base64 `data:` URL", "messages")
    media_type = prefix[1].lower().replace("image/jpg", "image/jpeg")
    base64_lines = part.url[prefix.end() :].split()
    return InlineImage(media_type, "".join(base64_lines))
