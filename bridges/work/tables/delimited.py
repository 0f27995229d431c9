"""This module reads the cells of a CSV file, or of other delimited text. It finds the layout from a sample."""

import io
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from bridges.text.decoding import TextEncoding
from bridges.work import WorkError
from bridges.work.tables.cells import Cells
from bridges.work.tables.layout import NO_DELIMITER, Header, find_delimiter, find_header, split_rows
from bridges.work.tables.numbers import MISSING, PLAIN_NUMBER, look_like_versions
from bridges.work.tables.options import Options
from bridges.work.tables.stacked import choose_table, describe_joins, find_tables

MAX_STACKED_FILE_BYTES = 5_000_000
"""A larger file is not searched for a second table."""
_SAMPLE_CHARACTERS = 1 << 17
_DELIMITER_SAMPLE_CHARACTERS = 30_000
# A file may begin with empty lines, a Markdown fence, and Excel's line `sep=;`.
_PREAMBLE = re.compile(r'\s*(?:```\w*\n)?(?:"?sep=(?P<delimiter>.)"?.*\n)?', re.IGNORECASE)
_EMPTY_ROW = re.compile(r"\n[,;|\t ]*\n")
_PANDAS_MIGHT_CONVERT = re.compile(r"\s*([-+]?[\d.]*(e[-+]?\d+)?|[-+]?inf(inity)?|nan|true|false)\s*", re.IGNORECASE)
_DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars"}


@dataclass(frozen=True)
class _Layout:
    """This tells pandas how to read the whole file."""

    delimiter: str
    width: int
    skipped_lines: int
    numeric_columns: frozenset[int]
    """pandas converts these columns itself, which is many times faster than any rule of ours."""

    def to_options(self) -> dict[str, Any]:
        missing = [spelling for word in MISSING for spelling in (word, word.upper(), word.title())]
        missing.append("NaN")
        return {
            "sep": self.delimiter,
            "names": range(self.width),
            "skipinitialspace": self.delimiter != NO_DELIMITER,
            "keep_default_na": False,
            "na_values": dict.fromkeys(self.numeric_columns, missing),
        }


def read_delimited(file: Path, encoding: TextEncoding, options: Options) -> Cells:
    """Return the file's cells. This raises `UnicodeDecodeError` if the file is not all in `encoding`."""
    with _open_text(file, encoding) as stream:
        sample = stream.read(_SAMPLE_CHARACTERS) + stream.readline()
        rest = stream.read(-1 if file.stat().st_size <= MAX_STACKED_FILE_BYTES else 1)
        is_large = bool(rest)
        line_end = stream.newlines
    if "\0" in sample.rstrip("\0") or sample.startswith("%PDF-"):
        raise WorkError("It is not a table in text or a spreadsheet.", "Try read_local_file.")

    preamble = _PREAMBLE.match(sample)
    assert preamble
    preamble_lines = preamble[0].count("\n")
    text = sample.split("\n", preamble_lines)[-1]
    delimiter = preamble["delimiter"] or find_delimiter(text[:_DELIMITER_SAMPLE_CHARACTERS])
    may_be_stacked = file.stat().st_size <= MAX_STACKED_FILE_BYTES and _EMPTY_ROW.search((text + rest).rstrip())
    all_rows = split_rows(text + rest, delimiter) if may_be_stacked and not options.as_written else []
    tables = find_tables([row for _, row in all_rows])
    notes: list[str] = []
    table = choose_table(tables, options.table_number, notes)
    notes += describe_joins([row for _, row in all_rows[table.start : table.stop]])
    if len(tables) > 1:
        return _read_rows(all_rows[table.start : table.stop], delimiter, preamble_lines, notes)

    rows = split_rows(text, delimiter)
    header = find_header([row for _, row in rows], as_written=options.as_written)
    data_rows = rows[header.first_row :]
    if not options.as_written:
        _check_widths(data_rows, header, delimiter, preamble_lines)
    lines_before_data = data_rows[0][0] if data_rows else text.count("\n") + 1
    body = [row for _, row in data_rows if any(map(str.strip, row))]
    # The sample of a large file may end inside a row.
    whole_rows = body[:-1] if is_large else body

    width = len(header.names)
    numeric_columns = frozenset(
        column
        for column, name in enumerate(header.names)
        if is_large
        and not options.as_written
        and _holds_plain_numbers(whole_rows, column, name, delimiter, options.decimal)
    )
    layout = _Layout(delimiter, width, preamble_lines + lines_before_data, numeric_columns)
    skipped_lines = (preamble[0] + text).split("\n", layout.skipped_lines)[: layout.skipped_lines]
    has_open_quote = any(line.count('"') % 2 for line in skipped_lines)
    frame = None
    if is_large and encoding.codec == "utf-8" and line_end in ("\n", "\r\n") and not has_open_quote:
        frame = _parse_quickly(file, layout, body)
    if frame is None:
        frame = _parse_carefully(file, encoding, layout)
    return Cells(frame, header, notes + _describe_format(delimiter, header, whole_rows), delimiter)


