"""This module finds the delimiter and the header of a table, from a file's first rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple
from unicodedata import normalize

from bridges.work import WorkError

NO_DELIMITER = "\x1f"
"""A file of one column is split at this character, which no text holds."""
MIN_DELIMITER_AGREEMENT = 0.3
_MAX_HEADER_ROWS = 3
_DELIMITERS_BY_PREFERENCE = "\t;,|"
_NUMBER_OR_DATE = re.compile(r"\W{0,3}\d[\d\s.,:/'TZ+-]*\W{0,2}")
_UNIT = re.compile(
    r"[(\[]\D.{0,15}[)\]]|[$€£¥₹%#]|°[CF]?|USD|EUR|GBP|([kMGcmµun]?(g|m|s|[lL]|W|Wh|V|A|Hz|Pa|J|N|B|mol)[²³23]?/?){1,2}"
    r"|[a-z]{1,3}/[a-z]{1,3}|h|min|days?|years?|pcs|units?|count|ppm|lbs?|ft|in|mph|yyyy-mm-dd"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./](\d\d){1,2}")
_YEAR_OR_MONTH = re.compile(r"(19|20)\d\d(-\d\d)?")


class Header(NamedTuple):
    names: list[str]
    """This has a name for each column, which is empty where the file gives none."""
    first_row: int
    """The data begins at the row with this index."""
    notes: list[str]
    rows: range = range(0)
    """These rows hold the names. The rows above them are titles."""


class Span(NamedTuple):
    """A span is a cell that is merged across several columns."""

    row: int
    columns: range


def split_rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Return each row's cells, after the number of lines that come before the row."""
    csv.field_size_limit(1 << 30)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = []
    lines_before = 0
    for row in reader:
        rows.append((lines_before, row))
        lines_before = reader.line_num
    return rows


def find_delimiter(text: str) -> str:
    """Return the delimiter that gives the most rows the same width."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in lines[1:]):
        return NO_DELIMITER  # This is one column of numbers, whose commas are decimal marks.
    agreement = {delimiter: _measure_agreement(text, delimiter) for delimiter in _DELIMITERS_BY_PREFERENCE}
    best = max(agreement, key=agreement.__getitem__)
    return best if agreement[best] > MIN_DELIMITER_AGREEMENT else NO_DELIMITER


def _measure_agreement(text: str, delimiter: str) -> float:
    """Return the share of the rows that have the most common width above 1."""
    widths = [len(row) for _, row in split_rows(text, delimiter) if any(row)]
    agreeing = max(Counter(width for width in widths if width > 1).values(), default=0)
    if agreeing == 0 or (agreeing == 1 and widths[0] == 1):
        return 0
    return agreeing / len(widths)


def find_header(rows: list[list[str]], spans: Sequence[Span] = (), *, as_written: bool = False) -> Header:
    """Return the columns' names and where the data begins, past any title above the header and units below it."""
    rows = [[_clean(cell) for cell in row] for row in rows]
    filled_columns = _find_filled_columns(rows)
    if not filled_columns:
        raise WorkError("It has no rows.")
    if as_written:
        index = min(filled_columns)
        return Header(rows[index] + [""] * (max(map(len, rows)) - len(rows[index])), index + 1, [])
    index = _find_first_full_row(rows, filled_columns)
    upper_rows = _join_header_rows(rows, index, spans)
    if upper_rows:
        index = upper_rows[-1] + 1
    following = next((rows[later] for later in filled_columns if later > index), [])
    has_header = bool(upper_rows) or not _looks_like_data(rows[index], following)
    if not has_header and len(filled_columns.get(index - 1, ())) > 1:
        # The row above is a header that leaves its last columns unnamed.
        index -= 1
        has_header = True

    notes = []
    header_rows = range(min(upper_rows, default=index), index + 1)
    if upper_rows:
        notes.append(f"The header has {len(header_rows)} rows, which are joined.")
    titles = [" ".join(filter(None, rows[earlier])) for earlier in filled_columns if earlier < header_rows.start]
    if titles:
        notes.append(f"{len(titles)} row(s) above the table are left out as a title: '{titles[0][:80]}'.")
    width = max(map(len, rows[index:]))
    if not has_header:
        notes.append("The first row holds data, so the columns are numbered.")
        return Header([""] * width, index, notes, range(index, index))

    names = rows[index] + [""] * (width - len(rows[index]))
    if _are_units(following, rows[index + 2 : index + 12]) and following is rows[index + 1]:
        notes.append(f"The row below the header is left out as units: {', '.join(filter(None, following))}.")
        return Header(names, index + 2, notes, header_rows)
    return Header(names, index + 1, notes, header_rows)


def _join_header_rows(rows: list[list[str]], first_full_row: int, spans: Sequence[Span]) -> list[int]:
    """Put the name of each group of columns before the names below it, and return the rows that held such groups."""
    joined: list[int] = []
    for index in range(max(first_full_row - _MAX_HEADER_ROWS + 1, 0), len(rows) - 1):
        if index > first_full_row and index - 1 not in joined:
            break
        lower = rows[index + 1]
        upper = rows[index] + [""] * (len(lower) - len(rows[index]))
        groups = [span.columns for span in spans if span.row == index] or _infer_groups(upper, lower)
        if not _are_groups(groups, upper, lower):
            continue
        for row, row_groups in ((upper, groups), (lower, [span.columns for span in spans if span.row == index + 1])):
            for group in row_groups:
                row[group.start : group.stop] = [row[group.start]] * len(group)
        pairs = zip(upper, lower, strict=False)
        rows[index + 1] = [" ".join(dict.fromkeys(filter(None, pair))) for pair in pairs]
        joined.append(index)
    return joined


