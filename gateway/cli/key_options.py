"""This module defines the options of `hobgate keys create` and `update`, and reads them into the fields of a key."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, get_args

import typer

from adapters.errors import invalid_input
from gateway.accounts.keys.changes import MAX_REQUESTS_PER_MINUTE, MAX_TOKENS_PER_MINUTE, check_name
from gateway.accounts.keys.key import KeyScope
from gateway.accounts.keys.periods import Period
from gateway.cli.options import split_names

NO_LIMIT = "none"
_EXPIRY_YEARS = range(1971, 9999)
"""Every platform can turn a time in these years into a Unix time and back."""

RemoteOption = Annotated[
    bool | None, typer.Option("--remote/--no-remote", help="Let it use the remote models that the gate allows.")
]
ScopeOption = Annotated[list[str] | None, typer.Option(help="chat, agent or admin. Repeat it, or use commas.")]
RateLimitOption = Annotated[str | None, typer.Option(metavar="N", help="Requests a minute, or none.")]
TokenLimitOption = Annotated[str | None, typer.Option(metavar="N", help="Tokens a minute, or none.")]
BudgetOption = Annotated[str | None, typer.Option(metavar="DOLLARS", help="What it may spend in a period, or none.")]
PeriodOption = Annotated[
    str | None,
    typer.Option("--period", metavar="PERIOD", help="day, week or month, in UTC. With none, the budget never renews."),
]
ExpiresOption = Annotated[
    str | None, typer.Option(metavar="DATE", help="Its last day in UTC, such as 2027-06-30, or a time, or none.")
]


def read_rights(
    name: str | None, models: list[str] | None, remote: bool | None, scope: list[str] | None
) -> dict[str, Any]:
    """Return the fields of `Key` for those of these options that were given."""
    fields: dict[str, Any] = {}
    if name is not None:
        check_name(name)
        fields["name"] = name
    if models:
        fields["models"] = tuple(split_names(models))
    if remote is not None:
        fields["remote"] = remote
    scopes = tuple(dict.fromkeys(split_names(scope)))
    if not set(scopes) <= set(get_args(KeyScope)):
        raise invalid_input("A scope is chat, agent or admin.")
    if scopes:
        fields["scopes"] = scopes
    return fields


def read_limits(
    rate_limit: str | None, token_limit: str | None, budget: str | None, period: str | None, expires: str | None
) -> dict[str, Any]:
    """Return the fields of `Key` for those of these options that were given. The word `none` gives None."""
    options: dict[str, tuple[str | None, Callable[[str], object]]] = {
        "requests_per_minute": (rate_limit, lambda text: _read_count(text, "--rate-limit", MAX_REQUESTS_PER_MINUTE)),
        "tokens_per_minute": (token_limit, lambda text: _read_count(text, "--token-limit", MAX_TOKENS_PER_MINUTE)),
        "budget": (budget, _read_budget),
        "period": (period, _read_period),
        "expires_at": (expires, _read_expiry),
    }
    fields = {}
    for field, (text, read) in options.items():
        if text is not None:
            fields[field] = None if text.lower() == NO_LIMIT else read(text)
    return fields


def _read_count(text: str, option: str, maximum: int) -> int:
    with suppress(ValueError):
        if 1 <= int(text) <= maximum:
            return int(text)
    raise typer.BadParameter(f"Give a whole number from 1 to {maximum}, or {NO_LIMIT}.", param_hint=option)


def _read_budget(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise typer.BadParameter(f"A budget is a number of US dollars from 0 up, or {NO_LIMIT}.", param_hint="--budget")


def _read_period(text: str) -> str:
    if text not in get_args(Period):
        raise typer.BadParameter(f"A period is day, week, month or {NO_LIMIT}.", param_hint="--period")
    return text


def _read_expiry(text: str) -> float:
    """Return the Unix time of the end of a day, or of a time, which is in UTC unless it names its zone."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        if moment.year in _EXPIRY_YEARS:
            with suppress(ValueError):
                moment = datetime.combine(date.fromisoformat(text) + timedelta(days=1), time.min)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    message = f"Give a date such as 2027-06-30, a time such as 2027-06-30T18:00+02:00, or {NO_LIMIT}."
    raise typer.BadParameter(message, param_hint="--expires")
