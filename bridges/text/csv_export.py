"""This module writes CSV files in which a spreadsheet finds no formula."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def write_csv(file: Path, rows: Iterable[Iterable[object]]) -> None:
    """Write the rows to a file, after the byte-order mark that Excel needs to read UTF-8."""
    with file.open("w", encoding="utf-8-sig", newline="", errors="replace") as stream:
        _write(stream, rows)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return the rows as CSV."""
    stream = io.StringIO()
    _write(stream, rows)
    return stream.getvalue()


def _write(stream: TextIO, rows: Iterable[Iterable[object]]) -> None:
    # Text is quoted, so that it stays one cell for a reader who splits at semicolons.
    csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_escape_formula, row) for row in rows)


def _escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
