"""This module loads a table from a file. Every tool that opens a table calls `load_table`."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from bridges.work import Json, WorkError
from bridges.work.tables.columns import DATE_NAME, Column
from bridges.work.tables.options import Options
from bridges.work.tables.rows import drop_empty_and_header_rows, drop_footer, find_blanks
from bridges.work.tables.sources import read_cells
from bridges.work.tables.totals import drop_totals

# A spreadsheet counts days from 1899-12-30. These two numbers are days in 1954 and 2064.
MIN_DAY_NUMBER = 20_000
MAX_DAY_NUMBER = 60_000


@dataclass
class Table:
    """A table's typed columns, with what the loader assumed and what it could not decide."""

    frame: pd.DataFrame
    assumptions: list[str]
    ambiguities: list[str]
    sheets: tuple[str, ...]
    counts: "dict[str, pd.Series[int] | None]"
    """This holds `Column.counts` by the column's name."""
    decimal: str = "."

    @property
    def notes(self) -> Json:
        """Return the assumptions and the ambiguities for a tool's result, if there are any."""
        notes = {"assumptions": self.assumptions, "ambiguities": self.ambiguities}
        return {name: texts for name, texts in notes.items() if texts}

    def has_column(self, name: str) -> bool:
        """Return whether `find_column` would find the name."""
        return name in self.frame or name.strip().casefold() in map(str.casefold, self.frame.columns)

    def find_column(self, name: str) -> str:
        """Return the table's own spelling of a column's name, or raise an error that suggests one."""
        if name in self.frame:
            return name
        spellings = {column.casefold(): column for column in self.frame.columns}
        if name.strip().casefold() in spellings:
            return str(spellings[name.strip().casefold()])
        suggestions = get_close_matches(name.casefold(), spellings, 1) or list(spellings)[:40]
        fix = f"Use {' or '.join(spellings[suggestion] for suggestion in suggestions)}."
        raise WorkError(f"The table has no column '{name[:100]}'.", fix, "missing_input")

    def find_unambiguous_column(self, name: str) -> str:
        """Return the same as `find_column`, but raise if the column's values could be read in two ways."""
        name = self.find_column(name)
        for ambiguity in self.ambiguities:
            if ambiguity.startswith(f"'{name}' "):
                raise WorkError(ambiguity)
        return name


def load_table(file: str, **fields: Any) -> Table:
    """Read a table from a file of any format. `fields` are those of `Options`."""
    options = Options(**fields)
    try:
        cells = read_cells(Path(file), options)
    except WorkError as error:
        raise WorkError(f"{Path(file).name} cannot be read. {error}", error.fix, error.failure) from None
    assumptions = cells.notes + cells.header.notes
    frame = cells.frame
    if options.as_written:
        frame = drop_empty_and_header_rows(frame, [""] * frame.shape[1], assumptions)
    elif not cells.is_typed:
        frame = drop_empty_and_header_rows(frame, cells.header.names, assumptions)
        frame = drop_footer(frame, assumptions)
        likely_decimal = "," if cells.delimiter == ";" else "."
        frame = drop_totals(frame, options.decimal or likely_decimal, assumptions)
    names = _name_columns(cells.header.names, frame, assumptions)
    if not options.as_written:
        _note_side_tables(names, frame, assumptions)
    series = {name: frame[index].reset_index(drop=True) for index, name in names.items()}
    if cells.is_typed:
        return Table(pd.DataFrame(series, copy=False), assumptions, [], (), {})

    # pandas has already read the columns of plain numbers. What one column shows of a convention settles the others.
    columns = {name: Column(name, values, options) for name, values in series.items() if values.dtype.kind == "O"}
    decimal = options.decimal
    if not decimal:
        has_points = any(values.dtype.kind == "f" and (values.iloc[:1000] % 1).any() for values in series.values())
        decimal = _infer_decimal_mark(list(columns.values()), cells.delimiter, has_points, assumptions)
    day_first = options.day_first
    if day_first is None:
        day_first = _infer_day_first(list(columns.values()), assumptions)

    ambiguities: list[str] = []
    counts = {}
    missing_words = {}
    for name in list(columns):
        column = columns.pop(name)  # Each column's readings are freed as soon as it is converted.
        series[name] = column.convert(decimal, day_first, assumptions, ambiguities)
        counts[name] = column.counts
        if column.missing_words:
            missing_words[name] = column.missing_words
    if missing_words:
        words = " or ".join(map(repr, sorted(set().union(*missing_words.values()))))
        where = ", ".join(map(repr, missing_words)) if len(missing_words) <= 3 else f"{len(missing_words)} columns"
        assumptions.append(f"{words} counts as missing in {where}.")
    _note_day_numbers(series, assumptions)
    return Table(pd.DataFrame(series, copy=False), assumptions, ambiguities, cells.sheets, counts, decimal)


