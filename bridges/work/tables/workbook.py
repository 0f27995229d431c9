"""This module reads the sheets of a workbook, with their merged cells. It needs no pandas."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook

from bridges.work import WorkError
from bridges.work.tables.layout import Header, Span, find_header, is_period

MAX_SCANNED_XML_BYTES = 200_000_000
_HEADER_SAMPLE_ROWS = 1000
_FORMULA_CELL = re.compile(rb"<c ([^<>]*)>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*))?")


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
    top, left = source.start or (0, 0)
    spans = []
    notes = []
    for (first_row, first_column), (last_row, last_column) in source.merged_cell_ranges or []:
        row = first_row - top
        column = first_column - left
        if as_written or not (0 <= row < len(rows) and 0 <= column < len(rows[row])):
            continue
        if last_column > first_column:
            spans.append(Span(row, range(column, min(last_column - left + 1, len(rows[row])))))
        elif rows[row][column] != "":
            notes.append(_fill_down(rows[row : last_row - top + 1], column))
    notes = sorted(set(notes))
    formulas = _count_uncalculated_formulas(file, name)
    if formulas:
        notes.append(
            f"{formulas} formula(s) have no saved value, so their cells are empty or 0. Open the workbook in a "
            "spreadsheet program, recalculate it and save it."
        )
    return Sheet(rows, [list(map(_to_text, row)) for row in rows], spans, notes)


def _fill_down(rows: list[list[Any]], column: int) -> str:
    """Copy a merged label into the rows that it covers, and return a note. An amount would be counted twice."""
    value = rows[0][column]
    if isinstance(value, int | float) and column > 0 and not is_period(_to_text(value)):
        return "An amount that is merged over several rows counts once, in the first."
    for row in rows:
        row[column] = value
    return "A label that is merged over several rows counts for each of them."


def _to_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # A spreadsheet shows fifteen digits.
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def _count_uncalculated_formulas(file: Path, sheet: str) -> int:
    """Return how many of an XLSX sheet's formulas were never calculated. Calamine reads them as empty cells."""
    with suppress(zipfile.BadZipFile, KeyError, ElementTree.ParseError), zipfile.ZipFile(file) as archive:

        def read(part: str) -> bytes:
            with archive.open(part) as stream:
                return stream.read(MAX_SCANNED_XML_BYTES)

        index = read("xl/workbook.xml")
        sheets = {node.get("name"): node for node in ElementTree.fromstring(index).iterfind(".//{*}sheet")}
        link = {key.rpartition("}")[2]: value for key, value in sheets[sheet].items()}["id"]
        links = ElementTree.fromstring(read("xl/_rels/workbook.xml.rels"))
        target = {node.get("Id"): node.attrib["Target"] for node in links}[link]
        formulas = _FORMULA_CELL.findall(read(target[1:] if target.startswith("/") else f"xl/{target}"))
        # XlsxWriter saves 0 for every formula, and asks the next program to calculate them.
        if b'fullCalcOnLoad="1"' in index and all(value == b"0" for _, value in formulas):
            return len(formulas)
        return sum(1 for attributes, value in formulas if not value and b't="str"' not in attributes)
    return 0
