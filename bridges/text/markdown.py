"""Markdown in which a user's or a model's text stays text."""

import re
from collections.abc import Iterable


def escape(text: object) -> str:
    return re.sub(r"[\\`*\[\]<>|&~!#$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(str(text).split()))


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    lines = [[escape(cell) for cell in row] for row in (header, *rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (lines[0], ["---"] * len(lines[0]), *lines[1:]))
