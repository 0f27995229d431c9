"""Cuts a document into passages that can be cited."""

from collections.abc import Iterator
from typing import NamedTuple

from agent.text import split_text

_CHARACTERS = 1000
"""About the 256 tokens that MiniLM was trained on."""


class Passage(NamedTuple):
    place: str
    text: str


def passages_of(parts: list[str], unit: str) -> Iterator[Passage]:
    """`unit` is `page` for a PDF's pages, `line` for a text file, and `part` for a document that has neither."""
    for number, part in enumerate(parts, 1):
        line = 1
        for count, piece in enumerate(split_text(part, _CHARACTERS), 1):
            first = line + piece[: len(piece) - len(piece.lstrip())].count("\n")
            last, line = first + piece.strip().count("\n"), line + piece.count("\n")
            lines = f"line {first}" if first == last else f"lines {first}-{last}"
            yield Passage({"page": f"page {number}", "line": lines, "part": f"part {count}"}[unit], piece)
