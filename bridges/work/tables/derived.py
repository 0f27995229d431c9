"""This module adds the columns that a call names by a formula, such as `price * units` or `month of date`."""

import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from bridges.work import WorkError
from bridges.work.tables.loader import Table

_PERIODS: dict[str, Callable[["pd.Series[Any]"], "pd.Series[Any]"]] = {
    "year": lambda dates: dates.dt.strftime("%Y"),
    "quarter": lambda dates: dates.dt.tz_localize(None).dt.to_period("Q").dt.strftime("%Y-Q%q"),
    "month": lambda dates: dates.dt.strftime("%Y-%m"),
    "day": lambda dates: dates.dt.strftime("%Y-%m-%d"),
    "weekday": lambda dates: dates.dt.day_name(),
    "hour": lambda dates: dates.dt.hour,
}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAY_NUMBERS = {day: number for number, day in enumerate(_WEEKDAYS)}
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_OPERATOR = re.compile(r" ([-+*/]) ")


def add_derived_columns(table: Table, names: Iterable[str]) -> None:
    """Add a column for each name that is a formula of the table's columns. Any other name is left to its caller."""
    for name in names:
        if table.has_column(name):
            continue
        period, _, dates = name.partition(" of ")
        if period in _PERIODS and table.has_column(dates):
            table.frame[name] = _PERIODS[period](_read_column(table, dates, "M", "dates"))
            continue
        # A column's own name may hold an operator, so each one is tried.
        for match in _OPERATOR.finditer(name):
            left, right = name[: match.start()], name[match.end() :]
            if table.has_column(left) and table.has_column(right):
                table.frame[name] = _calculate(table, left, match[1], right)
                break


def sort_by_period(table: Table, name: str) -> pd.DataFrame:
    """Return the rows in the order of time if the column is a period, and otherwise as they are."""
    frame = table.frame
    period, _, dates = name.partition(" of ")
    if period not in _PERIODS or not table.has_column(dates) or frame[table.find_column(dates)].dtype.kind != "M":
        return frame
    name = table.find_column(name)
    if period == "weekday":
        return frame.sort_values(name, key=lambda days: days.map(_WEEKDAY_NUMBERS), kind="stable")
    return frame.sort_values(name, kind="stable")


def _calculate(table: Table, left: str, sign: str, right: str) -> "pd.Series[float]":
    """Return the result for each row. It is missing where an operand is, and after a division by zero."""
    operands = [_read_column(table, name, "iufb", "numbers").astype(float) for name in (left, right)]
    values: pd.Series[float] = _OPERATIONS[sign](*operands)
    is_undefined = (operands[1] == 0) & operands[0].notna()
    if sign == "/" and is_undefined.any():
        table.assumptions.append(f"{is_undefined.sum():,} row(s) divide by zero, and count as missing.")
        return values.mask(is_undefined)
    return values


def _read_column(table: Table, name: str, kinds: str, wanted: str) -> "pd.Series[Any]":
    """Return a column, or raise `WorkError` if its type is not one of NumPy's `kinds`."""
    values = table.frame[table.find_unambiguous_column(name)]
    if values.dtype.kind not in kinds:
        raise WorkError(f"The column '{values.name}' does not hold {wanted}.", "Use another column, or write code.")
    return values
