"""This module gives a column of raw cells its type: numbers, dates, booleans or text."""

import datetime
from collections.abc import Mapping
from typing import Any, TypeVar
from unicodedata import is_normalized, normalize

import numpy as np
import pandas as pd

from bridges.work.tables.dates import read_dates
from bridges.work.tables.numbers import MISSING, read_numbers

Convention = TypeVar("Convention")
_BOOLEANS = {"true": True, "false": False}
# A column of text keeps "none" and "-", which would be missing values among numbers.
_MISSING_IN_TEXT = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"}
_MAX_MISSING_CHARACTERS = max(map(len, MISSING))


class Column:
    """A column is parsed under every convention at first. `convert` then chooses one, by what the table shows.

    It works on the distinct cells, which are usually few.
    """

    def __init__(self, name: str, cells: "pd.Series[Any]") -> None:
        self.name = name
        self.counts: pd.Series[int] | None = None
        """This holds how often each value of a text column occurs, if `convert` has learnt that on its way."""
        self._codes, distinct = pd.factorize(cells)
        self._cells = distinct.tolist()
        # A spreadsheet's cells may already be numbers, dates or booleans.
        self._native_types = set(map(type, self._cells)) - {str}
        self._was_clean = not self._native_types and _are_clean(self._cells)
        if not self._was_clean:
            self._cells = [_clean(cell) if isinstance(cell, str) else cell for cell in self._cells]
        texts = [cell for cell in self._cells if isinstance(cell, str)] if self._native_types else self._cells
        # Testing the length here saves a call for each of a million long texts.
        self._texts = [text for text in texts if len(text) > _MAX_MISSING_CHARACTERS or not _is_missing(text)]
        self.numbers: dict[str, list[int | float]] = {}
        """This holds the texts as numbers, under each decimal mark with which they can all be read."""
        self.dates: dict[bool, pd.DatetimeIndex] = {}
        """This holds the texts as dates, under each value of `day_first` with which they can all be read."""
        self._units: set[str] = set()
        is_empty = not (self._texts or self._native_types)
        if not is_empty and self._native_types <= {int, float}:
            self.numbers, self._units = read_numbers(self._texts)
        if not is_empty and not self.numbers and self._native_types <= {datetime.date, datetime.datetime}:
            self.dates = read_dates(self._texts)

    def convert(
        self, decimal: str, day_first: bool | None, assumptions: list[str], ambiguities: list[str]
    ) -> "pd.Series[Any]":
        """Return the column in its type. One that could be read in two ways stays text, and adds an ambiguity."""
        if self.numbers and len(self._units) > 1:
            assumptions.append(f"'{self.name}' is left as text, since it mixes {' and '.join(sorted(self._units))}.")
            return self._to_text()
        numbers = _choose_reading(self.numbers, decimal)
        if numbers is not None:
            assumptions += [f"'{self.name}' is read without its {unit}." for unit in self._units]
            return to_integers_if_whole(self._expand(self._replace_texts(numbers, np.nan), np.nan))
        dates = _choose_reading(self.dates, day_first)
        if dates is not None:
            if len(dates) != len(self._cells):
                dates = pd.DatetimeIndex(self._replace_texts(dates, pd.NaT))
            return self._expand(dates, pd.NaT)
        if self.numbers or self.dates:
            ambiguities.append(self._describe_ambiguity())
            return self._to_text()
        if self._holds_booleans():
            booleans = self._replace_texts([_BOOLEANS[text.lower()] for text in self._texts], None)
            return self._expand(pd.array(booleans, "boolean"), pd.NA)
        outlier = self._find_outlier()
        if outlier is not None:
            assumptions.append(f"'{self.name}' is left as text, since '{outlier[:50]}' is not like its other values.")
        return self._to_text()

    def _holds_booleans(self) -> bool:
        if self._cells == [""] or not self._native_types <= {bool}:
            return False
        return all(text.lower() in _BOOLEANS for text in self._texts)

    def _replace_texts(self, values: Any, missing_value: Any) -> list[Any]:
        """Return the distinct cells, with each text replaced by the next of `values`, or by `missing_value`."""
        parsed = iter(values)
        cells = []
        for cell in self._cells:
            if not isinstance(cell, str):
                cells.append(cell)
            elif _is_missing(cell):
                cells.append(missing_value)
            else:
                cells.append(next(parsed))
        return cells

    def _expand(self, distinct_values: Any, missing_value: Any) -> "pd.Series[Any]":
        """Return the whole column, given one value for each distinct cell."""
        values = pd.Series(distinct_values).array.take(self._codes, allow_fill=True, fill_value=missing_value)
        return pd.Series(values, copy=False)

    def _to_text(self) -> "pd.Series[Any]":
        """Return the column as text, and count its values if that is cheap."""
        missing = _MISSING_IN_TEXT
        if "NA" in self._cells and self._texts and all(len(text) == 2 and text.isupper() for text in self._texts):
            missing = missing - {"NA"}  # Among country codes, NA is Namibia.
        cells = self._cells
        if self._native_types:
            cells = [cell if isinstance(cell, str) else str(cell).removesuffix(".0") for cell in cells]
        values = pd.Series([None if cell in missing else cell for cell in cells], dtype="str")
        if self._was_clean:  # Cleaning can make two distinct cells equal, and their counts would then be wrong.
            counts = np.bincount(self._codes[self._codes >= 0], minlength=len(cells))
            self.counts = pd.Series(counts, pd.Index(values))[values.notna().to_numpy()]
        return self._expand(values, np.nan)

    def _describe_ambiguity(self) -> str:
        """Return a note that shows the first text on which the two readings differ."""
        readings: Mapping[Any, Any] = self.numbers or self.dates
        comparisons = zip(self._texts, *readings.values(), strict=True)
        text, first, second = next((text, first, second) for text, first, second in comparisons if first != second)
        option = "`decimal`"
        if self.dates:
            first = f"{first.day} {first:%B}"
            second = f"{second.day} {second:%B}"
            option = "`day_first`"
        choice = f"'{text}' could be {first} or {second}"
        return f"'{self.name}' is left as text, since {choice}. Set {option} to settle it."

    def _find_outlier(self) -> str | None:
        """Return the first text that keeps a column of mostly numbers or dates from being read as such."""
        if not self._texts:
            return None
        sample = self._texts[:20]
        if not self._native_types and len(list(filter(_is_number_or_date, sample))) <= len(sample) / 2:
            return None
        for text in self._texts[:100_000]:
            if not _is_number_or_date(text):
                return text
        # Each text can be read by itself, so the column mixes conventions. Any of its texts can stand for that.
        return str(self._texts[:200][-1])


