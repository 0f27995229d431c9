"""This tool does arithmetic on dates, which models get wrong."""

import re
from datetime import date as Date
from datetime import datetime, timedelta
from typing import Annotated

from dateutil import parser
from dateutil.relativedelta import relativedelta
from pydantic import Field

from adapters.request import Json
from agent.tools import Failure, ToolError, tool

_DAYS_FROM_TODAY = {"today": 0, "now": 0, "tomorrow": 1, "yesterday": -1}


@tool(
    risk="low",
    keywords="after before ago weekday today tomorrow until between calendar",
    rare=("days", "weeks", "months", "years"),
)
def do_date_math(
    date: Annotated[str, Field(max_length=100, description="Such as 2024-06-04, or today.")] = "today",
    days: Annotated[int, Field(description="Days to add. Negative goes back.")] = 0,
    weeks: int = 0,
    months: int = 0,
    years: int = 0,
    until: Annotated[str, Field(max_length=100, description="Another date, to count the days to.")] = "",
) -> Json:
    """Find the date that is some days, weeks, months or years from a date, or the days between two dates."""
    try:
        new_date = _parse_date(date) + relativedelta(years=years, months=months, weeks=weeks, days=days)
    except (OverflowError, ValueError):
        raise ToolError(Failure.TOOL_ERROR, "The result is outside the years 1 to 9999.") from None
    result: Json = {"date": new_date.isoformat(), "weekday": new_date.strftime("%A")}
    if until:
        result["days_until"] = (_parse_date(until) - new_date).days
    return result


def _parse_date(text: str) -> Date:
    """Return the date that the text names. Raise `ToolError` if it names none, or could mean more than one."""
    word = text.strip().lower()
    if word in _DAYS_FROM_TODAY:
        return Date.today() + timedelta(days=_DAYS_FROM_TODAY[word])
    try:
        readings = _list_readings(text)
    except (ValueError, OverflowError):
        raise ToolError(Failure.PARSE_ERROR, f"'{text}' is not a date.", "Write it as YYYY-MM-DD.") from None
    if len(readings) > 1:
        message = f"'{text}' could be {readings[0]} or {readings[1]}."
        raise ToolError(Failure.PARSE_ERROR, message, "Write it as YYYY-MM-DD.")
    return readings[0]


def _list_readings(text: str) -> list[Date]:
    """Return every date that the text could mean, the earliest first."""
    starts_with_year = re.match(r"\d{4}", text.strip())
    day_first_options = [False] if starts_with_year else [False, True]
    # The parser fills a missing day or month from a default. With two defaults, such a gap gives two readings.
    this_year = Date.today().year
    defaults = [datetime(this_year, 1, 1), datetime(this_year, 3, 3)]
    readings = set()
    for default in defaults:
        for day_first in day_first_options:
            readings.add(parser.parse(text, default=default, dayfirst=day_first).date())
    return sorted(readings)
