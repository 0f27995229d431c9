"""This module turns the bytes of a user's file into text. It is the one place that detects an encoding."""

import codecs
import io
import math
import re
from itertools import takewhile
from typing import IO, NamedTuple

# A byte-order mark settles the encoding, even of a file with a damaged byte, which charset-normalizer would reject.
_CODEC_BY_BOM = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp932"]
# UTF-16 with no byte-order mark is tried only for data full of NULs, since the library finds it in any short text.
_ENCODINGS_WITH_NULS = ["utf_16_le", "utf_16_be"]
MIN_NUL_SHARE = 0.4
_CODECS = {"utf_8": "utf-8", "utf_16_le": "utf-16-le", "utf_16_be": "utf-16-be"}
# These are the marks of text that is read in the wrong code page.
_GARBLED = re.compile(
    r"[À-ž]{4}|\b[À-ž]{3}\b"  # Cyrillic becomes a run of accented letters.
    r"|[^\W\d][£¥¯³¹¼¾¿ì][^\W\d]|[a-z][ŒŸ]|£[óau]|øí"  # Polish and Czech letters become signs inside words.
    r"|[a-z]ñ(?![aeiouáéíóú])|øá|\bs¹|\bsiê\b"  # Others become letters where no Western language has them.
    r"|[ƒ\ufffd][^\s\d]|\u201a[^\0-\x7f]"  # Japanese kana begin with these bytes.
    r"|[a-z][Ѐ-ӿ｡-ﾟ]|[Ѐ-ӿ｡-ﾟ][a-z]"  # A Western accent becomes a letter of another script.
)
MIN_GARBLED_SHARE = 0.03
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


def decode_text(data: bytes, codec: str = "") -> str:
    """Return the text of a whole file. A byte that cannot be read becomes U+FFFD."""
    return detect_encoding(data, codec).decode(data)


def detect_encoding(data: bytes, codec: str = "") -> TextEncoding:
    """Return the encoding of a whole file. A byte-order mark settles it, or else `codec` if the user has named one."""
    from charset_normalizer import from_bytes  # The import is slow, and many starts read no file.

    for bom, marked_codec in _CODEC_BY_BOM.items():
        if data.startswith(bom):
            return TextEncoding(marked_codec, bom)
    if codec:
        return TextEncoding(codec)
    start = data[:200]
    encodings = _ENCODINGS_WITH_NULS if start.count(0) > MIN_NUL_SHARE * len(start) else ["utf_8"]
    best = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False).best()
    return TextEncoding(_CODECS[best.encoding] if best else _detect_code_page(data))


def _detect_code_page(data: bytes) -> str:
    """Return cp1252, unless the text is garbled in it. By statistics alone, the library reads "£5" as "Ł5"."""
    from charset_normalizer import from_bytes

    if b"\0" in data[:SAMPLE_BYTES]:
        return "cp1252"  # The data is no text.
    sample = b"".join(line for line in io.BytesIO(data) if not line.isascii())[:SAMPLE_BYTES]

    def count_garbled(codec: str) -> int:
        return len(_GARBLED.findall(sample.decode(codec, "replace")))

    if count_garbled("cp1252") <= MIN_GARBLED_SHARE * sum(not chr(byte).isascii() for byte in sample):
        return "cp1252"
    matches = from_bytes(data, cp_isolation=_CODE_PAGES, threshold=math.inf, preemptive_behaviour=False)
    return min(["cp1252", *(match.encoding for match in matches)], key=count_garbled)


def check_codec(name: str) -> str:
    """Return Python's name for an encoding that a user has named. Raise `ValueError` if there is no such encoding."""
    if not name:
        return ""
    try:
        "a".encode(name).decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError("it must be the name of an encoding, such as utf-8 or cp1250") from None
    return codecs.lookup(name).name


def detect_stream_encoding(stream: IO[bytes], max_bytes: int, codec: str = "") -> TextEncoding:
    """Return the encoding of a file that is too large to hold, and leave the stream at the start of its text.

    The sample is the first block, within `max_bytes`, that is not plain ASCII.
    """
    sample = stream.read(SAMPLE_BYTES)
    while sample and sample.isascii() and b"\0" not in sample and stream.tell() < max_bytes:
        sample = stream.read(SAMPLE_BYTES)
    # The sample must end on a whole character: with its line, with UTF-8's continuation bytes, and at an even length.
    if b"\0" not in sample:
        sample += stream.readline(SAMPLE_BYTES)
    if not sample.endswith(b"\n"):
        sample += bytes(takewhile(lambda byte: byte in _CONTINUATION_BYTES, stream.read(3)))
    if len(sample) % 2:
        sample += b"\n"
    encoding = detect_encoding(sample, codec)
    stream.seek(len(encoding.bom))
    return encoding
