"""Tables that leave Hobgate."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def write_csv(file: Path, rows: Iterable[Iterable[object]]) -> None:
    """With a byte-order mark, for Excel."""
    with file.open("w", encoding="utf-8-sig", newline="", errors="replace") as stream:
        _write(stream, rows)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    _write(stream := io.StringIO(), rows)
    return stream.getvalue()


def _write(stream: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Text that a spreadsheet would run gets an apostrophe."""
    # Text is quoted, so that it stays one cell for a reader who splits at semicolons.
    csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
