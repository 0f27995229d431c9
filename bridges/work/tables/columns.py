"""Gives each column its type. What one column shows of the table's habits settles the others."""

import datetime
from collections.abc import Mapping
from typing import Any, TypeVar
from unicodedata import is_normalized, normalize

import numpy as np
import pandas as pd

from bridges.work.tables.dates import read_dates
from bridges.work.tables.numbers import MISSING, read_numbers

K = TypeVar("K")
_TRUTH = {"true": True, "false": False}
_NEVER_TEXT = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"}
_LONGEST_GAP = max(map(len, MISSING))
_LOOKED_AT = 200


class Column:
    """Works on the distinct cells, which are usually few."""

    def __init__(self, name: str, cells: "pd.Series[Any]") -> None:
        self.name = name
        self.counts: pd.Series[int] | None = None
        """How often each value of a text column comes, if `typed` has learnt that on its way."""
        self._codes, distinct = pd.factorize(cells)
        self._cells = distinct.tolist()
        self._typed = set(map(type, self._cells)) - {str}
        self._is_tidy = not self._typed and _are_tidy(self._cells)
        if not self._is_tidy:
            self._cells = [_tidy(cell) if isinstance(cell, str) else cell for cell in self._cells]
        texts = [cell for cell in self._cells if isinstance(cell, str)] if self._typed else self._cells
        self._texts = [text for text in texts if len(text) > _LONGEST_GAP or not _is_gap(text)]
        is_empty = not (self._texts or self._typed)
        can_be_numbers = not is_empty and self._typed <= {int, float}
        self.numbers, self._units = read_numbers(self._texts) if can_be_numbers else ({}, set())
        can_be_dates = not (is_empty or self.numbers) and self._typed <= {datetime.date, datetime.datetime}
        self.dates = read_dates(self._texts) if can_be_dates else {}

    def typed(self, decimal: str, day_first: bool | None, notes: list[str], doubts: list[str]) -> "pd.Series[Any]":
        if self.numbers and len(self._units) > 1:
            notes.append(f"'{self.name}' is left as text, since it mixes {' and '.join(sorted(self._units))}.")
        elif (numbers := _chosen(self.numbers, decimal)) is not None:
            notes += [f"'{self.name}' is read without its {unit}." for unit in self._units]
            return to_integers_if_whole(self._expanded(self._with(numbers, np.nan), np.nan))
        elif (dates := _chosen(self.dates, day_first)) is not None:
            is_all = len(dates) == len(self._cells)
            return self._expanded(dates if is_all else pd.DatetimeIndex(self._with(dates, pd.NaT)), pd.NaT)
        elif self.numbers or self.dates:
            doubts.append(self._doubt())
        elif self._typed <= {bool} and all(text.lower() in _TRUTH for text in self._texts) and self._cells != [""]:
            truths = self._with([_TRUTH[text.lower()] for text in self._texts], None)
            return self._expanded(pd.array(truths, "boolean"), pd.NA)
        elif (odd := self._odd_one()) is not None:
            notes.append(f"'{self.name}' is left as text, since '{odd[:50]}' is not like its other values.")
        return self._as_text()

    def _with(self, values: Any, gap: Any) -> list[Any]:
        given = iter(values)
        return [cell if not isinstance(cell, str) else gap if _is_gap(cell) else next(given) for cell in self._cells]

    def _expanded(self, values: Any, gap: Any) -> "pd.Series[Any]":
        return pd.Series(pd.Series(values).array.take(self._codes, allow_fill=True, fill_value=gap), copy=False)

    def _as_text(self) -> "pd.Series[Any]":
        is_countries = "NA" in self._cells and all(len(text) == 2 and text.isupper() for text in self._texts)
        gaps = _NEVER_TEXT - {"NA"} if is_countries and self._texts else _NEVER_TEXT
        cells = self._cells
        if self._typed:
            cells = [cell if isinstance(cell, str) else str(cell).removesuffix(".0") for cell in cells]
        values = pd.Series([None if cell in gaps else cell for cell in cells], dtype="str")
        if self._is_tidy:
            counts = np.bincount(self._codes[self._codes >= 0], minlength=len(cells))
            self.counts = pd.Series(counts, pd.Index(values))[values.notna().to_numpy()]
        return self._expanded(values, np.nan)

    def _doubt(self) -> str:
        readings: Mapping[Any, Any] = self.numbers or self.dates
        first, second = readings.values()
        text, one, other = next(three for three in zip(self._texts, first, second, strict=True) if three[1] != three[2])
        if self.dates:
            one, other = (f"{day.day} {day:%B}" for day in (one, other))
        option = "`day_first`" if self.dates else "`decimal`"
        return f"'{self.name}' is left as text, since '{text}' could be {one} or {other}. Set {option} to settle it."

    def _odd_one(self) -> str | None:
        """The first text that keeps a column of figures from being read as such."""

        def is_figure(text: str) -> bool:
            return bool(read_numbers([text])[0] or read_dates([text]))

        some = self._texts[:_LOOKED_AT]
        if not some or (not self._typed and sum(map(is_figure, some[:20])) * 2 <= len(some[:20])):
            return None
        return next((text for text in self._texts[:100_000] if not is_figure(text)), some[-1])


def _are_tidy(texts: list[str]) -> bool:
    """Whether `_tidy` would change none. For a million texts this is many times faster than trying it."""
    joined = "\0".join(texts)
    has_marks = any(mark in joined for mark in ('="', "\r", "\ufeff", "\u200b"))
    return not has_marks and is_normalized("NFC", joined) and list(map(str.strip, texts)) == texts


def _tidy(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.strip() if text.isascii() else normalize("NFC", text).strip().strip("\ufeff\u200b")
    return text[2:-1] if text[:2] == '="' and text[-1] == '"' else text  # Excel's way to keep leading zeros.


def _is_gap(text: str) -> bool:
    return len(text) <= _LONGEST_GAP and text.lower() in MISSING


def _chosen(readings: Mapping[K, Any], habit: K | None) -> Any:
    """The one reading, or that of the table's habit. None if it is in doubt."""
    values = list(readings.values())
    if len(values) == 1 or (values and (values[0] is values[1] or np.array_equal(*values))):
        return values[0]
    return None if habit is None else readings.get(habit)


def to_integers_if_whole(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """A spreadsheet holds every number as a float."""
    is_whole = values.dtype.kind == "f" and bool((values % 1 == 0).all()) and values.abs().max() < 2**53
    return values.astype("int64") if is_whole else values
