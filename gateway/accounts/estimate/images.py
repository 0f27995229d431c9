"""This module estimates the tokens of an image from the size in its header. Pillow is not in the base install."""

import base64
import math
import struct
from typing import NamedTuple

from adapters.request import ImagePart

_MAX_HEADER_CHARACTERS = 400_000
"""This much base64 is searched for the size. A JPEG's comes after its thumbnail and its colour profile."""
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_JPEG_SEGMENTS = 100

_CLAUDE_PROTOCOLS = ("anthropic", "bedrock")
_CLAUDE_PIXELS_PER_TOKEN = 750
_CLAUDE_MAX_EDGE_PIXELS = 1568
_CLAUDE_MAX_TOKENS = 1600
_GEMINI_TOKENS = 258
_OPENAI_BASE_TOKENS = 85
_OPENAI_TOKENS_PER_TILE = 170
_OPENAI_TILE_PIXELS = 512
_OPENAI_MAX_LONG_EDGE_PIXELS = 2048
_OPENAI_MAX_SHORT_EDGE_PIXELS = 768


class Dimensions(NamedTuple):
    width: int
    height: int


_USUAL_DIMENSIONS = Dimensions(1024, 768)
"""An image that is only linked, or whose header cannot be read, is taken to have this size."""


def estimate_image(image: ImagePart, protocol: str) -> int:
    """Return about how many tokens the image takes, by the rule of the vendor whose protocol this is."""
    if protocol == "gemini":
        return _GEMINI_TOKENS
    width, height = read_dimensions(image.url) or _USUAL_DIMENSIONS
    if protocol in _CLAUDE_PROTOCOLS:
        scale = min(1, _CLAUDE_MAX_EDGE_PIXELS / max(width, height))
        return min(math.ceil(width * height * scale**2 / _CLAUDE_PIXELS_PER_TOKEN), _CLAUDE_MAX_TOKENS)
    if image.detail == "low":
        return _OPENAI_BASE_TOKENS
    long_edge_scale = _OPENAI_MAX_LONG_EDGE_PIXELS / max(width, height)
    scale = min(1, long_edge_scale, _OPENAI_MAX_SHORT_EDGE_PIXELS / min(width, height))
    tiles = math.ceil(width * scale / _OPENAI_TILE_PIXELS) * math.ceil(height * scale / _OPENAI_TILE_PIXELS)
    return _OPENAI_BASE_TOKENS + tiles * _OPENAI_TOKENS_PER_TILE


def read_dimensions(url: str) -> Dimensions | None:
    """Return the size of a PNG, JPEG, GIF or WebP image in a `data:` URL, or None if it cannot be read."""
    if not url.startswith("data:"):
        return None
    _, _, encoded = url[:_MAX_HEADER_CHARACTERS].partition(",")
    try:
        dimensions = _read_header(base64.b64decode(encoded[: len(encoded) // 4 * 4]))
    except (ValueError, struct.error):
        return None
    return dimensions if dimensions and all(dimensions) else None


def _read_header(data: bytes) -> Dimensions | None:
    if data.startswith(b"\x89PNG"):
        return Dimensions(*struct.unpack_from(">II", data, 16))
    if data.startswith(b"GIF8"):
        return Dimensions(*struct.unpack_from("<HH", data, 6))
    if data.startswith(b"\xff\xd8"):
        return _read_jpeg_header(data)
    if data[8:12] == b"WEBP":
        return _read_webp_header(data)
    return None


def _read_jpeg_header(data: bytes) -> Dimensions | None:
    offset = 2
    for _ in range(_MAX_JPEG_SEGMENTS):
        marker, length = struct.unpack_from(">xBH", data, offset)
        if marker in _JPEG_FRAME_MARKERS:
            height, width = struct.unpack_from(">HH", data, offset + 5)
            return Dimensions(width, height)
        offset += 2 + length
    return None


def _read_webp_header(data: bytes) -> Dimensions:
    """Read the first chunk, which is extended, lossless or lossy. The first two store each edge less one."""
    chunk_type = data[12:16]
    if chunk_type == b"VP8X":
        return Dimensions(int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1)
    if chunk_type == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return Dimensions((bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1)
    width, height = struct.unpack_from("<HH", data, 26)
    return Dimensions(width & 0x3FFF, height & 0x3FFF)
