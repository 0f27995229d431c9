"""Dates as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:\d\d){1,2}"
_TIME = r"(?:,? +|T)\d\d?:\d\d[\d:.]* ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_NUMERIC = re.compile(rf"(\d\d?)[./-] ?(\d\d?)[./-] ?({_YEAR})((?:{_TIME})?)", re.IGNORECASE)
_CLEAR = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:\d{{4}}[./-]\d\d?[./-]\d\d?|{_DAY}[ /-]?{_MONTH},?[ /-]?{_YEAR}"
    rf"|{_MONTH} {_DAY},? {_YEAR})(?:{_TIME})?",
    re.IGNORECASE,
)
_TRIED_FIRST = 200


def read_dates(texts: Sequence[str]) -> dict[bool, pd.DatetimeIndex]:
    """The texts under each order with which they can all be read. True is the day before the month."""
    if not all(_NUMERIC.fullmatch(text) or _CLEAR.fullmatch(text) for text in texts[:_TRIED_FIRST]):
        return {}
    with suppress(ValueError):
        return dict.fromkeys((True, False), _parsed(texts, "ISO8601"))
    readings = {}
    for day_first in (True, False):
        with suppress(ValueError):
            readings[day_first] = _in_order(texts, day_first)
    return readings


def _in_order(texts: Sequence[str], day_first: bool) -> pd.DatetimeIndex:
    ordered = []
    for text in texts:
        if found := _NUMERIC.fullmatch(text):
            day, month = (found[1], found[2]) if day_first else (found[2], found[1])
            year = found[3] if len(found[3]) == 4 else f"{19 if int(found[3]) > 68 else 20}{found[3]}"
            if int(month) > 12:
                raise ValueError(text)
            text = f"{year}-{month:0>2}-{day:0>2}{found[4].lstrip(',')}"
        elif not _CLEAR.fullmatch(text):
            raise ValueError(text)
        ordered.append(text)
    with suppress(ValueError):
        return _parsed(ordered, "ISO8601")
    return _parsed(ordered, "mixed")


def _parsed(texts: Sequence[str], form: str) -> pd.DatetimeIndex:
    """A time with an offset becomes UTC."""
    return pd.DatetimeIndex(pd.to_datetime(pd.Index(list(texts), dtype=object), format=form, utc=True)).tz_localize(
        None
    )
