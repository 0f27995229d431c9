"""This module reads from a workbook's XML what Calamine does not report."""

import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree

MAX_SCANNED_XML_BYTES = 200_000_000
_FORMULA_CELL = re.compile(rb"<c ([^<>]*)>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*))?")
_HIDDEN_ROW = re.compile(rb'<row [^<>]*hidden="(?:1|true)"')
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Place: TypeAlias = tuple[int, int]
"""This is a cell's row and column, counted from 0."""


@dataclass
class Details:
    """This holds what a sheet's XML adds to its values."""

    notes: list[str] = field(default_factory=list)
    merged_ranges: list[tuple[Place, Place]] = field(default_factory=list)
    """These are the first and last cells of each merged range of an ODS sheet. Calamine has those of other formats."""
    code_widths: dict[Place, int] = field(default_factory=dict)
    """This holds the number of digits of each cell whose format pads it with zeros, as that of a ZIP code does."""


def read_details(file: Path, sheet: str) -> Details:
    """Return the details of an XLSX or ODS sheet. A workbook of another format has none."""
    with suppress(zipfile.BadZipFile, KeyError, ValueError, ElementTree.ParseError), zipfile.ZipFile(file) as archive:
        if "content.xml" in archive.namelist():
            return Details(merged_ranges=_find_ods_merged_ranges(_read_part(archive, "content.xml"), sheet))
        index = _read_part(archive, "xl/workbook.xml")
        cells = _read_part(archive, _find_sheet_part(archive, index, sheet))
        details = Details(_describe_cells(cells, awaits_calculation=b'fullCalcOnLoad="1"' in index))
        if "xl/styles.xml" in archive.namelist():
            details.code_widths = _find_code_widths(cells, _read_part(archive, "xl/styles.xml"))
        return details
    return Details()


def _read_part(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as stream:
        return stream.read(MAX_SCANNED_XML_BYTES)


def _find_sheet_part(archive: zipfile.ZipFile, index: bytes, sheet: str) -> str:
    """Return the name, within an XLSX archive, of the file that has a sheet's cells."""
    sheets = {node.get("name"): node for node in ElementTree.fromstring(index).iterfind(".//{*}sheet")}
    attributes = {key.rpartition("}")[2]: value for key, value in sheets[sheet].items()}
    links = ElementTree.fromstring(_read_part(archive, "xl/_rels/workbook.xml.rels"))
    targets = {node.get("Id"): node.attrib["Target"] for node in links}
    target = targets[attributes["id"]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _describe_cells(cells: bytes, *, awaits_calculation: bool) -> list[str]:
    """Return a note for each way in which the values that are read differ from what a spreadsheet program shows."""
    notes = []
    # XlsxWriter saves 0 for a formula, and asks the next program to calculate it.
    placeholders = (b"", b"0") if awaits_calculation else (b"",)
    formulas = _FORMULA_CELL.findall(cells)
    uncalculated = [value for attributes, value in formulas if value in placeholders and b't="str"' not in attributes]
    if uncalculated:
        notes.append(
            f"{len(uncalculated)} formula(s) have no saved value, so their cells are empty or 0. Open the workbook in "
            "a spreadsheet program, recalculate it and save it."
        )
    error_count = cells.count(b' t="e"')
    if error_count:
        notes.append(f"{error_count} cell(s) hold an error, such as #REF!, and count as missing.")
    hidden_count = len(_HIDDEN_ROW.findall(cells))
    if hidden_count:
        notes.append(f"{hidden_count} row(s) are hidden or filtered out in the workbook, and are read like the others.")
    return notes


def _find_code_widths(cells: bytes, styles: bytes) -> dict[Place, int]:
    """Return the width of each cell whose number format is a run of zeros, such as 00000."""
    root = ElementTree.fromstring(styles)
    formats = {node.get("numFmtId"): node.get("formatCode", "") for node in root.iterfind("{*}numFmts/{*}numFmt")}
    widths_by_style = {}
    for number, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        number_format = formats.get(style.get("numFmtId"), "")
        if re.fullmatch("0{3,20}", number_format):
            widths_by_style[number] = len(number_format)
    if not widths_by_style:
        return {}
    widths = {}
    for letters, row, style_number in re.findall(rb'<c r="([A-Z]+)(\d+)"[^<>]* s="(\d+)"', cells):
        if int(style_number) in widths_by_style:
            widths[int(row) - 1, _to_column_index(letters)] = widths_by_style[int(style_number)]
    return widths


def _to_column_index(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number - 1


def _find_ods_merged_ranges(content: bytes, sheet: str) -> list[tuple[Place, Place]]:
    if b"covered-table-cell" not in content:
        return []
    tables = {
        node.get(f"{_ODS_TABLE}name"): node for node in ElementTree.fromstring(content).iter(f"{_ODS_TABLE}table")
    }
    ranges = []
    row = 0
    for row_node in tables[sheet].iter(f"{_ODS_TABLE}table-row"):
        column = 0
        for cell in row_node:
            last_row = row + _read_ods_count(cell, "rows-spanned") - 1
            last_column = column + _read_ods_count(cell, "columns-spanned") - 1
            if (last_row, last_column) != (row, column):
                ranges.append(((row, column), (last_row, last_column)))
            column += _read_ods_count(cell, "columns-repeated")
        row += _read_ods_count(row_node, "rows-repeated")
    return ranges


def _read_ods_count(node: ElementTree.Element, name: str) -> int:
    return int(node.get(f"{_ODS_TABLE}number-{name}", "1"))
