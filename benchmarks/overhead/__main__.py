"""`python -m benchmarks.overhead`"""

import asyncio
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.overhead import upstream as mock
from benchmarks.overhead.gateways import PEERS, Gateway, Hobgate
from benchmarks.overhead.load import new_session, wait_for_first_reply
from benchmarks.overhead.process import BenchmarkError, Launch, running
from benchmarks.overhead.report import table
from benchmarks.overhead.scenarios import Figures, measure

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
) -> None:
    """Measure Hobgate and its peers in turn against one mock upstream.

    Example: python -m benchmarks.overhead --rounds 3
    """
    try:
        peers = [] if alone else [_peer(choice) for choice in peer or PEERS]
        results = asyncio.run(_compare(Hobgate(), peers, rounds, seconds))
    except BenchmarkError as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", [])]))
    print(table(Hobgate.name, results.pop(Hobgate.name), results))


def _peer(choice: str) -> Gateway:
    name, _, folder = choice.partition("=")
    if name not in PEERS:
        raise BenchmarkError(f"There is no peer '{name}'. Choose from: {', '.join(PEERS)}.")
    return PEERS[name](Path(folder).expanduser() if folder else None)


async def _compare(ours: Gateway, peers: Sequence[Gateway], rounds: int, seconds: float) -> dict[str, list[Figures]]:
    gateways = [ours, *peers]
    results: dict[str, list[Figures]] = {gateway.name: [] for gateway in gateways}
    with running(lambda port: Launch([sys.executable, "-P", mock.__file__, str(port)])) as upstream:
        async with new_session() as session:
            await wait_for_first_reply(session, upstream)
            for gateway in gateways:  # A first launch compiles bytecode and fills the disk cache, so is not counted.
                with running(partial(gateway.launch, upstream=upstream.url, cache=False)) as server:
                    await wait_for_first_reply(session, server)
        for number in range(1, rounds + 1):
            for gateway in gateways:
                print(f"Round {number} of {rounds}: {gateway.name}", file=sys.stderr)
                figures = await measure(gateway, upstream, cache=False, seconds=seconds)
                if gateway is ours:
                    figures |= await measure(gateway, upstream, cache=True, seconds=seconds)
                results[gateway.name].append(figures)
            gateways.reverse()
    return results


if __name__ == "__main__":
    app()
