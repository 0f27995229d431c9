"""This module works out the calendar periods of a budget, in UTC. A week begins on Monday."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, TypeAlias

Period: TypeAlias = Literal["day", "week", "month"]
MAX_PERIOD = timedelta(days=31)


def get_today() -> date:
    return datetime.now(UTC).date()


def find_first_day(period: Period, today: date) -> date:
    """Return the first day of the period that holds `today`."""
    if period == "month":
        return today.replace(day=1)
    if period == "week":
        return today - timedelta(days=today.weekday())
    return today


def find_renewal(period: Period, today: date) -> float:
    """Return the Unix time at which the period that holds `today` ends."""
    longest_length = {"day": timedelta(days=1), "week": timedelta(weeks=1), "month": MAX_PERIOD}[period]
    next_first_day = find_first_day(period, find_first_day(period, today) + longest_length)
    return datetime.combine(next_first_day, time.min, UTC).timestamp()


def format_time(unix_time: float) -> str:
    """Return a time as messages give it, such as `2027-01-31 00:00 UTC`."""
    return datetime.fromtimestamp(unix_time, UTC).strftime("%Y-%m-%d %H:%M UTC")
