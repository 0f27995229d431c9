"""This module writes a launch's last line: its requests, tokens and cost, what left the machine and what was hidden."""

import asyncio

import httpx

from adapters.errors import GatewayError
from adapters.request import Json
from gateway.accounts.usage.queue import FLUSH_INTERVAL_SECONDS
from gateway.cli.connection import Client, call
from gateway.evals.reports import format_dollars
from gateway.privacy.findings import KINDS

MAX_REPORT_SECONDS = 15
_SETTLING_SECONDS = 0.1


async def summarize_usage(client: Client, tag: str, *, is_shared: bool) -> str:
    """Return the line for the requests that carried the tag. A failure is told in it, and is not raised."""
    # The server must first notice the requests that the agent abandoned. A shared one may also have other workers,
    # which save their counts only at intervals.
    await asyncio.sleep(_SETTLING_SECONDS + (FLUSH_INTERVAL_SECONDS if is_shared else 0))
    try:
        report = await asyncio.wait_for(call(client, "GET", f"/usage?by=model&tag={tag}"), MAX_REPORT_SECONDS)
    except GatewayError as error:
        return f"The usage of this launch is unknown. {error}"
    except (httpx.HTTPError, TimeoutError, ValueError):
        return "The usage of this launch is unknown, because the server no longer answers."
    if report.get("tag") != tag:
        return "The usage of this launch is unknown, because the running server is of an older version."
    return _format_totals(report["totals"])


def _format_totals(totals: Json) -> str:
    requests = _count(totals["requests"], "request")
    if totals["errors"]:
        requests += f" ({totals['errors']:,} failed)"
    tokens = f"{totals['prompt_tokens']:,} tokens in and {totals['completion_tokens']:,} out"
    cost = format_dollars(totals["cost"])
    if totals["unpriced"]:
        cost += f" and {_count(totals['unpriced'], 'call')} of unknown price"
    destination = "Nothing left this machine."
    if totals["left_machine"]:
        providers = ", ".join(sorted(totals["sent_to"]))
        destination = f"{_count(totals['left_machine'], 'request')} left this machine, for {providers}."
    line = f"{requests}, {tokens}, {cost}. {destination}"
    # A running server of an older version does not report this figure.
    if totals.get("hidden"):
        line += f" {_format_hidden(totals['hidden'])}"
    return line


def _format_hidden(counts: dict[str, int]) -> str:
    """Say how many times values were hidden. An agent sends its history again, so one value may count many times."""
    by_kind = ", ".join(f"{kind} {counts[kind]:,}" for kind in KINDS if kind in counts)
    return f"Values were hidden {_count(sum(counts.values()), 'time')} ({by_kind})."


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
