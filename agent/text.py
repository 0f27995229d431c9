"""Text, cut to size."""

import re

_BREAKS = ("\n#", "\n\n", "\n", ". ", " ")


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def truncate_middle(text: str, size: int) -> str:
    """The start and the end, where a command says how it went."""
    if len(text) <= size:
        return text
    head, tail = size * 2 // 3, max(size // 3, 1)
    return f"{text[:head]}\n[… {len(text) - head - tail:,} characters left out …]\n{text[-tail:]}"


def split_text(text: str, size: int) -> list[str]:
    """Of about even length, none over `size`, cut at the best break that is near. Joined, they are the text."""
    pieces, start = [], 0
    while (left := len(text) - start) > size:
        even = left // -(-left // size)
        places = ((mark, text.rfind(mark, start + even * 2 // 3, start + min(size, even * 4 // 3))) for mark in _BREAKS)
        end = next((place + len(mark.rstrip("#")) for mark, place in places if place > start), start + max(even, 1))
        pieces.append(text[start:end])
        start = end
    return [*pieces, text[start:]] if text else []


URL_PATTERN = re.compile(r"(https?)://\S+")
# A match starts only where a run of such characters does, or a long word would be searched once for each hyphen.
FILE_NAME_PATTERN = re.compile(r"(?<![\w./-])[./-]*+(?P<name>[\w./-]*\w(?P<suffix>\.[A-Za-z]\w{0,6}))\b")


def suffixes_in(text: str) -> set[str]:
    return {found["suffix"].lower() for found in FILE_NAME_PATTERN.finditer(URL_PATTERN.sub(" ", text))}