def _infer_groups(upper: list[str], lower: list[str]) -> list[range]:
    """Return the groups in a file that does not record merged cells. The evidence is names that repeat among them.

    A group's name stands over its first column, or over each of its columns.
    """
    filled_columns = [column for column, cell in enumerate(upper[: len(lower)]) if cell]
    starts = [next(columns) for _, columns in groupby(filled_columns, upper.__getitem__)]
    groups = [range(start, end) for start, end in pairwise([*starts, len(lower)]) if end - start > 1]
    return groups if _repeat_names(groups, lower) else []


def _repeat_names(groups: list[range], row: list[str]) -> bool:
    """Return whether a row has names that are distinct within each group, and that come again in another."""
    names = [tuple(row[group.start : group.stop]) for group in groups]
    if any(len(set(group)) < len(group) for group in names):
        return False
    if len(set(names)) < len(names):
        return True
    # Groups that share only some of their cells are weaker evidence, which a row of numbers could give by chance.
    cells = [cell for group in names for cell in group if cell]
    return len(set(cells)) < len(cells) and could_be_header(row)


def _are_groups(groups: list[range], upper: list[str], lower: list[str]) -> bool:
    """Return whether merged cells name groups of the columns below. A title stands alone, from the first column."""
    if not any(upper[group.start] for group in groups) or not any(upper[1:]):
        return False
    if all(group.start == 0 for group in groups) and not could_be_header(lower):
        return False
    joinable = {column for group in groups for column in group}
    if _repeat_names(groups, lower) and could_be_header(lower):
        joinable.add(0)  # The corner may name both rows, as Year over Quarter does.
    for column, (above, below) in enumerate(zip(upper, lower, strict=False)):
        if column not in joinable and above and below and above != below:
            return False
    return all(lower[group.start] for group in groups)


def _clean(cell: str) -> str:
    return " ".join(normalize("NFC", cell).replace("\ufeff", "").split())


def _find_filled_columns(rows: list[list[str]]) -> dict[int, list[int]]:
    """Return the indexes of the cells that hold something, by the index of their row. An empty row is left out."""
    filled_columns = {}
    for index, row in enumerate(rows):
        columns = [column for column, cell in enumerate(row) if cell]
        if columns:
            filled_columns[index] = columns
    return filled_columns


def _find_first_full_row(rows: list[list[str]], filled_columns: dict[int, list[int]]) -> int:
    """Return the index of the first row that spans the table, and so is no title or comment."""
    used_columns = sorted(set().union(*filled_columns.values()))
    # The table's last column is the one in which most rows end.
    row_ends = Counter(columns[-1] for columns in filled_columns.values() if len(columns) > 1 or len(used_columns) == 1)
    last_column = max(row_ends, key=lambda column: (row_ends[column], column), default=used_columns[0])
    width = used_columns.index(last_column) + 1

    for index, columns in filled_columns.items():
        first_cell = rows[index][columns[0]]
        is_comment = first_cell.startswith("#") and columns[-1] != last_column
        is_label = width <= 2 and _begins_list_of_facts(rows, filled_columns, index)
        cell_count = len(columns)
        if columns[0] > used_columns[0]:
            cell_count += 1  # A header often leaves the corner above the rows' labels empty.
        if columns[-1] >= last_column and cell_count > width / 2 and not is_comment and not is_label:
            return index
    return min(filled_columns)


def _begins_list_of_facts(rows: list[list[str]], filled_columns: dict[int, list[int]], index: int) -> bool:
    """Return whether each row from this one to the next empty row begins with a label, such as `Period:`."""
    while index in filled_columns:
        if not rows[index][filled_columns[index][0]].endswith(":"):
            return False
        index += 1
    return True


def _are_units(row: list[str], rows_below: list[list[str]]) -> bool:
    """Return whether a row holds only units, of which at least one stands above numbers."""
    units = {column: cell for column, cell in enumerate(row) if cell not in ("", "-")}
    cells_below = [below[column] for below in rows_below for column in units if column < len(below)]
    return any(map(_NUMBER_OR_DATE.fullmatch, cells_below)) and all(map(_UNIT.fullmatch, units.values()))


def _looks_like_data(row: list[str], following: list[str]) -> bool:
    """Return whether a row has numbers just where the next one has them. Years and dates can still be a header."""
    pairs = [(cell, below) for cell, below in zip(row, following, strict=False) if cell and below]
    if any(_DATE.fullmatch(cell) and re.fullmatch(r"-?\d+([.,]\d+)?", below) for cell, below in pairs):
        return False
    has_same_pattern = all(is_number_or_date(cell) == is_number_or_date(below) for cell, below in pairs)
    numbers = filter(is_number_or_date, row)
    return bool(pairs) and has_same_pattern and not all(map(_YEAR_OR_MONTH.fullmatch, numbers))


def could_be_header(row: list[str]) -> bool:
    """Return whether a row has no numbers or dates, except years and months."""
    return all(is_period(cell) or not is_number_or_date(cell) for cell in map(str.strip, row))


def is_period(cell: str) -> bool:
    """Return whether a cell is a year or a month, which can name a column or a row."""
    return bool(_YEAR_OR_MONTH.fullmatch(cell))


def is_number_or_date(cell: str) -> bool:
    """Return whether a cell looks like a number or a date, without parsing it."""
    return bool(_NUMBER_OR_DATE.fullmatch(cell))
