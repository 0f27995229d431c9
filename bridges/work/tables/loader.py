"""The one way to read a table."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bridges.work import Json, WorkError
from bridges.work.tables.columns import Column, to_integers_if_whole
from bridges.work.tables.sources import Cells, read_cells

_TOTAL = re.compile(r"(grand |sub)?totals?\b.{0,20}|sum|summe|gesamt|soma", re.IGNORECASE)
_FOOTNOTE = re.compile(r"```|[*#\x1a\0].*|\(?\d+ rows?.*|\S+ \S+ \S.*|\w+: .*", re.DOTALL)
_DATE_NAME = re.compile(r"(^|[\W_])(?i:date|day|datum|fecha)$|^(?i:date)[\W_](?!id)|[a-z]Date$")
_MOST_FOOTER_ROWS = 10


@dataclass
class Table:
    frame: pd.DataFrame
    assumptions: list[str]
    ambiguities: list[str]
    sheets: tuple[str, ...]
    counts: "dict[str, pd.Series[int] | None]"
    """See `Column.counts`."""

    @property
    def notes(self) -> Json:
        notes = {"assumptions": self.assumptions, "ambiguities": self.ambiguities}
        return {name: texts for name, texts in notes.items() if texts}

    def column(self, name: str) -> str:
        """The table's own spelling of `name`."""
        names = {column.casefold(): column for column in self.frame.columns}
        if name in self.frame or name.strip().casefold() in names:
            return name if name in self.frame else str(names[name.strip().casefold()])
        near = get_close_matches(name.casefold(), names, 1) or list(names)[:40]
        fix = f"Use {' or '.join(names[one] for one in near)}."
        raise WorkError(f"The table has no column '{name[:100]}'.", fix, "missing_input")

    def settled(self, name: str) -> str:
        """As `column`, for one whose values must not be in doubt."""
        name = self.column(name)
        for doubt in self.ambiguities:
            if doubt.startswith(f"'{name}' "):
                raise WorkError(doubt)
        return name


def load_table(file: str, sheet: str = "", decimal: str = "", day_first: bool | None = None) -> Table:
    try:
        cells = read_cells(Path(file), sheet, decimal)
    except WorkError as problem:
        raise WorkError(f"{Path(file).name} cannot be read. {problem}", problem.fix, problem.failure) from None
    notes, doubts = cells.notes + cells.header.notes, list[str]()
    frame = _without_footer(_without_fillers(cells, notes), notes)
    raw = {name: frame[number].reset_index(drop=True) for number, name in _names(cells, frame, notes).items()}
    columns = {name: Column(name, values) for name, values in raw.items() if values.dtype.kind == "O"}
    has_points = any(values.dtype.kind == "f" and (values.iloc[:1000] % 1).any() for values in raw.values())
    decimal = decimal or _decimal_mark(list(columns.values()), cells.delimiter, has_points, notes)
    if day_first is None:
        orders = {next(iter(column.dates)) for column in columns.values() if len(column.dates) == 1}
        day_first = orders.pop() if len(orders) == 1 else None
        notes += [f"Dates have the {'day' if day_first else 'month'} first."] * (day_first is not None)
    counts = {}
    for name in list(columns):
        raw[name] = (column := columns.pop(name)).typed(decimal, day_first, notes, doubts)
        counts[name] = column.counts
    for name in filter(_DATE_NAME.search, raw):
        if raw[name].dtype.kind in "if" and 20_000 < raw[name].min() <= raw[name].max() < 60_000:
            raw[name] = pd.to_datetime(raw[name], unit="D", origin="1899-12-30").dt.round("s")
            notes.append(f"'{name}' holds a spreadsheet's day numbers, which are read as dates.")
    return Table(pd.DataFrame(raw, copy=False), notes, doubts, cells.sheets, counts)


