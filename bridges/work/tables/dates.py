"""This module parses dates as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d\d){1,2}"
_TIME = r"(?:,? +|T)\d\d?:\d\d[\d:.]* ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
# In a date such as 01/02/2024, either the day or the month may come first.
_NUMERIC_DATE = re.compile(rf"(\d\d?)[./-] ?(\d\d?)[./-] ?({_YEAR})((?:{_TIME})?)", re.IGNORECASE)
# A date that begins with its year, or that names its month, has one reading. It may follow the name of a weekday.
_UNAMBIGUOUS_DATE = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:\d{{4}}[./-]\d\d?[./-]\d\d?|{_DAY}[ /-]?{_MONTH},?[ /-]?{_YEAR}"
    rf"|{_MONTH} {_DAY},? {_YEAR})(?:{_TIME})?",
    re.IGNORECASE,
)
_DOTTED = re.compile(r"\d+\.\d\d?\.\d\d?")
_PADDED_DOTTED_DATE = re.compile(r"\d\d(\d\d)?\.(0\d|1[012])\.\d\d")
_FULL_YEAR = re.compile(r"^[^:]*?\d{4}")  # Four digits after a colon belong to the time.
_OFFSET = re.compile(r":\d\d[\d.]* ?[-+](?!00:?00)\d\d:?\d\d$")
_SAMPLE_TEXTS = 200
# As in POSIX, the years 69 to 99 are in the twentieth century.
_LAST_YEAR_OF_2000S = 68


def read_dates(texts: Sequence[str]) -> dict[bool, pd.DatetimeIndex]:
    """Return the texts as dates, under each value of `day_first` with which they can all be read."""
    if not all(_NUMERIC_DATE.fullmatch(text) or _UNAMBIGUOUS_DATE.fullmatch(text) for text in texts[:_SAMPLE_TEXTS]):
        return {}
    with suppress(ValueError):
        return dict.fromkeys((True, False), _parse(texts, "ISO8601"))
    readings = {}
    for day_first in (True, False):
        with suppress(ValueError):
            readings[day_first] = _parse_in_order(texts, day_first)
    return readings


def could_be_versions(texts: Sequence[str]) -> bool:
    """Return whether texts such as 1.2.10 lack the marks of a date: leading zeros, or a year of four digits last."""
    sample = texts[:_SAMPLE_TEXTS]
    if not sample or not all(map(_DOTTED.fullmatch, sample)):
        return False
    return not all(map(_PADDED_DOTTED_DATE.fullmatch, sample))


def describe_guesses(name: str, texts: Sequence[str], dates: pd.DatetimeIndex) -> list[str]:
    """Return a note if a century was supplied, and one if times were moved to UTC."""
    notes = []
    short_years = [index for index, text in enumerate(texts) if not _FULL_YEAR.search(text)]
    if short_years:
        latest = short_years[int(dates[short_years].argmax())]
        reading = f"'{texts[latest]}' is read as in {dates[latest].year}"
        notes.append(f"'{name}' does not give the century, and {reading}. `as_written` keeps the text.")
    shifted = next((text for text in texts if _OFFSET.search(text)), None)
    if shifted:
        reading = f"'{shifted}' is {dates[texts.index(shifted)]}"
        notes.append(f"'{name}' is converted to UTC, so {reading}. `as_written` keeps the text.")
    return notes


def _parse_in_order(texts: Sequence[str], day_first: bool) -> pd.DatetimeIndex:
    """Parse the texts with the day or the month first, and raise `ValueError` if one does not fit."""
    unambiguous = [_make_unambiguous(text, day_first) for text in texts]
    with suppress(ValueError):
        return _parse(unambiguous, "ISO8601")  # pandas reads this format far faster than mixed ones.
    return _parse(unambiguous, "mixed")


def _make_unambiguous(text: str, day_first: bool) -> str:
    """Rewrite a numeric date with its year first, and raise `ValueError` for a text that is no date."""
    numeric = _NUMERIC_DATE.fullmatch(text)
    if not numeric:
        if not _UNAMBIGUOUS_DATE.fullmatch(text):
            raise ValueError(text)
        return text
    month, day, year, time = numeric.groups()
    if day_first:
        day, month = month, day
    if int(month) > 12:
        raise ValueError(text)
    if len(year) == 2:
        century = 19 if int(year) > _LAST_YEAR_OF_2000S else 20
        year = f"{century}{year}"
    return f"{year}-{month:0>2}-{day:0>2}{time.lstrip(',')}"


def _parse(texts: Sequence[str], date_format: str) -> pd.DatetimeIndex:
    """Parse the texts with pandas. A time with an offset becomes UTC."""
    dates = pd.to_datetime(pd.Index(list(texts), dtype=object), format=date_format, utc=True)
    return pd.DatetimeIndex(dates).tz_localize(None)
