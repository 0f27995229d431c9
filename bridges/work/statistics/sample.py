"""This module loads the rows that a statistic is computed from, and writes its result."""

import json
import math
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pandas as pd

from bridges.work import Json, WorkError
from bridges.work.statistics import MAX_GROUPS
from bridges.work.statistics.conditions import find_matching_rows
from bridges.work.tables.derived import add_derived_columns
from bridges.work.tables.loader import Table, load_table
from bridges.work.tables.views import cell_to_json

MAX_SUGGESTED_COLUMNS = 20
_P_VALUE_DIGITS = 4


@dataclass
class Sample:
    """This class holds the rows of a table that meet a call's conditions, with their numbers in the whole table."""

    table: Table
    rows: pd.DataFrame
    decimals: int | None
    notes: list[str]

    def column(self, name: str) -> "pd.Series[Any]":
        """Return a column of any type, with its missing values."""
        return self.rows[self.table.find_unambiguous_column(name)]

    def numbers(self, name: str) -> "pd.Series[float]":
        """Return a column of numbers without its missing values, or raise `WorkError` if it holds anything else."""
        values = self.column(name)
        if not is_numeric(values):
            names = ", ".join(self.numeric_names[:MAX_SUGGESTED_COLUMNS]) or "none"
            raise WorkError(f"The column '{values.name}' does not hold numbers.", f"Those that do are: {names}.")
        return values.dropna().astype(float)

    @property
    def numeric_names(self) -> list[str]:
        """Return the names of the columns that hold numbers."""
        return [name for name in self.rows.columns if is_numeric(self.rows[name])]

    def split_by(self, name: str) -> "dict[str, Sample]":
        """Return a sample for each value of a column. Rows that have no value there are left out."""
        keys = self.column(name)
        if keys.nunique() > MAX_GROUPS:
            message = f"The column '{keys.name}' has {keys.nunique():,} values, and at most {MAX_GROUPS} can be groups."
            raise WorkError(message, "Use rank_rows for the highest or lowest groups.")
        # A model does not know what a bare 0 or 1 stands for.
        prefix = f"{keys.name} = " if is_numeric(keys) else ""
        groups = {f"{prefix}{cell_to_json(key)}": rows for key, rows in self.rows.groupby(keys)}
        return {label: Sample(self.table, rows, self.decimals, self.notes) for label, rows in groups.items()}

    def figure(self, value: Any) -> Any:
        """Return a value as JSON. A number is rounded to the call's decimals, if it gave any."""
        if self.decimals is not None and isinstance(value, float):
            value = round(float(value), self.decimals)
        return cell_to_json(value)

    def p_value(self, value: float) -> float | None:
        """Return a p-value to four significant digits. Rounding to the call's decimals could hide its size."""
        return None if math.isnan(value) else float(f"{value:.{_P_VALUE_DIGITS}g}")


def compute(function: str, source: Json, where: list[str], decimals: int | None, **arguments: Any) -> Json:
    """Call a function of this package, written `module:function`, on the rows that meet all the conditions."""
    table = load_table(**source)
    notes: list[str] = []
    add_derived_columns(table, [*arguments.get("columns", []), *arguments.get("show", [])])
    add_derived_columns(table, [arguments.get("column", ""), arguments.get("group_by", "")])
    matches = [find_matching_rows(table, condition, notes) for condition in where]
    rows = table.frame
    for is_match in matches:
        rows = rows[is_match[rows.index]]
    module_name, function_name = function.split(":")
    calculate = getattr(import_module(f"{__package__}.{module_name}"), function_name)
    try:
        result: Json = calculate(Sample(table, rows, decimals, notes), **arguments)
    except WorkError as error:
        raise WorkError(" ".join([str(error), *notes]), error.fix, error.failure) from None
    if where:
        result = {"where": where} | result
    if notes:
        result["notes"] = notes
    return result | _select_notes(table, json.dumps([where, arguments, result], ensure_ascii=False))


def _select_notes(table: Table, call_and_result: str) -> Json:
    """Return the loader's notes, without those about a column that has no part in the call or in its result."""
    mentioned = call_and_result.casefold()
    unused = tuple(f"'{name}' " for name in table.frame.columns if name.casefold() not in mentioned)
    notes = {kind: [text for text in texts if not text.startswith(unused)] for kind, texts in table.notes.items()}
    return {kind: texts for kind, texts in notes.items() if texts}


def is_numeric(values: "pd.Series[Any]") -> bool:
    """Return whether a column holds numbers. True and false count as 1 and 0."""
    return values.dtype.kind in "iufb"


def require_values(count: int, minimum: int, purpose: str) -> None:
    """Raise `WorkError` if there are too few values for the purpose."""
    if count < minimum:
        message = f"{purpose} needs {minimum} or more rows with values, and has {count}."
        raise WorkError(message, "Check the columns and the conditions.", "tool_error")