def _name_columns(header_names: list[str], frame: pd.DataFrame, notes: list[str]) -> dict[int, str]:
    """Return a distinct name for each column that has a name or a value, by the column's index."""
    names = {}
    uses = Counter[str]()
    for index, header_name in enumerate(header_names):
        if not header_name and find_blanks(frame[index]).all():
            continue
        name = header_name or f"column_{index + 1}"
        uses[name] += 1
        names[index] = name
        if uses[name] > 1:
            names[index] = f"{name} ({uses[name]})"
            notes.append(f"Two columns are named '{name}'. The later is '{names[index]}'.")
    return names


def _note_side_tables(names: dict[int, str], frame: pd.DataFrame, notes: list[str]) -> None:
    """Note an empty column whose two sides end in different rows, since each side is then likely a table of its own."""
    for left, right in pairwise(names):
        if right == left + 1 or frame.empty:
            continue
        filled = [index for index in names if not find_blanks(frame[index].iloc[-1:]).all()]
        if filled and (filled[-1] <= left or filled[0] >= right):
            notes.append(f"The columns from '{names[right]}' on may be another table, which is read beside the first.")
            return


def _infer_decimal_mark(columns: list[Column], delimiter: str, has_points: bool, notes: list[str]) -> str:
    """Return the table's decimal mark, or an empty text if the table does not show it."""
    marks = {next(iter(column.numbers)) for column in columns if len(column.numbers) == 1}
    if has_points:
        marks.add(".")
    if marks == {","}:
        notes.append("A comma is the decimal mark.")
    if marks:
        return marks.pop() if len(marks) == 1 else ""
    has_commas = any(_has_ambiguous_commas(column) for column in columns)
    if delimiter == ",":
        if has_commas:
            notes.append("Commas in numbers are taken for thousands marks. `decimal` changes that.")
        return "."
    return "" if delimiter == ";" or has_commas else "."


def _has_ambiguous_commas(column: Column) -> bool:
    """Return whether a column has a number such as 1,234, which is larger if the decimal mark is a point."""
    if len(column.numbers) != 2:
        return False
    pairs = zip(column.numbers["."], column.numbers[","], strict=True)
    return any(abs(with_point) > abs(with_comma) for with_point, with_comma in pairs)


def _infer_day_first(columns: list[Column], notes: list[str]) -> bool | None:
    """Return the order of the columns that have only one reading, or None if there are none or they disagree."""
    orders = {next(iter(column.dates)) for column in columns if len(column.dates) == 1}
    if len(orders) != 1:
        return None
    day_first = orders.pop()
    notes.append(f"Dates have the {'day' if day_first else 'month'} first.")
    return day_first


def _note_day_numbers(series: "dict[str, pd.Series[Any]]", notes: list[str]) -> None:
    """Note each column that is named like a date and could hold a spreadsheet's day numbers. They stay numbers."""
    for name in series:
        if not DATE_NAME.search(name) and name.lower() != "day":
            continue
        values = series[name]
        if values.dtype.kind in "if" and MIN_DAY_NUMBER < values.min() <= values.max() < MAX_DAY_NUMBER:
            notes.append(f"'{name}' is left as numbers. They may be a spreadsheet's days since 1899-12-30.")