def to_integers_if_whole(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Convert floats that are all whole to integers, since a spreadsheet holds every number as a float."""
    is_whole = values.dtype.kind == "f" and bool((values % 1 == 0).all()) and values.abs().max() < 2**53
    return values.astype("int64") if is_whole else values


def _are_clean(texts: list[str]) -> bool:
    """Return whether `_clean` would change no text. For a million texts this is many times faster than trying it."""
    joined = "\0".join(texts)
    has_marks = any(mark in joined for mark in ('="', "\r", "\ufeff", "\u200b"))
    return not has_marks and is_normalized("NFC", joined) and list(map(str.strip, texts)) == texts


def _clean(text: str) -> str:
    """Normalise a cell's line ends and accents, and strip white space and invisible marks from its ends."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.strip() if text.isascii() else normalize("NFC", text).strip().strip("\ufeff\u200b")
    if text.startswith('="') and text.endswith('"'):  # Excel keeps leading zeros by writing ="007".
        return text[2:-1]
    return text


def _is_missing(text: str) -> bool:
    return len(text) <= _MAX_MISSING_CHARACTERS and text.lower() in MISSING


def _is_number_or_date(text: str) -> bool:
    readings, _ = read_numbers([text])
    return bool(readings or read_dates([text]))


def _choose_reading(readings: Mapping[Convention, Any], convention: Convention | None) -> Any:
    """Return the only reading, or else the one under the table's convention. Return None if that leaves none."""
    values = list(readings.values())
    if not values:
        return None
    if len(values) == 1 or values[0] is values[1] or np.array_equal(*values):
        return values[0]
    return None if convention is None else readings.get(convention)
