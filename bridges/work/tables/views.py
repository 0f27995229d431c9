"""This module describes a table in a few lines: by its first rows, or by what its columns hold."""

import math
from typing import Any

import pandas as pd

from bridges.work import Json
from bridges.work.tables.loader import load_table

MAX_COLUMNS = 200
MAX_CELL_CHARACTERS = 200
_TYPE_NAMES = {"i": "integer", "f": "number", "M": "date", "b": "boolean"}


def preview(source: Json, rows: int) -> Json:
    """Return a table's size, its columns' names and its first rows."""
    table = load_table(**source)
    first_rows = table.frame.iloc[:rows, :MAX_COLUMNS]
    cells = [list(map(cell_to_json, row)) for row in first_rows.itertuples(index=False)]
    sheets = {"sheets": table.sheets} if table.sheets else {}
    return {"rows": len(table.frame), "columns": list(table.frame), "preview": cells, **sheets, **table.notes}


def profile(source: Json) -> Json:
    """Return the type and the statistics of each column."""
    table = load_table(**source)
    names = table.frame.columns[:MAX_COLUMNS]
    columns = [_profile_column(name, table.frame[name], table.counts.get(name)) for name in names]
    left_out = table.frame.shape[1] - len(names)
    if left_out:
        table.assumptions.append(f"{left_out} more columns are not shown.")
    return {"rows": len(table.frame), "columns": columns, "assumptions": [], **table.notes}


def cell_to_json(value: Any) -> Any:
    """Return a cell as a JSON value. A float is rounded to twelve digits, and a long text is cut."""
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if hasattr(value, "item"):  # This is one of NumPy's scalars.
        value = value.item()
    if isinstance(value, float):
        if not math.isfinite(value):
            return str(value)
        return int(value) if value.is_integer() else float(f"{value:.12g}")
    if isinstance(value, str) and len(value) > MAX_CELL_CHARACTERS:
        return f"{value[:MAX_CELL_CHARACTERS]}…"
    return value


def name_type(values: "pd.Series[Any]") -> str:
    # pandas holds integers as floats once one is missing.
    if values.dtype.kind == "f" and values.hasnans and not (values.dropna() % 1).any():
        return "integer"
    return _TYPE_NAMES.get(values.dtype.kind, "text")


def _profile_column(name: str, values: "pd.Series[Any]", counts: "pd.Series[int] | None") -> Json:
    """Return a column's statistics. `counts` is how often each value occurs, if the loader knows that already."""
    type_name = name_type(values)
    column: Json = {"name": name, "type": type_name, "missing": 0, "min": None, "max": None, "mean": None}
    if type_name in ("text", "boolean"):
        if counts is None:
            counts = values.value_counts(sort=False)
        common = {str(cell_to_json(value)): int(count) for value, count in counts.nlargest(3).items() if count > 1}
        return column | {"missing": len(values) - int(counts.sum()), "distinct": len(counts), "most_common": common}
    column["missing"] = int(values.isna().sum())
    column["min"] = cell_to_json(values.min())
    column["max"] = cell_to_json(values.max())
    if type_name != "date":
        column["mean"] = cell_to_json(values.mean())
        column["sum"] = cell_to_json(values.astype(float).sum())
    return column
