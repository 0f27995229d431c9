"""This module gives a column of raw cells its type: numbers, dates, booleans or text."""

import datetime
import re
from collections.abc import Mapping
from typing import Any, TypeVar
from unicodedata import is_normalized, normalize

import numpy as np
import pandas as pd

from bridges.work.tables.dates import could_be_versions, describe_guesses, read_dates
from bridges.work.tables.numbers import MISSING, PLAIN_NUMBER, VERSION_NAME, look_like_versions, read_numbers
from bridges.work.tables.options import Options

Convention = TypeVar("Convention")
_BOOLEANS = {"true": True, "false": False}
# A column of text keeps "none" and "-", which would be missing values among numbers.
_MISSING_IN_TEXT = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"}
DATE_NAME = re.compile(r"(^|[\W_])(?i:date|datum|fecha|dob)($|[\W_](?!id))|[a-z]Date$|[a-z]datum$")
_CODE = re.compile(r"[A-Z\d]{2,5}")
_MAX_MISSING_CHARACTERS = max(map(len, MISSING))


class Column:
    """A column is parsed under every convention at first. `convert` then chooses one, by what the table shows.

    It works on the distinct cells, which are usually few.
    """

    def __init__(self, name: str, cells: "pd.Series[Any]", options: Options) -> None:
        self.name = name
        self._as_written = options.as_written
        self.counts: pd.Series[int] | None = None
        """This holds how often each value of a text column occurs, if `convert` has learnt that on its way."""
        self.missing_words: set[str] = set()
        """`convert` has read these words as missing values. The usual ones among numbers, such as NA, are left out."""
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
        self._is_version = False
        if options.as_written:
            self._read_as_written()
        elif self._texts or self._native_types:
            self._read(options)

    def _read(self, options: Options) -> None:
        """Parse the texts as numbers or as dates, unless they look like versions and no option says otherwise."""
        if self._native_types <= {int, float}:
            self.numbers, self._units = read_numbers(self._texts)
        if self.numbers and not options.decimal and look_like_versions(self.name, self._texts):
            self.numbers = {}
            self._is_version = True
        elif not self.numbers and self._native_types <= {datetime.date, datetime.datetime}:
            self.dates = read_dates(self._texts)
            if self.dates and options.day_first is None and not DATE_NAME.search(self.name):
                is_named = VERSION_NAME.search(self.name) and all(text.count(".") == 2 for text in self._texts)
                self._is_version = bool(is_named) or could_be_versions(self._texts)
            if self._is_version:
                self.dates = {}

    def _read_as_written(self) -> None:
        """Accept only plain numbers, and the numbers and dates that the file itself marks as such."""
        self._texts = [cell for cell in self._cells if isinstance(cell, str) and cell]
        is_plain = all(map(PLAIN_NUMBER.fullmatch, self._texts)) and not look_like_versions(self.name, self._texts)
        if is_plain and self._native_types <= {int, float} and (self._texts or self._native_types):
            self.numbers = {".": read_numbers(self._texts)[0].get(".", [])}
        elif self._native_types and not self._texts and self._native_types <= {datetime.date, datetime.datetime}:
            self.dates = read_dates([])

    def convert(
        self, decimal: str, day_first: bool | None, assumptions: list[str], ambiguities: list[str]
    ) -> "pd.Series[Any]":
        """Return the column in its type. One that could be read in two ways stays text, and adds an ambiguity."""
        if self._is_version:
            advice = "`decimal` or `day_first` makes them numbers or dates."
            assumptions.append(f"'{self.name}' is left as text, since its values look like versions. {advice}")
            return self._to_text()
        if self.numbers and len(self._units) > 1:
            assumptions.append(f"'{self.name}' is left as text, since it mixes {' and '.join(sorted(self._units))}.")
            return self._to_text()
        numbers = _choose_reading(self.numbers, decimal)
        if numbers is not None:
            assumptions += [f"'{self.name}' is read without its {unit}." for unit in self._units]
            self._find_missing_words(MISSING - _MISSING_IN_TEXT)
            return to_integers_if_whole(self._expand(self._replace_texts(numbers, np.nan), np.nan))
        dates = _choose_reading(self.dates, day_first)
        if dates is not None:
            assumptions += describe_guesses(self.name, self._texts, dates)
            if len(dates) != len(self._cells):
                dates = pd.DatetimeIndex(self._replace_texts(dates, pd.NaT))
            return self._expand(dates, pd.NaT)
        if self.numbers or self.dates:
            ambiguities.append(self._describe_ambiguity())
            return self._to_text()
        if self._holds_booleans():
            booleans = self._replace_texts([_BOOLEANS[text.lower()] for text in self._texts], None)
            return self._expand(pd.array(booleans, "boolean"), pd.NA)
        outlier = None if self._as_written else self._find_outlier()
        if outlier is not None and outlier.isdigit():
            assumptions.append(f"'{self.name}' is left as text, since '{outlier[:50]}' is a code and no number.")
        elif outlier is not None:
            assumptions.append(f"'{self.name}' is left as text, since '{outlier[:50]}' is not like its other values.")
        return self._to_text()

    def _find_missing_words(self, words: set[str]) -> None:
        """Record which of these words the column has, since they count as missing values."""
        if len(self._texts) < len(self._cells):
            self.missing_words = words.intersection(self._cells) - {""}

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
        missing = {""} if self._as_written else _MISSING_IN_TEXT
        if self._texts and all(map(_CODE.fullmatch, self._texts)):
            missing = missing - {"NA"}  # Among codes, NA is Namibia or North America.
        self._find_missing_words(missing)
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
        figures = [text for text in sample if text.isdigit() or _is_number_or_date(text)]
        if not self._native_types and len(figures) <= len(sample) / 2:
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
