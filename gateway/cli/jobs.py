"""This module holds what the commands that run a long job share: the estimate, progress, Ctrl-C and reports."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import typer

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.files import atomic_write
from adapters.local.progress import progress_display
from adapters.request import Json
from gateway.cli.connection import Client, call, raise_if_error
from gateway.cli.printing import print_blocks
from gateway.evals.reports import format_dollars
from gateway.jobs.records import ENDED

_POLL_SECONDS = 0.25


async def start(
    client: Client, route: str, body: Json, *, yes: bool, check: Callable[[Json], None] | None = None
) -> Json:
    """Start a job after a dry run, whose plan `check` may refuse. A job that costs money shows its estimate first."""
    body = body | {"restart": False}  # A job that a command began must not start up again behind another.
    plan = await call(client, "POST", route, body | {"dry_run": True})
    if check:
        check(plan)
    estimate = plan["estimate"]
    if estimate["cost"] != 0:
        costs = [f"{model} {format_dollars(cost)}" for model, cost in estimate["by_model"].items() if cost != 0]
        print_blocks([f"Estimated cost: {', '.join(costs)}."], err=True)
        if sys.stdin.isatty() and not yes and body.get("max_cost") is None:
            typer.confirm("Go on?", abort=True, err=True)
    return await call(client, "POST", route, body)


async def resume(client: Client, route: str, job_id: str, max_cost: float | None) -> Json:
    """Resume a job that was stopped, and return it. Any other job is returned as it is."""
    address = f"{route}/{quote(job_id, safe='')}"
    job = await call(client, "GET", f"{address}?results=0")
    if job["status"] in ("cancelled", "failed"):
        return await call(client, "POST", f"{address}/resume", {"max_cost": max_cost})
    return job


async def watch(
    client: Client, route: str, job: Json, on_progress: Callable[[Json], Awaitable[None]] | None = None
) -> Json:
    """Show a job's progress until it ends, and return it. Ctrl-C cancels the job."""
    address = f"{route}/{job['id']}"
    try:
        with progress_display(job["id"].partition("_")[0]) as show:
            while job["status"] not in ENDED:
                show(f"of {job['total']}", job["done"] / max(job["total"], 1))
                await asyncio.sleep(_POLL_SECONDS)
                job = await call(client, "GET", f"{address}?results=0")
                if on_progress:
                    await on_progress(job)
    except (asyncio.CancelledError, GatewayError):
        with suppress(GatewayError):
            job = await call(client, "POST", f"{address}/cancel")
            typer.echo(f"{job['id']} is cancelled, with {job['done']} of {job['total']} done.", err=True)
            if on_progress:
                await on_progress(job)
        raise
    return job


async def download(client: Client, address: str, file: Path) -> None:
    async with client.stream("GET", address) as response:
        if response.is_error:
            raise_if_error(jsontext.decode(await response.aread()))
        with open_output(file) as stream:
            async for piece in response.aiter_bytes():
                await asyncio.to_thread(stream.write, piece)


@contextmanager
def open_output(file: Path) -> Iterator[BinaryIO]:
    """Open a file for writing, so that it is wholly old or wholly new whenever the command is killed."""
    try:
        with atomic_write(file) as draft, draft.open("wb") as stream:
            yield stream
    except OSError as error:
        raise GatewayError(ErrorCode.PERMISSION_DENIED, f"{file} cannot be written: {error.strerror}.") from None


def check_writable(file: Path, *inputs: Path | None) -> None:
    """Raise if the output cannot be written or would replace an input, so that no work is done in vain."""
    if file.is_dir() or any(path and file.resolve() == path.resolve() for path in inputs):
        raise invalid_input(f"{file} is a folder, or is one of the inputs. Name another file for the output.")
    trial = file.with_name(f".{file.name}.trial")
    with open_output(trial):
        pass
    trial.unlink()


def read_report(file: Path, *fields: str) -> Json:
    """Return a saved report, which must have a list under each of `fields`."""
    try:
        report = jsontext.decode(file.read_bytes())
    except OSError as error:
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"{file} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise invalid_input(f"{file} is not valid JSON: {error}.") from None
    if not isinstance(report, dict) or not all(isinstance(report.get(field), list) for field in fields):
        raise invalid_input(f"{file} is not a report of this command: it has no {' and '.join(fields)}.")
    return report


def exit_with_problems(job: Json, problems: list[str]) -> None:
    """Exit with 1 if the job did not succeed or there are `problems`, which are printed, and otherwise with 0."""
    if job["status"] != "succeeded":
        problems = [(job["error"] or {}).get("message", f"It is {job['status']}.")]
    print_blocks([f"hobgate: {problem}" for problem in problems], err=True)
    raise typer.Exit(1 if problems else 0)
