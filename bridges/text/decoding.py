"""Text files as people really save them."""

import codecs

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def encoding_of(data: bytes, *, is_whole: bool = True) -> tuple[bytes, str]:
    """The byte-order mark, if any, and the encoding: UTF-8, or what Windows tools write."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return mark, encoding
    try:
        codecs.utf_8_decode(data, "strict", is_whole)
    except UnicodeDecodeError:
        return b"", "cp1252"
    return b"", "utf-8"


def decode_text(data: bytes) -> str:
    mark, encoding = encoding_of(data)
    return data[len(mark) :].decode(encoding, errors="replace")
