"""This module writes Markdown in which a user's or a model's text stays text."""

import re
from collections.abc import Iterable


def escape(text: object) -> str:
    """Return the text on one line, with a backslash before each character that Markdown would act on."""
    return re.sub(r"[\\`*\[\]<>|&~!#$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(str(text).split()))


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """Return a Markdown table with every cell escaped."""
    titles = [escape(cell) for cell in header]
    lines = [titles, ["---"] * len(titles)]
    for row in rows:
        lines.append([escape(cell) for cell in row])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
