"""Arithmetic on dates, which models get wrong."""

import re
from datetime import date as Date
from datetime import datetime, timedelta
from typing import Annotated

from dateutil import parser
from dateutil.relativedelta import relativedelta
from pydantic import Field

from adapters.request import Json
from agent.tools import Failure, ToolError, tool

_NEAR = {"today": 0, "now": 0, "tomorrow": 1, "yesterday": -1}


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
        result = _read(date) + relativedelta(years=years, months=months, weeks=weeks, days=days)
    except (OverflowError, ValueError):
        raise ToolError(Failure.TOOL_ERROR, "The result is outside the years 1 to 9999.") from None
    between = {"days_until": (_read(until) - result).days} if until else {}
    return {"date": result.isoformat(), "weekday": result.strftime("%A"), **between}


def _read(text: str) -> Date:
    if (word := text.strip().lower()) in _NEAR:
        return Date.today() + timedelta(_NEAR[word])
    orders = (False,) if re.match(r"\d{4}", word) else (False, True)
    try:
        # Under two defaults, a missing day or month shows as a difference.
        defaults = [datetime(Date.today().year, number, number) for number in (1, 3)]
        readings = {
            parser.parse(text, default=default, dayfirst=order).date() for default in defaults for order in orders
        }
    except (ValueError, OverflowError):
        raise ToolError(Failure.PARSE_ERROR, f"'{text}' is not a date.", "Write it as YYYY-MM-DD.") from None
    if len(readings) > 1:
        message = f"'{text}' could be {' or '.join(map(str, sorted(readings)[:2]))}."
        raise ToolError(Failure.PARSE_ERROR, message, "Write it as YYYY-MM-DD.")
    return readings.pop()
