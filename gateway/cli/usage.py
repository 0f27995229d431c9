"""This module implements `hobgate usage`."""

import time
from datetime import date, datetime
from typing import Annotated
from urllib.parse import urlencode

import typer

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from gateway.accounts.keys.store import SCHEMA as KEY_SCHEMA
from gateway.accounts.usage.export import report_to_csv
from gateway.accounts.usage.queue import FLUSH_INTERVAL_SECONDS
from gateway.accounts.usage.rows import GROUP_FIELDS, UsageFilter
from gateway.accounts.usage.store import SCHEMA as USAGE_SCHEMA
from gateway.accounts.usage.store import UsageStore
from gateway.cli.connection import call_once, fetch_health, server_url
from gateway.cli.options import AsJson, Config, EnvFile, load_command_settings, split_names
from gateway.cli.printing import print_blocks, print_json
from gateway.config.settings import Settings, make_home
from gateway.evals.reports import Table
from gateway.server.run import run_event_loop

_DEFAULT_GROUPS = ["day", "model", "key"]
_COUNT_COLUMNS = {
    "Requests": "requests",
    "Errors": "errors",
    "Input": "prompt_tokens",
    "Cached": "cached_tokens",
    "Cache writes": "cache_write_tokens",
    "Output": "completion_tokens",
}
_DATE_FORMATS = ["%Y-%m-%d"]


def usage(
    by: Annotated[
        list[str] | None,
        typer.Option(help="day, model, key or user. Repeat it, or use commas. Default: day,model,key."),
    ] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=_DATE_FORMATS, metavar="DATE", help="The first day, in UTC.")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=_DATE_FORMATS, metavar="DATE", help="The last day, in UTC.")
    ] = None,
    key: Annotated[str | None, typer.Option(help="Only this key, by its name or id.")] = None,
    model: Annotated[str | None, typer.Option("--model", "-m", help="Only this prefix:model.")] = None,
    user: Annotated[str | None, typer.Option(help="Only the requests that named this user.")] = None,
    tag: Annotated[str | None, typer.Option(help="Only the requests with this x-hobgate-tag.")] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Show the requests, tokens and cost, by day, model, key or user.

    Example: hobgate usage --by key,user --since 2027-01-01 --csv
    """
    fields = list(dict.fromkeys(split_names(by))) or _DEFAULT_GROUPS
    if not set(fields) <= set(GROUP_FIELDS):
        raise invalid_input("Usage is grouped by day, model, key or user.")
    if as_json and as_csv:
        raise invalid_input("Choose either --json or --csv.")
    first_day = since.date() if since else date.min
    last_day = until.date() if until else date.max
    only = UsageFilter(first_day.isoformat(), last_day.isoformat(), model, key, user, tag)
    report = _fetch_report(load_command_settings(config, env_file), fields, only)
    if as_json:
        print_json(report)
    elif as_csv:
        # Bytes keep Windows from doubling the line ends.
        typer.echo(report_to_csv(report, fields).encode(errors="replace"), nl=False)
    elif report["data"]:
        print_blocks([_build_table(report, fields)])
    else:
        typer.echo("There is no usage to show.")


def _fetch_report(settings: Settings, fields: list[str], only: UsageFilter) -> Json:
    """Ask the running server, which knows the last second too. Without one, or without its key, read the database."""
    if run_event_loop(fetch_health(server_url(settings), settings.variables)):
        query = urlencode({"by": ",".join(fields)} | jsontext.without_nulls(only._asdict()), errors="replace")
        try:
            return run_event_loop(call_once(settings, "GET", f"/usage?{query}"))
        except GatewayError as error:
            if error.code is not ErrorCode.PERMISSION_DENIED or not _has_databases(settings):
                raise
        time.sleep(2 * FLUSH_INTERVAL_SECONDS)  # The server saves its last requests meanwhile.
    make_home(settings)
    return UsageStore(settings.home, settings.database_url, settings.log.max_requests).report(fields, only)


def _has_databases(settings: Settings) -> bool:
    """Return whether these settings lead to a server's databases, and not only to its address."""
    files = [schema.file_in(settings.home) for schema in (KEY_SCHEMA, USAGE_SCHEMA)]
    return bool(settings.database_url) or any(file.exists() for file in files)


def _build_table(report: Json, fields: list[str]) -> Table:
    rows = [[*(row[field] or "-" for field in fields), *_format_figures(row)] for row in report["data"]]
    padding = [""] * (len(fields) - 1)
    rows.append(["Total", *padding, *_format_figures(report["totals"])])
    return Table([*map(str.capitalize, fields), *_COUNT_COLUMNS, "Cost"], rows)


def _format_figures(row: Json) -> list[str]:
    cost = f"${row['cost']:.4f}"
    if row["unpriced"]:
        cost += f" and {row['unpriced']} unpriced"
    # A server of an older version counts no cached tokens.
    return [*(f"{row.get(name, 0):,}" for name in _COUNT_COLUMNS.values()), cost]
