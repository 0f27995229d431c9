"""This module reads the formats that name their own columns: JSON, JSONL and Parquet."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from bridges.work import WorkError
from bridges.work.tables.cells import Cells
from bridges.work.tables.layout import Header

MAX_UNPACKED_BYTES = 2_000_000_000


def read_json(text: str, key: str) -> Cells:
    """Return the rows of JSON or JSONL. A nested object gives columns such as `address.city`.

    `key` chooses among the lists of rows in an object.
    """
    notes: list[str] = []
    try:
        frame = _to_frame(_parse_json(text), notes, key)
    except (ValueError, RecursionError) as error:
        raise WorkError(f"Its JSON is not a table: {str(error).rstrip('.')}.", "Try read_code_file.") from None
    names = list(map(str, frame.columns))
    cells = {index: pd.Series(map(_to_cell, frame.iloc[:, index]), dtype=object) for index in range(len(names))}
    return Cells(pd.DataFrame(cells), Header(names, 0, []), notes, delimiter=",")


def _parse_json(text: str) -> Any:
    """Return the text's one value, or a list of its values if each line has one."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
    values = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            if line.strip():
                values.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number}: {error.msg}") from None
    return values


def _to_frame(value: Any, notes: list[str], wanted_key: str = "") -> pd.DataFrame:
    """Return the table in a list of rows, in an object around such a list, or in an object of columns."""
    if not value:
        raise ValueError("it has no rows")
    if _is_list_of(value, dict):
        return pd.DataFrame(map(_flatten, value), dtype=object)
    if _is_list_of(value, list):
        if all(isinstance(cell, str) for cell in value[0]):
            notes.append("The first row is read as the header.")
            return pd.DataFrame(value[1:], columns=value[0], dtype=object)
        return pd.DataFrame(value, dtype=object).rename(columns=lambda _: "")
    if not isinstance(value, dict):
        raise ValueError("its rows are neither all objects nor all lists")
    if _is_list_of(value.get("columns"), str) and _is_list_of(value.get("data"), list):
        return pd.DataFrame(value["data"], columns=value["columns"], dtype=object)
    lists = [key for key, item in value.items() if _is_list_of(item, dict) or _is_list_of(item, list)]
    if wanted_key in lists:
        return _to_frame(value[wanted_key], notes)
    if len(lists) > 1:
        raise WorkError("It has several lists of rows.", f"Set `sheet` to one of: {', '.join(lists[:10])}.")
    if lists:
        notes.append(f"The rows are those under '{lists[0]}'.")
        return _to_frame(value[lists[0]], notes)
    items = list(value.values())
    if _is_list_of(items, list) or (_is_list_of(items, dict) and all(map(str.isdigit, items[0]))):
        return pd.DataFrame(value, dtype=object)
    if _is_list_of(items, dict):
        return _to_frame([{"": key} | row for key, row in value.items()], notes)
    return _to_frame([value], notes)


def _is_list_of(value: Any, item_type: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, item_type) for item in value)


def _flatten(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested objects. `pandas.json_normalize` would round a long integer in a column that has a gap."""
    cells: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            cells |= _flatten(value, f"{prefix}{key}.")
        else:
            cells[prefix + key] = value
    return cells


def _to_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int) and abs(value) >= 2**63:
        return str(value)
    return "" if pd.isna(value) else value


def read_parquet(file: Path) -> Cells:
    """Return a Parquet file's rows, in the types that the file gives them."""
    import pyarrow as pa
    from pyarrow import parquet

    try:
        source = parquet.ParquetFile(file)
        sizes = [source.metadata.row_group(index).total_byte_size for index in range(source.num_row_groups)]
        if sum(sizes) > MAX_UNPACKED_BYTES:
            raise WorkError(f"It unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB.", "Split it.", "tool_error")
        table = source.read().flatten()
    except (pa.ArrowException, OSError) as error:
        raise WorkError(f"It is a damaged Parquet file ({error}).") from None
    notes = []
    columns = {}
    for index, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        values = column.to_pandas(date_as_object=False)
        if pa.types.is_decimal(column.type):
            values = values.astype(float)
        elif pa.types.is_boolean(column.type):
            values = values.astype("boolean")
        elif pa.types.is_integer(column.type) and column.null_count and values.abs().max() >= 2**53:
            notes.append(f"'{name}' is read as text, since a column with gaps would round its long numbers.")
            values = column.cast(pa.string()).to_pandas()
        elif values.dtype.kind == "u":
            values = values.astype("int64" if values.max() < 2**63 else "str")
        elif isinstance(values.dtype, pd.DatetimeTZDtype):
            notes.append(f"'{name}' has the times of the zone {values.dt.tz}.")
            values = values.dt.tz_localize(None)
        elif values.dtype.kind not in "ifM":
            values = values.astype("str")
        columns[index] = values
    return Cells(pd.DataFrame(columns), Header(table.column_names, 0, []), notes, is_typed=True)
