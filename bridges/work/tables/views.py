"""A table in a few lines: its first rows, or what its columns hold."""

import math
from typing import Any

import pandas as pd

from bridges.work import Json
from bridges.work.tables.loader import load_table

_MOST_COLUMNS = 200
_LONGEST_CELL = 200


def preview(source: Json, rows: int) -> Json:
    table = load_table(**source)
    shown = table.frame.iloc[:rows, :_MOST_COLUMNS]
    cells = [list(map(cell_to_json, row)) for row in shown.itertuples(index=False)]
    sheets = {"sheets": table.sheets} if table.sheets else {}
    return {"rows": len(table.frame), "columns": list(table.frame), "preview": cells, **sheets, **table.notes}


def profile(source: Json) -> Json:
    table = load_table(**source)
    columns = [
        _described(name, table.frame[name], table.counts.get(name)) for name in table.frame.columns[:_MOST_COLUMNS]
    ]
    if (more := table.frame.shape[1] - _MOST_COLUMNS) > 0:
        table.assumptions.append(f"{more} more columns are not shown.")
    return {"rows": len(table.frame), "columns": columns, "assumptions": [], **table.notes}


def type_of(values: "pd.Series[Any]") -> str:
    if values.dtype.kind == "f" and values.hasnans and not (values.dropna() % 1).any():
        return "integer"
    return {"i": "integer", "f": "number", "M": "date", "b": "boolean"}.get(values.dtype.kind, "text")


def cell_to_json(value: Any) -> Any:
    """A cell's JSON form."""
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        return (int(value) if value.is_integer() else float(f"{value:.12g}")) if math.isfinite(value) else str(value)
    return f"{value[:_LONGEST_CELL]}…" if isinstance(value, str) and len(value) > _LONGEST_CELL else value


def _described(name: str, values: "pd.Series[Any]", counts: "pd.Series[int] | None") -> Json:
    kind = type_of(values)
    column: Json = {"name": name, "type": kind, "missing": 0, "min": None, "max": None, "mean": None}
    if kind in ("text", "boolean"):
        counts = values.value_counts(sort=False) if counts is None else counts
        common = {str(cell_to_json(value)): int(count) for value, count in counts.nlargest(3).items() if count > 1}
        return column | {"missing": len(values) - int(counts.sum()), "distinct": len(counts), "most_common": common}
    column |= {
        "missing": int(values.isna().sum()),
        "min": cell_to_json(values.min()),
        "max": cell_to_json(values.max()),
    }
    return (
        column
        if kind == "date"
        else column | {"mean": cell_to_json(values.mean()), "sum": cell_to_json(values.astype(float).sum())}
    )
