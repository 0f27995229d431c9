"""`python -m benchmarks.overhead`"""

import asyncio
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.overhead import upstream as mock
from benchmarks.overhead.gateways import PEERS, Gateway, Hobgate
from benchmarks.overhead.load import Client
from benchmarks.overhead.process import BenchmarkError, Launch, running
from benchmarks.overhead.report import table
from benchmarks.overhead.scenarios import SCENARIOS, Figures, Scenario, measure, memory_growth
from gateway.server.http import raise_open_file_limit

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def overhead(
    peer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=DIR]", help="A peer, and its virtual environment if you have one. Default: all."),
    ] = None,
    alone: Annotated[bool, typer.Option("--alone", help="Measure Hobgate with no peer.")] = False,
    rounds: Annotated[int, typer.Option(min=1, max=25)] = 5,
    seconds: Annotated[float, typer.Option(min=0.2, max=60, help="The length of each scenario.")] = 4,
    only: Annotated[str, typer.Option(metavar="REGEX", help="The scenarios whose titles match.")] = "",
    requests: Annotated[int, typer.Option(min=0, help="For the growth of Hobgate's memory.")] = 200_000,
) -> None:
    """Measure Hobgate and its peers in turn against one mock upstream.

    Example: python -m benchmarks.overhead --rounds 3
    """
    scenarios = [scenario for scenario in SCENARIOS if re.search(only, scenario.title)]
    raise_open_file_limit()
    try:
        peers = [] if alone else [_peer(choice) for choice in peer or PEERS]
        asyncio.run(_compare([Hobgate(), *peers], scenarios, rounds, seconds, requests))
    except BenchmarkError as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", [])]))


def _peer(choice: str) -> Gateway:
    name, _, folder = choice.partition("=")
    if name not in PEERS:
        raise BenchmarkError(f"There is no peer '{name}'. Choose from: {', '.join(PEERS)}.")
    return PEERS[name](Path(folder).expanduser() if folder else None)


async def _compare(
    gateways: list[Gateway], scenarios: Sequence[Scenario], rounds: int, seconds: float, requests: int
) -> None:
    ours = gateways[0]
    results: dict[str, list[Figures]] = {gateway.name: [] for gateway in gateways}
    with running(lambda port: Launch([sys.executable, "-P", mock.__file__, str(port)])) as upstream:
        async with Client(upstream) as client:
            await client.wait_for_first_reply()
        for gateway in gateways:  # A first launch compiles bytecode and fills the disk cache, so is not counted.
            await measure(gateway, upstream, [], seconds, cache=False)
        for number in range(1, rounds + 1):
            for gateway in gateways:
                print(f"Round {number} of {rounds}: {gateway.name}", file=sys.stderr)
                figures = await measure(gateway, upstream, scenarios, seconds, cache=False)
                if gateway is ours:
                    figures |= await measure(gateway, upstream, scenarios, seconds, cache=True)
                results[gateway.name].append(figures)
            gateways.reverse()
        print(table(ours.name, results.pop(ours.name), results))
        if requests:
            sizes = ", ".join(f"{size:.0f}" for size in await memory_growth(ours, upstream, requests))
            print(f"\nMemory after each fifth of {requests:,} requests that miss the cache: {sizes} MB.")


if __name__ == "__main__":
    app()
