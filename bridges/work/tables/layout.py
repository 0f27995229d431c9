"""Finds the table among a file's first rows."""

import csv
import io
import re
from collections import Counter
from typing import NamedTuple
from unicodedata import normalize

from bridges.work import WorkError

NO_DELIMITER = "\x1f"
_FIGURE = re.compile(r"\W{0,3}\d[\d\s.,:/'TZ+-]*\W{0,2}")
_UNIT = re.compile(
    r"[(\[]\D.{0,15}[)\]]|[$€£¥₹%#]|°[CF]?|USD|EUR|GBP|([kMGcmµun]?(g|m|s|[lL]|W|Wh|V|A|Hz|Pa|J|N|B|mol)[²³23]?/?){1,2}"
    r"|[a-z]{1,3}/[a-z]{1,3}|h|min|days?|years?|pcs|units?|count|ppm|lbs?|ft|in|mph|yyyy-mm-dd"
)
_YEAR_OR_MONTH = re.compile(r"(19|20)\d\d(-\d\d)?")


class Header(NamedTuple):
    names: list[str]
    """One for each column. It is empty where the file gives none."""
    first_row: int
    """Where the data begins."""
    notes: list[str]


def split_rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Each row, after the number of lines that come before it."""
    csv.field_size_limit(1 << 30)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows, lines = [], 0
    for row in reader:
        rows.append((lines, row))
        lines = reader.line_num
    return rows


def find_delimiter(text: str) -> str:
    """The one that gives the most rows the same width."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in lines[1:]):
        return NO_DELIMITER

    def agreement(delimiter: str) -> float:
        widths = [len(row) for _, row in split_rows(text, delimiter) if any(row)]
        usual = max(Counter(width for width in widths if width > 1).values(), default=0)
        return usual / len(widths) if usual and (widths[0] > 1 or usual > 1) else 0

    share, _, delimiter = max((agreement(one), -rank, one) for rank, one in enumerate("\t;,|"))
    return delimiter if share > 0.3 else NO_DELIMITER


def find_header(rows: list[list[str]]) -> Header:
    rows = [[" ".join(normalize("NFC", cell).replace("\ufeff", "").split()) for cell in row] for row in rows]
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    filled = {n: cells for n, row in enumerate(rows) if (cells := [c for c in used if c < len(row) and row[c]])}
    if not filled:
        raise WorkError("It has no rows.")
    ends = Counter(cells[-1] for cells in filled.values() if len(cells) > 1 or len(used) == 1)
    last = max(ends, key=lambda column: (ends[column], column), default=used[0])
    width = used.index(last) + 1

    def is_header(number: int) -> bool:
        cells = filled[number]
        if rows[number][cells[0]].startswith("#") and cells[-1] != last:
            return False
        is_set_apart = number + 1 not in filled and width <= 2 and rows[number][cells[0]].endswith(":")
        return cells[-1] >= last and len(cells) + (cells[0] > used[0]) > width / 2 and not is_set_apart

    at = next(filter(is_header, filled), min(filled))
    following = next((rows[number] for number in filled if number > at), [])
    is_data = _is_like(rows[at], following)
    if is_data and len(filled.get(at - 1, ())) > 1:  # The header leaves its last columns unnamed.
        at, is_data = at - 1, False
    titles = [" ".join(filter(None, rows[number])) for number in filled if number < at]
    notes = [f"{len(titles)} row(s) above the table are left out as a title: '{titles[0][:80]}'."] if titles else []
    names = [] if is_data else rows[at]
    notes += ["The first row holds data, so the columns are numbered."] * is_data
    names = names + [""] * (max(map(len, rows[at:])) - len(names))
    if not is_data and _are_units(following, rows[at + 2 : at + 12]) and following is rows[at + 1]:
        notes.append(f"The row below the header is left out as units: {', '.join(filter(None, following))}.")
        at += 1
    return Header(names, at + (not is_data), notes)


def _are_units(row: list[str], below: list[list[str]]) -> bool:
    """Whether it holds only units, of which one stands above figures."""
    units = {column: cell for column, cell in enumerate(row) if cell not in ("", "-")}
    is_above_figures = any(_FIGURE.fullmatch(other[n]) for other in below for n in units if n < len(other))
    return is_above_figures and all(map(_UNIT.fullmatch, units.values()))


def _is_like(row: list[str], following: list[str]) -> bool:
    """Whether `row` has figures where the next one has them. Years can be a header."""
    figures = [cell for cell in row if _FIGURE.fullmatch(cell)]
    pairs = [(one, other) for one, other in zip(row, following, strict=False) if one and other]
    is_same = all(bool(_FIGURE.fullmatch(one)) == bool(_FIGURE.fullmatch(other)) for one, other in pairs)
    return bool(pairs) and is_same and not all(map(_YEAR_OR_MONTH.fullmatch, figures))
