"""This module finds the tables that stand one under another in a sheet or a file."""

from itertools import groupby, pairwise

from bridges.work import WorkError
from bridges.work.tables.layout import could_be_header, find_header, is_number_or_date, is_period
from bridges.work.tables.numbers import MISSING

Rows = list[list[str]]
_SAMPLE_ROWS = 1000
MAX_DOUBTFUL_JOINS = 3
"""More empty rows than this within a table are its spacing."""


def find_tables(rows: Rows) -> list[range]:
    """Return the rows of each table. An empty row ends a table only if another header follows it."""
    blocks = _find_blocks(rows)
    if len(blocks) < 2:
        return [range(len(rows))]
    first_row = find_header(rows[: blocks[0].start + _SAMPLE_ROWS]).first_row
    starts = [0]
    table: Rows = []
    end_of_table = 0
    for block in blocks:
        body = [row for row in rows[block.start : block.stop][:_SAMPLE_ROWS] if _count_cells(row) > 1]
        if not body:
            continue
        if not table:
            # The blocks above the first table are its title.
            if block.stop >= first_row or _has_column_of_numbers(body):
                table = body
        elif _begins_new_table(body, table, has_title=_count_cells(rows[block.start]) == 1):
            starts.append(end_of_table)
            table = body
        elif len(table) < _SAMPLE_ROWS:
            table += body
        end_of_table = block.stop
    return [range(start, end) for start, end in pairwise([*starts, len(rows)])]


def choose_table(tables: list[range], number: int, notes: list[str]) -> range:
    """Return the rows of the table with this number, counted from 1, and note how to read the others."""
    if number > len(tables):
        raise WorkError(f"It has {len(tables)} table(s).", "Give a lower `table_number`.", "missing_input")
    if len(tables) > 1:
        other = number % len(tables) + 1
        notes.append(f"Table {number} of {len(tables)} is read. Set `table_number` to {other} to read table {other}.")
    return tables[number - 1]


def describe_joins(rows: Rows) -> list[str]:
    """Return a note if a table goes on past an empty row, since what follows may be another table without numbers."""
    blocks = _find_blocks(rows)
    if len(blocks) < 2:
        return []
    first_row = find_header(rows[: blocks[0].start + _SAMPLE_ROWS]).first_row
    later_blocks = [block for block in blocks if block.start > first_row + 1 and len(block) > 1]
    if not 0 < len(later_blocks) <= MAX_DOUBTFUL_JOINS:
        return []
    start = ", ".join(filter(None, rows[later_blocks[0].start]))
    return [f"The table is taken to go on after an empty row, with '{start[:60]}'."]


def _find_blocks(rows: Rows) -> list[range]:
    """Return each run of rows that are not empty."""
    blocks = []
    start = 0
    for is_filled, run in groupby(rows, lambda row: any(map(str.strip, row))):
        end = start + len(list(run))
        if is_filled:
            blocks.append(range(start, end))
        start = end
    return blocks


def _count_cells(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _list_values(rows: Rows, column: int) -> list[str]:
    cells = [row[column].strip() for row in rows if column < len(row)]
    return [cell for cell in cells if cell.lower() not in MISSING]


def _holds_numbers(rows: Rows, column: int) -> bool:
    values = _list_values(rows, column)
    return bool(values) and all(map(is_number_or_date, values))


def _has_column_of_numbers(block: Rows) -> bool:
    """Return whether a block is a header above several numbers, and so is no list of facts about a report."""
    header, *body = block
    if len(body) < 2 or not could_be_header(header) or any(cell.endswith(":") for cell in header):
        return False
    return any(_holds_numbers(body, column) for column in range(len(header)))


def _begins_new_table(block: Rows, table: Rows, *, has_title: bool) -> bool:
    """Return whether a block's first row is a header that cannot be a row of the table above it."""
    header = block[0]
    if len(block) < 2 or not could_be_header(header):
        return False
    if header == table[0]:
        return has_title  # With no title of its own, the block is the next page of the same table.
    has_other_width = not {len(header), len(block[1])} & set(map(len, table))
    is_wider = _count_cells(header) > max(map(_count_cells, table))
    # A row of data seldom holds the name of its own column.
    repeats_name = header[0] == table[0][0] and bool(header[0].strip()) and header[0] not in _list_values(table[1:], 0)
    if has_other_width or is_wider or (repeats_name and could_be_header(table[0])):
        return True
    # A single 2000 is more likely an amount than a year.
    names_periods = len(list(filter(is_period, header))) > 1 or header[0] == table[0][0]
    for column, name in enumerate(map(str.strip, header)):
        if name.lower() in MISSING:
            continue
        is_number_above = _holds_numbers(table[1:], column)
        if is_period(name) and (not names_periods or any(map(is_period, _list_values(table[1:], column)))):
            continue
        if is_number_above or (_holds_numbers(block[1:], column) and _list_values(table[1:], column)):
            return True
    return False
