"""This module reads rows from a table in CSV or a similar format, and finds its header and delimiter."""

import csv
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from gateway.evals.data.column_names import normalize_key

_DELIMITERS = ",;\t|"
"""The earlier delimiter here wins if two fit equally well."""
_MAX_CELL_CHARACTERS = 1 << 30


class _Header(NamedTuple):
    line_number: int
    delimiter: str
    names: list[str]

    @property
    def nonblank_names(self) -> list[str]:
        return [name for name in self.names if name.strip()]


def csv_rows(
    first_lines: list[str], lines: Iterator[str], question_keys: Collection[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row with the number of its line. Raise `ValueError` for a mistake.

    `lines` is the whole file, and `first_lines` is a copy of its start, in which to look for the header.
    """
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    header = _find_header(first_lines, question_keys)
    _check_unique_names(header)
    for line_number, cells in _read_records(lines, header):
        extra_cells = cells[len(header.names) :]
        if _has_text(extra_cells):
            advice = f"Put quotes around a cell with {header.delimiter!r}"
            raise ValueError(f"line {line_number}: it has more cells than the header. {advice}")
        # Files that were joined repeat their header, and a table that was pasted from a chat ends in a code fence.
        if not _has_text(cells) or cells in (header.names, ["```"]):
            continue
        named_cells = zip(header.names, cells, strict=False)
        yield line_number, {name: _clean_cell(cell) for name, cell in named_cells if cell.strip()}


def _find_header(lines: list[str], question_keys: Collection[str]) -> _Header:
    """Return the best way to split one of the lines so that a column is named as one of `question_keys`."""
    candidates = []
    for line_number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if any(normalize_key(name) in question_keys for name in names):
                candidates.append(_Header(line_number, delimiter, names))
    if not candidates:
        raise ValueError(f"line 1: no header names one of the columns {', '.join(question_keys)}")
    return min(candidates, key=_header_rank)


def _header_rank(header: _Header) -> tuple[bool, int, int]:
    """Prefer a header of several columns, since a lone word may be a title. Then prefer the first, then the widest."""
    column_count = len(header.nonblank_names)
    is_single_column = column_count == 1
    return is_single_column, header.line_number, -column_count


def _check_unique_names(header: _Header) -> None:
    keys = [normalize_key(name) for name in header.nonblank_names]
    repeated = next((key for key in keys if keys.count(key) > 1), None)
    if repeated:
        raise ValueError(f"line {header.line_number}: two columns are named '{repeated}'")


def _read_records(lines: Iterator[str], header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells of each record below the header, with the line on which the record starts."""
    body = islice(lines, header.line_number, None)
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line_number = header.line_number + 1
    try:
        for cells in reader:
            yield line_number, cells
            line_number = header.line_number + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line_number}: a quote is out of place ({error})") from None


def _has_text(cells: list[str]) -> bool:
    return any(cell.strip() for cell in cells)


def _clean_cell(cell: str) -> str:
    """Trim a cell, or unwrap `="007"`, which is how Excel is made to keep a value as text."""
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell.strip()