def _read_rows(rows: list[tuple[int, list[str]]], delimiter: str, preamble_lines: int, notes: list[str]) -> Cells:
    """Return the cells of one of a file's several tables."""
    header = find_header([row for _, row in rows])
    _check_widths(rows[header.first_row :], header, delimiter, preamble_lines)
    body = [row for _, row in rows[header.first_row :]]
    width = len(header.names)
    frame = pd.DataFrame([row + [""] * (width - len(row)) for row in body], columns=range(width), dtype=object)
    return Cells(frame, header, notes + _describe_format(delimiter, header, body), delimiter)


def _open_text(file: Path, encoding: TextEncoding) -> io.TextIOWrapper:
    stream = file.open("rb")
    stream.seek(len(encoding.bom))
    return io.TextIOWrapper(stream, encoding.codec, "replace" if encoding.codec == "cp1252" else "strict")


def _count_named_columns(header: Header) -> int:
    """Return the number of columns up to the last one that has a name."""
    return max((number for number, name in enumerate(header.names, 1) if name), default=0)


def _describe_format(delimiter: str, header: Header, rows: list[list[str]]) -> list[str]:
    """Return a note for each way in which the file differs from a regular CSV file."""
    notes = []
    if delimiter in _DELIMITER_NAMES:
        notes.append(f"Cells are separated by {_DELIMITER_NAMES[delimiter]}.")
    header_width = _count_named_columns(header)
    short_rows = [row for row in rows if 1 < len(row) < header_width]
    if short_rows:
        notes.append(f"{len(short_rows)} row(s) have fewer cells than the header. Their last cells count as missing.")
    return notes


def _check_widths(rows: list[tuple[int, list[str]]], header: Header, delimiter: str, preamble_lines: int) -> None:
    """Raise for a row that is wider than the others. A delimiter in a cell has put its values in the wrong columns."""
    header_width = _count_named_columns(header) or len(header.names)
    widths = [len(row) for _, row in rows if len(row) > 1]
    for lines_before, row in rows:
        if any(map(str.strip, row[header_width:])) and len(row) > min(widths):
            message = f"Line {preamble_lines + lines_before + 1} has {len(row)} cells, and the header {header_width}."
            raise WorkError(message, f"Put quotes around a cell that holds {delimiter!r}.")


def _holds_plain_numbers(rows: list[list[str]], column: int, name: str, delimiter: str, decimal: str) -> bool:
    """Return whether a column's sample has only numbers that pandas reads as we would."""
    cells = [row[column] for row in rows if column < len(row) and row[column].lower() not in MISSING]
    if not cells or decimal == "," or look_like_versions(name, cells):
        return False
    # Where semicolons separate cells, the point in 1.234 may be a thousands mark.
    if delimiter == ";" and all(re.fullmatch(r"-?\d{1,3}(\.\d{3})?", cell) for cell in cells):
        return False
    return all(map(PLAIN_NUMBER.fullmatch, cells))


def _parse_quickly(file: Path, layout: _Layout, sample: list[list[str]]) -> pd.DataFrame | None:
    """Parse the file on every core, or return None if a column came out with the wrong type.

    pandas is fastest when it opens the file and recognises text by itself. It is left to do so for the columns whose
    sample has a word that it could not take for anything else.
    """
    text_columns = set()
    for row in sample[:200]:
        text_columns |= {column for column, cell in enumerate(row) if not _PANDAS_MIGHT_CONVERT.fullmatch(cell)}
    raw_columns = set(range(layout.width)) - layout.numeric_columns - text_columns
    types = dict.fromkeys(raw_columns, object)
    try:
        frame = pd.read_csv(file, skiprows=layout.skipped_lines, compression=None, dtype=types, **layout.to_options())
    except ValueError:
        return None
    if _find_mistyped_numbers(frame, layout):
        return None
    if any(frame[column].dtype != "str" for column in set(range(layout.width)) - layout.numeric_columns - raw_columns):
        return None
    return cast("pd.DataFrame", frame)


def _parse_carefully(file: Path, encoding: TextEncoding, layout: _Layout) -> pd.DataFrame:
    """Parse the file, and again without converting any numeric column that turns out to hold text."""
    while True:
        with _open_text(file, encoding) as stream:
            frame = _parse_stream(stream, layout)
        mistyped = _find_mistyped_numbers(frame, layout)
        if not mistyped:
            return frame
        del frame  # A second copy of a large table would double the memory in use.
        layout = replace(layout, numeric_columns=layout.numeric_columns - mistyped)


def _find_mistyped_numbers(frame: pd.DataFrame, layout: _Layout) -> set[int]:
    """Return the columns that had only numbers in the sample, but not in the whole file."""
    return {column for column in layout.numeric_columns if frame[column].dtype.kind not in "if"}


def _parse_stream(stream: io.TextIOWrapper, layout: _Layout) -> pd.DataFrame:
    for _ in range(layout.skipped_lines):
        stream.readline()
    types = dict.fromkeys(set(range(layout.width)) - layout.numeric_columns, object)
    try:
        return cast("pd.DataFrame", pd.read_csv(stream, dtype=types, **layout.to_options()))
    except pd.errors.ParserError as error:
        line = re.search(r"(?:line|row) (\d+)", str(error))
        place = f"Near line {int(line[1]) + layout.skipped_lines}" if line else "Somewhere"
        if "EOF inside string" in str(error):
            raise WorkError(f"{place}, a quote opens and never closes.", "Mend that line.") from None
        raise WorkError(f"{place}, a row has more cells than the header.", "Mend that line.") from None
