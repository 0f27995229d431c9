"""This module turns the bytes of a user's file into text. It is the one place that detects an encoding."""

import codecs
import math
from itertools import takewhile
from typing import IO, NamedTuple

# A byte-order mark settles the encoding, even of a file with a damaged byte, which charset-normalizer would reject.
_CODEC_BY_BOM = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# These are the encodings that people save in. Latin-1 is listed because it takes the five bytes that cp1252 lacks.
_ENCODINGS = ["utf_8", "cp1252", "latin_1"]
# UTF-16 with no byte-order mark is tried only for data full of NULs, since the library finds it in any short text.
_ENCODINGS_WITH_NULS = ["utf_16_le", "utf_16_be"]
MIN_NUL_SHARE = 0.4
_CODECS = {"utf_8": "utf-8", "latin_1": "cp1252", "utf_16_le": "utf-16-le", "utf_16_be": "utf-16-be"}
_CONTINUATION_BYTES = range(0x80, 0xC0)
SAMPLE_BYTES = 1 << 17


class TextEncoding(NamedTuple):
    """A file's codec, and the byte-order mark that the file begins with, which may be empty."""

    codec: str
    bom: bytes = b""

    def decode(self, data: bytes) -> str:
        return data.removeprefix(self.bom).decode(self.codec, errors="replace")

    def encode(self, text: str, errors: str = "strict") -> bytes:
        return self.bom + text.encode(self.codec, errors)


def decode_text(data: bytes) -> str:
    """Return the text of a whole file. A byte that cannot be read becomes U+FFFD."""
    return detect_encoding(data).decode(data)


def detect_encoding(data: bytes) -> TextEncoding:
    """Return the encoding of a whole file. Data that is no text counts as cp1252."""
    from charset_normalizer import from_bytes  # The import is slow, and many starts read no file.

    for bom, codec in _CODEC_BY_BOM.items():
        if data.startswith(bom):
            return TextEncoding(codec, bom)
    start = data[:200]
    encodings = _ENCODINGS_WITH_NULS if start.count(0) > MIN_NUL_SHARE * len(start) else _ENCODINGS
    matches = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    # Valid UTF-8 is taken for UTF-8. By statistics alone, the library would read "£5" in UTF-8 as cp1252.
    best = next((match for match in matches if match.encoding == "utf_8"), matches.best())
    encoding = best.encoding if best else "cp1252"
    return TextEncoding(_CODECS.get(encoding, encoding))


def detect_stream_encoding(stream: IO[bytes], max_bytes: int) -> TextEncoding:
    """Return the encoding of a file that is too large to hold, and leave the stream at the start of its text.

    The sample is the first block, within `max_bytes`, that is not plain ASCII.
    """
    sample = stream.read(SAMPLE_BYTES)
    while sample and sample.isascii() and b"\0" not in sample and stream.tell() < max_bytes:
        sample = stream.read(SAMPLE_BYTES)
    # The sample must end on a whole character. UTF-8 needs its continuation bytes, and UTF-16 an even length.
    sample += bytes(takewhile(lambda byte: byte in _CONTINUATION_BYTES, stream.read(3)))
    if len(sample) % 2:
        sample += b"\n"
    encoding = detect_encoding(sample)
    stream.seek(len(encoding.bom))
    return encoding
