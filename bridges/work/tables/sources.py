"""This module chooses the reader for a file, and the sheet and the table within a workbook."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bridges.text.decoding import detect_stream_encoding
from bridges.work import WorkError
from bridges.work.tables.cells import Cells
from bridges.work.tables.delimited import read_delimited
from bridges.work.tables.options import Options
from bridges.work.tables.records import read_json, read_parquet
from bridges.work.tables.stacked import choose_table, describe_joins, find_tables

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MAX_FILE_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 50_000_000
MAX_JSON_BYTES = 200_000_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_SIGNATURE = b"PAR1\x15"
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
# A CSV header may begin with a bracket too, as in `[id],[name]`.
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{"])')
# Many programs export a page or XML under a name that ends in .xls.
_MARKUP_START = re.compile(r"\s*<(\?xml|!doctype|html|head|meta|style|body|table)[\s>]", re.IGNORECASE)


def read_cells(file: Path, options: Options) -> Cells:
    """Read a file as a workbook, Parquet, JSON or delimited text, according to its first bytes."""
    with file.open("rb") as stream:
        start = stream.read(1000)
    if start.startswith(_WORKBOOK_SIGNATURES):
        _check_size(file, MAX_WORKBOOK_BYTES)
        return _read_workbook(file, options)
    _check_size(file, MAX_FILE_BYTES)
    if start.startswith(_PARQUET_SIGNATURE) or file.suffix.lower() == ".parquet":
        return read_parquet(file)
    with file.open("rb") as stream:
        encoding = detect_stream_encoding(stream, MAX_FILE_BYTES, options.encoding)
    if _MARKUP_START.match(encoding.decode(start)):
        raise WorkError("It holds HTML or XML.", "Try read_local_file, or save it as XLSX or CSV.")
    if file.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(encoding.decode(start)):
        _check_size(file, MAX_JSON_BYTES)
        cells = read_json(encoding.decode(file.read_bytes()), options.sheet)
    else:
        try:
            cells = read_delimited(file, encoding, options)
        except UnicodeError as error:
            raise WorkError(
                f"It is not all in one encoding ({error}).", "Set `encoding`, or save it as UTF-8."
            ) from None
    if encoding.codec != "utf-8" and not options.encoding:
        cells.notes.insert(0, f"It is read as {encoding.codec}. `encoding` changes that.")
    return cells


def _check_size(file: Path, max_bytes: int) -> None:
    if file.stat().st_size > max_bytes:
        raise WorkError(f"It is over the limit of {max_bytes // 10**6} MB.", "Split it.", "tool_error")


def _read_workbook(file: Path, options: Options) -> Cells:
    """Read the named sheet or, with no name, the first sheet that holds a table."""
    from bridges.work.tables.workbook import open_workbook, read_sheet

    wanted = options.sheet.casefold().strip()
    with open_workbook(file) as workbook:
        names = tuple(workbook.sheet_names)
        candidates = [name for name in names if not wanted or name.casefold().strip() == wanted]
        if not candidates:
            raise WorkError(f"It has no sheet '{options.sheet}'.", f"Use one of: {', '.join(names)}.", "missing_input")
        name = _choose_sheet(workbook, candidates)
        sheet = read_sheet(file, workbook, name, as_written=options.as_written)
    notes = []
    if len(candidates) > 1:
        notes.append(f"Of the sheets {', '.join(names)}, '{name}' is read. `sheet` chooses another.")
    tables = [range(len(sheet.rows))] if options.as_written else find_tables(sheet.texts)
    table = choose_table(tables, options.table_number, notes)
    if not options.as_written:
        notes += describe_joins(sheet.texts[table.start : table.stop])
    header = sheet.find_header(table, as_written=options.as_written)
    rows = sheet.rows[table.start + header.first_row : table.stop]
    frame = pd.DataFrame(rows, columns=range(len(header.names)), dtype=object)
    return Cells(frame, header, notes + sheet.notes, sheets=names)


def _choose_sheet(workbook: "CalamineWorkbook", names: list[str]) -> str:
    """Return the first visible sheet with several rows and columns, since a cover or a page of notes may come first."""
    from python_calamine import SheetVisibleEnum

    hidden = {sheet.name for sheet in workbook.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    names = [name for name in names if name not in hidden] or names
    for name in names:
        sheet = workbook.get_sheet_by_name(name)
        if sheet.width > 1 and sheet.height > 1:
            return name
    return names[0]
