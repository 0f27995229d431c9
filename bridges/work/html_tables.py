"""This module rewrites a page's tables as plain grids with one header row, which is all that Markdown can show."""

import copy
from typing import NamedTuple

from bs4 import BeautifulSoup, Tag

MAX_SPANNED_CELLS = 100_000
"""Past this many cells that spans have added to a table, its further spans are ignored."""
MAX_COLUMN_SPAN = 100
_CELL_TAGS = ["td", "th"]


class _Slot(NamedTuple):
    """This is one place in a table's grid, and the cell that covers it."""

    cell: Tag
    is_first_column: bool


def simplify_tables(soup: BeautifulSoup) -> None:
    """Rewrite each table in place, so that every value stays under its column's name in Markdown."""
    for table in soup("table"):
        row_count = len(_find_rows(table))
        # A table of one row, or one that is shorter than a table inside it, only lays the page out.
        if any(len(_find_rows(inner)) > row_count or row_count == 1 for inner in table("table")):
            _replace_with_blocks(table)
    for table in soup("table"):
        if table.find_parent("table"):
            _replace_with_inline_text(table)
    for table in soup("table"):
        _rebuild(soup, table)


def _find_rows(table: Tag) -> list[Tag]:
    """Return the table's own rows, without those of the tables in its cells."""
    if not table.find("table"):
        return list(table("tr"))
    return [row for row in table("tr") if row.find_parent("table") is table]


def _replace_with_blocks(table: Tag) -> None:
    parts = [part for part in table(["tr", *_CELL_TAGS]) if part.find_parent("table") is table]
    for part in (table, *parts):
        part.name = "div"


def _replace_with_inline_text(table: Tag) -> None:
    """Turn a table in a cell into text, with commas between its cells and semicolons between its rows."""
    for row in _find_rows(table):
        cells = [cell for cell in row(_CELL_TAGS) if cell.find_parent("tr") is row]
        for cell in cells:
            cell.append("; " if cell is cells[-1] else ", ")
            cell.name = "span"
        row.name = "span"
    table.name = "div"


def _rebuild(soup: BeautifulSoup, table: Tag) -> None:
    rows = _find_rows(table)
    is_in_head = [row.parent is not None and row.parent.name == "thead" for row in rows]
    _detach_rows(rows)
    cells_by_row = [_extract_cells(row) for row in rows]
    grid = _lay_out(cells_by_row)
    # What is left of the table is its caption, and any text that was outside its cells.
    table.name = "div"
    table.extend([row.get_text(" ") for row in rows if row.get_text(strip=True)])
    width = max(map(len, grid), default=0)
    if not width:
        return
    first_row = 0
    while first_row < len(grid) - 1 and _is_title(grid[first_row], width):
        for cell in cells_by_row[first_row]:
            cell.name = "p"
            table.append(cell)
        first_row += 1
    # A table of names and their values has a header cell in each row, and no header row.
    is_list_of_values = all([cell.name for cell in cells] == ["th", "td"] for cells in cells_by_row[first_row:])
    first_body_row = first_row if is_list_of_values else first_row + 1
    if first_body_row < len(grid) - 1 and _heads_groups(cells_by_row[first_row]):
        first_body_row = first_row + 2
    while first_body_row < len(grid) - 1 and _is_header(cells_by_row[first_body_row], is_in_head[first_body_row]):
        first_body_row += 1

    new_table = soup.new_tag("table")
    names = [_collect_header_cells(grid[first_row:first_body_row], column) for column in range(width)]
    new_table.append(_build_row(soup, "th", names))
    for slots in grid[first_body_row:]:
        values = [_collect_body_cells(slots.get(column)) for column in range(width)]
        new_table.append(_build_row(soup, "td", values))
    table.append(new_table)


def _detach_rows(rows: list[Tag]) -> None:
    """Take the rows out of their parents, each parent's at once, since `extract` searches the siblings for each row."""
    parents = {id(row.parent): row.parent for row in rows if row.parent}
    # The parser nests a row or a cell that has no end tag in the one before it, so the last is taken first.
    for parent in reversed(parents.values()):
        others = [child for child in parent.contents if not (isinstance(child, Tag) and child.name == "tr")]
        parent.clear()
        parent.extend(others)


def _extract_cells(row: Tag) -> list[Tag]:
    """Take the cells out of a row, and escape the bars in them, which would end a cell in Markdown."""
    cells = [cell.extract() for cell in reversed(row(_CELL_TAGS))][::-1]
    for cell in cells:
        for text in list(cell.strings):
            if "|" in text:
                text.replace_with(text.replace("|", "\\|"))
    return cells


def _lay_out(cells_by_row: list[list[Tag]]) -> list[dict[int, _Slot]]:
    """Return each row's slots by their columns. A merged cell covers several."""
    grid: list[dict[int, _Slot]] = [{} for _ in cells_by_row]
    spanned_count = 0
    for row_number, cells in enumerate(cells_by_row):
        column = 0
        for cell in cells:
            while column in grid[row_number]:
                column += 1
            height = _read_span(cell, "rowspan", len(grid) - row_number)
            width = _read_span(cell, "colspan", MAX_COLUMN_SPAN)
            spanned_count += height * width - 1
            if spanned_count > MAX_SPANNED_CELLS:
                height = width = 1
            for slots in grid[row_number : row_number + height]:
                for offset in range(width):
                    slots[column + offset] = _Slot(cell, is_first_column=offset == 0)
    return grid


def _read_span(cell: Tag, attribute: str, limit: int) -> int:
    try:
        return max(1, min(int(str(cell.get(attribute, "1"))), limit))
    except ValueError:
        return 1


def _is_title(slots: dict[int, _Slot], width: int) -> bool:
    """Return whether a row is empty, or is one cell over the whole table."""
    cell_ids = {id(slot.cell) for slot in slots.values()}
    return not slots or (len(cell_ids) == 1 and len(slots) == width > 1)


def _heads_groups(cells: list[Tag]) -> bool:
    """Return whether a row is the upper of two header rows: some cells are merged down, and the others across."""
    shapes = {(_read_span(cell, "rowspan", 3), _read_span(cell, "colspan", 2)) for cell in cells}
    return shapes == {(2, 1), (1, 2)}


def _is_header(cells: list[Tag], is_in_head: bool) -> bool:
    return is_in_head or (len(cells) > 1 and all(cell.name == "th" for cell in cells))


def _collect_header_cells(header_rows: list[dict[int, _Slot]], column: int) -> list[Tag]:
    """Return the distinct cells over a column, from the top down."""
    cells = {id(slots[column].cell): slots[column].cell for slots in header_rows if column in slots}
    return list(cells.values())


def _collect_body_cells(slot: _Slot | None) -> list[Tag]:
    """Return a slot's cell. A cell that is merged down is in each of its rows, but only in its first column."""
    return [slot.cell] if slot and slot.is_first_column else []


def _build_row(soup: BeautifulSoup, cell_tag: str, cells_by_column: list[list[Tag]]) -> Tag:
    row = soup.new_tag("tr")
    for cells in cells_by_column:
        new_cell = soup.new_tag(cell_tag)
        for cell in cells:
            content = copy.copy(cell) if cell.parent else cell  # A merged cell is already in use elsewhere.
            content.name = "span"
            new_cell.extend([content, " "])
        row.append(new_cell)
    return row
