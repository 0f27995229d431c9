"""This module reads the sheets of a workbook, with their merged cells. It needs no pandas."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from bridges.work import WorkError
from bridges.work.tables.layout import Header, Span, find_header, is_period
from bridges.work.tables.numbers import read_numbers
from bridges.work.tables.workbook_xml import Place, read_details

_HEADER_SAMPLE_ROWS = 1000


@dataclass
class Sheet:
    """A sheet's cells, from its first row and column that hold something."""

    rows: list[list[Any]]
    texts: list[list[str]]
    """This holds each cell of `rows` as text."""
    spans: list[Span]
    notes: list[str]

    def find_header(self, table: range, *, as_written: bool = False) -> Header:
        """Return the header of the table in these rows. Its `first_row` counts from the table's start."""
        sample = table[:_HEADER_SAMPLE_ROWS]
        spans = [span._replace(row=span.row - table.start) for span in self.spans if span.row in sample]
        return find_header(self.texts[sample.start : sample.stop], spans, as_written=as_written)


@contextmanager
def open_workbook(file: Path) -> Iterator[CalamineWorkbook]:
    """Open a workbook, whatever its name, and turn the library's errors into a `WorkError`."""
    try:
        with file.open("rb") as stream:
            yield CalamineWorkbook.from_filelike(stream)
    except CalamineError as error:
        raise WorkError(f"It is damaged, locked with a password, or no spreadsheet ({error}).") from None


def read_sheet(file: Path, workbook: CalamineWorkbook, name: str, *, as_written: bool = False) -> Sheet:
    """Read one sheet. A label that is merged down over several rows is given to each of them."""
    source = workbook.get_sheet_by_name(name)
    rows: list[list[Any]] = source.to_python()
    details = read_details(file, name)
    if as_written:
        return Sheet(rows, _to_texts(rows), [], details.notes)
    top, left = source.start or (0, 0)
    notes = set()
    if _pad_codes(rows, {(row - top, column - left): width for (row, column), width in details.code_widths.items()}):
        notes.add("A number whose format gives it leading zeros is read as a code. `as_written` keeps the number.")
    spans = []
    holds_labels = cache(partial(_holds_labels, rows))
    for (first_row, first_column), (last_row, last_column) in source.merged_cell_ranges or details.merged_ranges:
        row = first_row - top
        column = first_column - left
        if not (0 <= row < len(rows) and 0 <= column < len(rows[row])):
            continue
        if last_column > first_column:
            spans.append(Span(row, range(column, min(last_column - left + 1, len(rows[row])))))
        value = rows[row][column]
        covered_rows = rows[row + 1 : last_row - top + 1]
        if value == "" or not covered_rows:
            continue
        if _is_number(value) and not holds_labels(column):
            notes.add("An amount that is merged over several rows counts once, in the first.")
        elif last_column == first_column or _have_other_values(covered_rows, rows[row]):
            notes.add("A label that is merged over several rows counts for each of them.")
            for covered_row in covered_rows:
                covered_row[column] = value
    return Sheet(rows, _to_texts(rows), spans, sorted(notes) + details.notes)


def _pad_codes(rows: list[list[Any]], widths: dict[Place, int]) -> bool:
    """Give whole numbers the leading zeros that their formats show, and return whether any has changed."""
    has_changed = False
    for (row, column), width in widths.items():
        if not (0 <= row < len(rows) and 0 <= column < len(rows[row])):
            continue
        digits = _to_text(rows[row][column])
        if type(rows[row][column]) in (int, float) and digits.isdigit() and len(digits) < width:
            rows[row][column] = digits.zfill(width)
            has_changed = True
    return has_changed


def _is_number(cell: Any) -> bool:
    readings, _ = read_numbers([_to_text(cell).strip()])
    return bool(readings)


def _holds_labels(rows: list[list[Any]], column: int) -> bool:
    """Return whether a column's numbers name their rows: they are all years, or are whole and in the first column."""
    numbers = [_to_text(row[column]) for row in rows[:_HEADER_SAMPLE_ROWS] if _is_number(row[column])]
    return all(map(is_period, numbers)) or (column == 0 and all(map(str.isdigit, numbers)))


def _have_other_values(covered_rows: list[list[Any]], first_row: list[Any]) -> bool:
    """Return whether a block of merged cells stands beside data. A title or a note has its rows to itself."""
    return all(any(cell != "" for cell in row) for row in covered_rows) and first_row.count("") < len(first_row) - 1


def _to_texts(rows: list[list[Any]]) -> list[list[str]]:
    return [list(map(_to_text, row)) for row in rows]


def _to_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # A spreadsheet shows fifteen digits.
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)
