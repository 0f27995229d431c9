"""A file's cells, as yet without types."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import pandas as pd

from bridges.text.decoding import detect_stream_encoding
from bridges.work import WorkError
from bridges.work.tables.layout import NO_DELIMITER, Header, find_delimiter, find_header, split_rows
from bridges.work.tables.numbers import MISSING

_SAMPLE_BYTES = 1 << 17
_LARGEST_FILE = 1_000_000_000
_LARGEST_WORKBOOK = 50_000_000
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")
_COULD_BE_TYPED = re.compile(r"\s*([-+]?[\d.]*(e[-+]?\d+)?|[-+]?inf(inity)?|nan|true|false)\s*", re.IGNORECASE)
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars"}


@dataclass
class Cells:
    frame: pd.DataFrame
    header: Header
    notes: list[str]
    delimiter: str = ""
    sheets: tuple[str, ...] = ()


def read_cells(file: Path, sheet: str, decimal: str) -> Cells:
    with file.open("rb") as stream:
        start = stream.read(_SAMPLE_BYTES)
    is_workbook = start.startswith(_WORKBOOK_MARKS)
    if file.stat().st_size > (limit := _LARGEST_WORKBOOK if is_workbook else _LARGEST_FILE):
        raise WorkError(f"It is over the limit of {limit // 10**6} MB.", "Split it.", "tool_error")
    if is_workbook:
        return _workbook(file, sheet)
    with file.open("rb") as stream:
        encoding = detect_stream_encoding(stream, _LARGEST_FILE)
    try:
        return _delimited(file, len(encoding.bom), encoding.codec, decimal)
    except UnicodeDecodeError as error:
        raise WorkError(f"It is not all in one encoding ({error}).", "Save it as UTF-8.") from None


def _workbook(file: Path, sheet: str) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = tuple(book.sheet_names)
        wanted = [name for name in names if name.casefold() == sheet.casefold().strip()] if sheet else names
        if not wanted:
            raise WorkError(f"It has no sheet '{sheet}'.", f"Use one of: {', '.join(names)}.", "missing_input")
        # A cover or a page of notes often comes first.
        tables = (name for name in wanted if (one := book.get_sheet_by_name(name)).width > 1 and one.height > 1)
        name = next(tables, wanted[0])
        rows = book.get_sheet_by_name(name).to_python()
    except CalamineError as error:
        raise WorkError(f"It is damaged, locked with a password, or no spreadsheet ({error}).") from None
    header = find_header([[str(cell).removesuffix(".0") for cell in row] for row in rows[:1000]])
    frame = pd.DataFrame(rows[header.first_row :], columns=range(len(header.names)), dtype=object)
    notes = [f"Of the sheets {', '.join(names)}, '{name}' is read. `sheet` chooses another."] * (len(wanted) > 1)
    return Cells(frame, header, notes, sheets=names)


def _delimited(file: Path, offset: int, encoding: str, decimal: str) -> Cells:
    with _opened(file, offset, encoding) as stream:
        text = stream.read(_SAMPLE_BYTES) + stream.readline()
        is_large, line_end = bool(stream.read(1)), stream.newlines
    if "\0" in text.rstrip("\0") or text.startswith("%PDF-"):
        raise WorkError("It is not a table in text or a spreadsheet.", "Try read_local_file.")
    opening = re.match(r'\s*(?:```\w*\n)?(?:"?sep=(.)"?.*\n)?', text, re.IGNORECASE)
    assert opening
    skipped = opening[0].count("\n")
    text = text.split("\n", skipped)[-1]
    delimiter = opening[1] or find_delimiter(text[:30_000])
    rows = split_rows(text, delimiter)
    header = find_header([row for _, row in rows])
    body = [row for _, row in rows[header.first_row :] if any(map(str.strip, row))]
    skipped += rows[header.first_row][0] if header.first_row < len(rows) else text.count("\n") + 1
    _check_widths(rows[header.first_row :], header, delimiter, opening[0].count("\n"))
    # pandas reads plain numbers many times faster than any rule of ours.
    plain = {n for n in range(len(header.names)) if is_large and _is_plain(body[:-1], n, delimiter, decimal)}
    has_open_quote = any(line.count('"') % 2 for line in (opening[0] + text).split("\n", skipped)[:skipped])
    is_simple = is_large and encoding == "utf-8" and line_end in ("\n", "\r\n") and not has_open_quote
    frame = _parse_on_every_core(file, skipped, delimiter, len(header.names), plain, body) if is_simple else None
    while frame is None:
        with _opened(file, offset, encoding) as stream:
            frame = _parse(stream, skipped, delimiter, len(header.names), plain)
        if odd := {number for number in plain if frame[number].dtype.kind not in "if"}:
            frame, plain = None, plain - odd
    notes = [f"It is read as {encoding}."] * (encoding != "utf-8")
    notes += [f"Cells are separated by {_DELIMITERS[delimiter]}."] if delimiter in _DELIMITERS else []
    named = max((number for number, name in enumerate(header.names, 1) if name), default=0)
    if short := sum(1 < len(row) < named for row in body[: -1 if is_large else None]):
        notes.append(f"{short} row(s) have fewer cells than the header. Their last cells count as missing.")
    return Cells(frame, header, notes, delimiter)


def _opened(file: Path, offset: int, encoding: str) -> io.TextIOWrapper:
    stream = file.open("rb")
    stream.seek(offset)
    return io.TextIOWrapper(stream, encoding, "replace" if encoding == "cp1252" else "strict")


def _check_widths(rows: list[tuple[int, list[str]]], header: Header, delimiter: str, skipped: int) -> None:
    """One long row among many has a delimiter inside a cell, and its values are in the wrong columns."""
    named = max((number for number, name in enumerate(header.names, 1) if name), default=len(header.names))
    widths = [len(row) for _, row in rows if len(row) > 1]
    for lines, row in rows:
        if any(map(str.strip, row[named:])) and len(row) > min(widths):
            message = f"Line {skipped + lines + 1} has {len(row)} cells, and the header {named}."
            raise WorkError(message, f"Put quotes around a cell that holds {delimiter!r}.")


def _is_plain(rows: list[list[str]], column: int, delimiter: str, decimal: str) -> bool:
    cells = [row[column] for row in rows if column < len(row) and row[column].lower() not in MISSING]
    could_be_thousands = all(re.fullmatch(r"-?\d{1,3}(\.\d{3})?", cell) for cell in cells)
    is_sure = delimiter != ";" or not could_be_thousands
    return bool(cells) and is_sure and decimal != "," and all(map(_PLAIN.fullmatch, cells))


def _options(delimiter: str, width: int, plain: set[int]) -> dict[str, Any]:
    gaps = [spelling for word in MISSING for spelling in (word, word.upper(), word.title())] + ["NaN"]
    options = {"sep": delimiter, "names": range(width), "skipinitialspace": delimiter != NO_DELIMITER}
    return options | {"keep_default_na": False, "na_values": dict.fromkeys(plain, gaps)}


def _parse_on_every_core(
    file: Path, skipped: int, delimiter: str, width: int, plain: set[int], sample: list[list[str]]
) -> pd.DataFrame | None:
    """pandas is fastest when it opens the file and tells text from numbers by itself. None if that went wrong."""
    words = {number for row in sample[:200] for number, cell in enumerate(row) if not _COULD_BE_TYPED.fullmatch(cell)}
    types = dict.fromkeys(set(range(width)) - plain - words, object)
    try:
        frame = pd.read_csv(file, skiprows=skipped, compression=None, dtype=types, **_options(delimiter, width, plain))
    except ValueError:
        return None
    is_right = all(frame[n].dtype.kind in "if" if n in plain else n in types or frame[n].dtype == "str" for n in frame)
    return frame if is_right else None


def _parse(stream: io.TextIOWrapper, skipped: int, delimiter: str, width: int, plain: set[int]) -> pd.DataFrame:
    for _ in range(skipped):
        stream.readline()
    try:
        types = dict.fromkeys(set(range(width)) - plain, object)
        return cast("pd.DataFrame", pd.read_csv(stream, dtype=types, **_options(delimiter, width, plain)))
    except pd.errors.ParserError as error:
        found = re.search(r"(?:line|row) (\d+)", str(error))
        where = f"Near line {int(found[1]) + skipped}" if found else "Somewhere"
        if "EOF inside string" in str(error):
            raise WorkError(f"{where}, a quote opens and never closes.", "Mend that line.") from None
        raise WorkError(f"{where}, a row has more cells than the header.", "Mend that line.") from None
