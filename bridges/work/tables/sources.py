"""This module reads the cells of a workbook, and hands any other file to the reader of delimited text."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bridges.text.decoding import detect_stream_encoding
from bridges.work import WorkError
from bridges.work.tables.cells import Cells
from bridges.work.tables.delimited import read_delimited
from bridges.work.tables.layout import find_header

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MAX_FILE_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 50_000_000
_HEADER_SAMPLE_ROWS = 1000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_cells(file: Path, sheet: str, decimal: str) -> Cells:
    """Read a file as a workbook or as delimited text, according to its first bytes."""
    with file.open("rb") as stream:
        is_workbook = stream.read(4) in _WORKBOOK_SIGNATURES
    max_bytes = MAX_WORKBOOK_BYTES if is_workbook else MAX_FILE_BYTES
    if file.stat().st_size > max_bytes:
        raise WorkError(f"It is over the limit of {max_bytes // 10**6} MB.", "Split it.", "tool_error")
    if is_workbook:
        return _read_workbook(file, sheet)
    with file.open("rb") as stream:
        encoding = detect_stream_encoding(stream, MAX_FILE_BYTES)
    try:
        return read_delimited(file, encoding, decimal)
    except UnicodeDecodeError as error:
        raise WorkError(f"It is not all in one encoding ({error}).", "Save it as UTF-8.") from None


def _read_workbook(file: Path, sheet: str) -> Cells:
    """Read the named sheet or, with no name, the first sheet that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        names = tuple(workbook.sheet_names)
        candidates = [name for name in names if not sheet or name.casefold() == sheet.casefold().strip()]
        if not candidates:
            raise WorkError(f"It has no sheet '{sheet}'.", f"Use one of: {', '.join(names)}.", "missing_input")
        name = _choose_sheet(workbook, candidates)
        rows = workbook.get_sheet_by_name(name).to_python()
    except CalamineError as error:
        raise WorkError(f"It is damaged, locked with a password, or no spreadsheet ({error}).") from None
    header = find_header([[str(cell).removesuffix(".0") for cell in row] for row in rows[:_HEADER_SAMPLE_ROWS]])
    frame = pd.DataFrame(rows[header.first_row :], columns=range(len(header.names)), dtype=object)
    notes = []
    if len(candidates) > 1:
        notes.append(f"Of the sheets {', '.join(names)}, '{name}' is read. `sheet` chooses another.")
    return Cells(frame, header, notes, sheets=names)


def _choose_sheet(workbook: "CalamineWorkbook", names: list[str]) -> str:
    """Return the first sheet with several rows and columns, since a cover or a page of notes often comes first."""
    for name in names:
        sheet = workbook.get_sheet_by_name(name)
        if sheet.width > 1 and sheet.height > 1:
            return name
    return names[0]
