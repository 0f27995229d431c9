"""Text, cut to size."""

_BREAKS = ("\n#", "\n\n", "\n", ". ", " ")


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def shortened(text: str, size: int) -> str:
    """The start and the end, where a command says how it went."""
    if len(text) <= size:
        return text
    head, tail = size * 2 // 3, max(size // 3, 1)
    return f"{text[:head]}\n[… {len(text) - head - tail:,} characters left out …]\n{text[-tail:]}"


def in_pieces(text: str, size: int) -> list[str]:
    """Of about even length, none over `size`, cut at the best break that is near. Joined, they are the text."""
    pieces, start = [], 0
    while (left := len(text) - start) > size:
        even = left // -(-left // size)
        places = ((mark, text.rfind(mark, start + even * 2 // 3, start + min(size, even * 4 // 3))) for mark in _BREAKS)
        end = next((place + len(mark.rstrip("#")) for mark, place in places if place > start), start + max(even, 1))
        pieces.append(text[start:end])
        start = end
    return [*pieces, text[start:]] if text else []
