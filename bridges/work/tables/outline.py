"""This module outlines a table for a small model, which cannot plan a look at it before it computes."""

import re
from typing import Any

import pandas as pd

from bridges.text.words import MONTH_PATTERN, STOP_WORDS
from bridges.work import Json
from bridges.work.tables.loader import load_table
from bridges.work.tables.views import MAX_COLUMNS, cell_to_json, name_type

MAX_SEARCHED_VALUES = 5000
MAX_MENTIONED_VALUES = 10
MIN_YEAR = 1500
MAX_YEAR = 2200
_NO_AND_YES = {("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y")}
_MONTHS = [name[:3] for name in MONTH_PATTERN.split("|")]
_PERIOD = re.compile(
    rf"\b(?:in|for|and|during) (?:({'|'.join(_MONTHS)}|q[1-4])[a-z]* (?:of )?)?(\d{{4}})\b"
    r"(?![-/]\d| (?:or|and) (?:later|earlier))",
    re.IGNORECASE,
)
_MONTH_ALONE = re.compile(rf"\b(?:in|for|during) ({MONTH_PATTERN})\b(?!,? \d| of \d| last| this)")
_PART_OF_YEAR = rf"(?:{MONTH_PATTERN}|{'|'.join(_MONTHS)}|q[1-4])"
_NOT_ONE_PERIOD = re.compile(
    rf"\b(?:{_PART_OF_YEAR}|\d{{4}}),? (?:or|and|to|through|until) (?:{_PART_OF_YEAR}|\d{{4}}|later|earlier)\b"
    rf"|\b(?:not|except) (?:in|for|during) {_PART_OF_YEAR}\b"
)
"""This matches several periods, as in "June or July", and the rest of time, as in "not in June"."""


def outline(source: Json, task: str) -> Json:
    """Return the number of rows, and each column's name, type, first value, and those values that the task names."""
    frame = load_table(**source).frame
    columns = []
    for name in frame.columns[:MAX_COLUMNS]:
        values = frame[name].dropna()
        type_name = name_type(frame[name])
        example = str(cell_to_json(values.iloc[0])) if len(values) else ""
        mentioned = []
        if type_name == "text":
            mentioned = _find_mentioned_values(values, task)
        elif type_name == "integer":
            mentioned = _find_mentioned_years(values, task)
        elif type_name == "date":
            mentioned = _find_mentioned_period(values, task)
        distinct = values.nunique()
        true_value = _find_true_value(values) if distinct == 2 else ""
        column = {"name": name, "type": type_name, "example": example, "true_value": true_value}
        columns.append(column | {"distinct": distinct, "mentioned": mentioned})
    return {"rows": len(frame), "columns": columns, "is_whole": frame.shape[1] <= MAX_COLUMNS}


def _find_true_value(values: "pd.Series[Any]") -> str:
    """Return the word for yes of a column with two values, or an empty text if they are not a yes and a no."""
    no, yes = sorted((str(cell_to_json(value)) for value in values.unique()), key=str.lower)
    return yes if (no.lower(), yes.lower()) in _NO_AND_YES else ""


def _find_mentioned_values(values: "pd.Series[Any]", task: str) -> list[str]:
    """Return the values that the task names, and that could therefore choose rows."""
    distinct = [str(value) for value in values.unique()[:MAX_SEARCHED_VALUES]]
    if len(distinct) < 2:
        return []
    # In a column "hotel_type", the value "Hotel" is more likely to be the task's own word for a row.
    candidates = [value for value in distinct if value.casefold() not in str(values.name).casefold()]
    lower_case_task = task.lower()
    candidates = [value for value in candidates if value.strip().lower() in lower_case_task]
    named = [value for value in candidates if _is_mentioned(value.strip(), task)][:MAX_MENTIONED_VALUES]
    return [value for value in named if _is_mentioned(value.strip(), _without_longer_values(task, value, named))]


def _without_longer_values(task: str, value: str, values: list[str]) -> str:
    """Return the task without the longer values that hold this one, since "North East" does not name "North"."""
    for other in values:
        if value.strip().lower() in other.lower() and len(other.strip()) > len(value.strip()):
            task = re.sub(re.escape(other.strip()), " ", task, flags=re.IGNORECASE)
    return task


def _find_mentioned_years(values: "pd.Series[Any]", task: str) -> list[str]:
    """Return the years that the task names after "in" or "for", if the column holds years."""
    if not values.between(MIN_YEAR, MAX_YEAR).all():
        return []
    years = dict.fromkeys(year for month, year in _PERIOD.findall(task) if not month)
    return [year for year in years if (values == int(year)).any()][:MAX_MENTIONED_VALUES]


def _find_mentioned_period(dates: "pd.Series[Any]", task: str) -> list[str]:
    """Return the one period that the task names, as 2024-03, 2024-Q1 or 2024, if the dates may hold it."""
    periods = set(_PERIOD.findall(task.lower()))
    for name in _MONTH_ALONE.findall(task.lower()):
        years = dates.dt.year[dates.dt.month == _MONTHS.index(name[:3]) + 1].unique()
        periods |= {(name[:3], str(year)) for year in years}
    if len(periods) != 1 or _NOT_ONE_PERIOD.search(task.lower()):
        return []
    month, year = periods.pop()
    if not (dates.dt.year == int(year)).any():
        return []
    if month in _MONTHS:
        return [f"{year}-{_MONTHS.index(month) + 1:02}"]
    return [f"{year}-{month.upper()}" if month else year]


def _is_mentioned(value: str, task: str) -> bool:
    """Return whether a word or a code such as S2 stands in the task as whole words, perhaps in the plural."""
    if sum(map(str.isalnum, value)) < 2 or not any(map(str.isalpha, value)):
        return False
    # A code such as IN must not match the word "in".
    is_code = value.isupper() or value.lower() in STOP_WORDS
    return bool(re.search(rf"(?<!\w){re.escape(value)}s?(?!\w)", task, 0 if is_code else re.IGNORECASE))
