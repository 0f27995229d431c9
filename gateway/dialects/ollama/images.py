"""This module reads Ollama's `images`, which are bare base64 with no media type."""

import base64
import re

from adapters.ollama.native import UNKNOWN_MEDIA, to_native
from adapters.request import ImagePart, OpaquePart, Part
from adapters.translate.media import find_media_type, to_data_url
from gateway.dialects.fields import Fields

_SIGNATURE_CHARS = 64
_MEDIA_TYPES_BY_SIGNATURE = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"....ftyp(heic|heix)": "image/heic",
    rb"....ftypmif1": "image/heif",
    rb"....ftypavif": "image/avif",
    rb"II\*\x00|MM\x00\*": "image/tiff",
    rb"BM": "image/bmp",
}


def read_images(fields: Fields) -> list[Part]:
    """Read the field `images`. A file of an unknown type is kept for an Ollama provider, which also takes audio."""
    parts = []
    for index, image in enumerate(fields.take("images", list) or ()):
        part = _read_image(image) if isinstance(image, str) else None
        if part is None:
            raise fields.error(f"images[{index}]", "must be an image in base64")
        parts.append(part)
    return parts


def _read_image(text: str) -> Part | None:
    """Return the part for a file in base64 or in a `data:` URL, or None if the text is neither."""
    if find_media_type(text):
        return ImagePart(text)
    text = text.replace("\n", "").replace("\r", "")
    try:
        first_bytes = base64.b64decode(text[:_SIGNATURE_CHARS], validate=True)
    except ValueError:
        return None
    if not first_bytes or len(text) % 4:
        return None
    for signature, media_type in _MEDIA_TYPES_BY_SIGNATURE.items():
        if re.match(signature, first_bytes, re.DOTALL):
            return ImagePart(to_data_url(media_type, text))
    return OpaquePart(UNKNOWN_MEDIA, native=to_native({"base64": text}))
