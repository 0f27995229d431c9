"""This module finds the rows that meet a condition such as `age >= 18`. A condition is parsed, and never run."""

import operator
import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

import pandas as pd

from bridges.work import WorkError
from bridges.work.tables.derived import add_derived_columns
from bridges.work.tables.loader import Table

MAX_SUGGESTED_VALUES = 10
MAX_COMPARED_VALUES = 10_000
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATOR = re.compile(r"==|!=|<=|>=|[=<>]| contains | is one of | is missing$| is not missing$")
_PERIOD = re.compile(r"[12]\d{3}(-Q[1-4]|-(0[1-9]|1[0-2])(-\d\d)?)?")
"""This matches a year, a quarter, a month or a day."""
_QUOTATION_MARKS = "\"'`"


def find_matching_rows(table: Table, condition: str, notes: list[str]) -> "pd.Series[bool]":
    """Return for each row whether it meets the condition. A missing value meets only `is missing`."""
    name, comparison, wanted = _parse(table, condition)
    add_derived_columns(table, [name])
    values = table.frame[table.find_unambiguous_column(name)]
    if comparison == "is missing":
        return values.isna()
    if comparison == "is not missing":
        return values.notna()
    if comparison == "contains":
        return values.notna() & values.astype(str).str.contains(wanted, case=False, regex=False)
    if comparison == "is one of":
        choices = [find_matching_rows(table, f"{name} = {choice}", notes) for choice in wanted.split(" | ")]
        return pd.concat(choices, axis=1).any(axis=1)
    value = _convert_like(values, wanted)
    if isinstance(value, pd.Period):  # A period stands for all of its times.
        values = values.dt.tz_localize(None).dt.to_period(value.freq)
    if isinstance(value, str):
        value = _match_spelling(values, value, comparison, notes)
    return values.notna() & pd.Series(_COMPARISONS[comparison](values, value))


def _parse(table: Table, condition: str) -> tuple[str, str, str]:
    """Return the condition's column, operator and value. A column's name may itself hold an operator."""
    condition = condition.strip()
    readings = []
    for match in _OPERATOR.finditer(condition):
        name = condition[: match.start()].strip().strip(_QUOTATION_MARKS)
        value = condition[match.end() :].strip().strip(_QUOTATION_MARKS)
        readings.append((name, match[0].strip(), value))
    if not readings:
        fix = "Write a column, then =, !=, <, <=, >, >= or contains, then a value. Or write: COLUMN is missing."
        fix += " For several values, write: COLUMN is one of A | B."
        raise WorkError(f"'{condition}' is not a condition.", fix)
    return next((reading for reading in readings if reading[0] in table.frame), readings[0])


def _convert_like(values: "pd.Series[Any]", text: str) -> Any:
    """Return the text as a value of the column's type."""
    kind = values.dtype.kind
    try:
        if kind in "iuf":
            return float(text)
        if kind == "M" and _PERIOD.fullmatch(text):
            return pd.Period(text)
        if kind == "M":
            return pd.to_datetime(text, format="ISO8601").tz_localize(values.dt.tz)
        if kind == "b":
            return {"true": True, "false": False}[text.lower()]
    except (ValueError, TypeError, KeyError):
        wanted = {"M": "a date such as 2024-12-31", "b": "true or false"}.get(kind, "a number")
        fix = f"Compare it with {wanted}, and give each condition by itself."
        raise WorkError(f"The column '{values.name}' cannot be compared with '{text}'.", fix) from None
    return text


def _match_spelling(values: "pd.Series[Any]", text: str, comparison: str, notes: list[str]) -> str:
    """Return the column's own spelling of a text that is tested for equality, and note if it has none."""
    if _COMPARISONS[comparison] not in (operator.eq, operator.ne):
        fix = "Use =, != or contains."
        raise WorkError(f"The column '{values.name}' holds text, so it cannot be compared with {comparison}.", fix)
    distinct = [str(value) for value in values.dropna().unique()[:MAX_COMPARED_VALUES]]
    spellings = [value for value in distinct if value.strip().casefold() == text.casefold()]
    if len(spellings) > 1:
        notes.append(f"The column '{values.name}' spells this in several ways, which count apart: {spellings}.")
    if (values == text).any():
        return text
    if spellings:
        notes.append(f"'{text}' is taken for '{spellings[0]}'.")
        return spellings[0]
    similar = get_close_matches(text, distinct, MAX_SUGGESTED_VALUES) or distinct[:MAX_SUGGESTED_VALUES]
    notes.append(f"The column '{values.name}' has no value '{text}'. It has such values as {similar}.")
    return text