def _names(cells: Cells, frame: pd.DataFrame, notes: list[str]) -> dict[int, str]:
    """Of the columns that have a name or a value."""
    names, seen = {}, Counter[str]()
    for number, name in enumerate(cells.header.names):
        if name or not _is_blank(frame[number]).all():
            name = name or f"column_{number + 1}"
            seen[name] += 1
            names[number] = name if seen[name] == 1 else f"{name} ({seen[name]})"
            notes += [f"Two columns are named '{name}'. The later is '{names[number]}'."] * (seen[name] > 1)
    return names


def _is_blank(cells: "pd.Series[Any]") -> Any:
    return cells.isin(["", " ", "\xa0"]).to_numpy() if cells.dtype.kind == "O" else cells.isna().to_numpy()


def _without_fillers(cells: Cells, notes: list[str]) -> pd.DataFrame:
    """Empty rows, and the header where it comes again."""
    frame, names = cells.frame, cells.header.names
    empty = repeated = np.arange(len(frame))
    for number in sorted(frame.columns, key=lambda number: frame[number].dtype.kind == "O"):
        empty = empty[_is_blank(frame[number].iloc[empty])]
        if names[int(number)]:
            repeated = repeated[(frame[number].iloc[repeated] == names[int(number)]).to_numpy(bool)]
    if any(names) and len(repeated):
        notes.append(f"The header comes {len(repeated)} more time(s), and is left out.")
        empty = np.union1d(empty, repeated)
    return frame.drop(index=pd.Index(empty)).apply(to_integers_if_whole) if len(empty) else frame


def _without_footer(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    for _ in range(min(_MOST_FOOTER_ROWS, len(frame) - 1)):
        cells = [text for cell in frame.iloc[-1] if pd.notna(cell) and (text := str(cell).strip())]
        if len(cells) == 1 and frame.shape[1] > 1 and _FOOTNOTE.fullmatch(cells[0]) and _is_unusual(frame, cells[0]):
            notes.append(f"A last row is left out as a note: '{cells[0][:80]}'.")
        elif cells and _TOTAL.fullmatch(cells[0]) and (" " not in cells[0] or _adds_up(frame)):
            notes.append(f"A last row is left out as a total: '{cells[0]}'.")
        elif cells not in ([], ["```"]):
            break
        frame = frame.iloc[:-1]
    return frame


def _is_unusual(frame: pd.DataFrame, text: str) -> bool:
    """A name such as 'Ana de Souza' may stand alone in a row of data. A note is longer, or is marked."""
    others = frame.iloc[:200, 0].iloc[: -_MOST_FOOTER_ROWS if len(frame) > 20 else len(frame) // 2 + 1]
    return bool(re.search(r"^\W|: |\d rows?", text)) or len(text) > 1.5 * others.astype(str).str.len().max()


def _adds_up(frame: pd.DataFrame) -> bool:
    """'Total Recall' is a film, and 'Total 2024' a sum."""
    columns = (pd.to_numeric(frame[number], errors="coerce") for number in frame)
    label = " ".join(map(str, frame.iloc[-1])).strip().lower()
    return label.startswith("grand") or any(np.isclose(one.iloc[:-1].sum(), one.iloc[-1]) for one in columns)


def _decimal_mark(columns: list[Column], delimiter: str, has_points: bool, notes: list[str]) -> str:
    """Empty if the table does not show it."""
    marks = {next(iter(column.numbers)) for column in columns if len(column.numbers) == 1} | set("." * has_points)
    notes += ["A comma is the decimal mark."] * (marks == {","})
    if marks:
        return marks.pop() if len(marks) == 1 else ""
    pairs = [column.numbers for column in columns if len(column.numbers) == 2]
    has_commas = any(abs(one) > abs(other) for pair in pairs for one, other in zip(pair["."], pair[","], strict=True))
    if delimiter == "," and has_commas:
        notes.append("Commas in numbers are taken for thousands marks. `decimal` changes that.")
    return "." if delimiter == "," or (delimiter != ";" and not has_commas) else ""
