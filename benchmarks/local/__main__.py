"""`python -m benchmarks.local`"""

import asyncio
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Annotated

import aiohttp
import typer

from benchmarks.local.workloads import Client, measure, stress
from benchmarks.overhead.process import BenchmarkError, Launch, Server, running
from bridges.onnx.machine import thread_count
from gateway.config.settings import load_settings

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
MEMORY = "Peak memory after a 2,048-token context, MB"
Rounds = list[dict[str, float]]


@app.command()
def local(
    llama_server: Annotated[Path | None, typer.Option(help="llama.cpp's server, built for this CPU.")] = None,
    gguf: Annotated[Path | None, typer.Option(help="From python -m benchmarks.gguf_writer 360M FILE.")] = None,
    rounds: Annotated[int, typer.Option(min=1, max=25)] = 3,
    stress_requests: Annotated[int, typer.Option("--stress", min=0, max=64, help="Only send this many at once.")] = 0,
) -> None:
    """Measure local:smollm2-360m, which must be installed, and llama.cpp in turn.

    Example: python -m benchmarks.local --llama-server ./llama-server --gguf smollm2-360m.gguf
    """
    threads = str(thread_count())
    variables = {"HOBGATE_MODELS_DIR": load_settings().variables["HOBGATE_MODELS_DIR"], "HOBGATE_THREADS": threads}
    variables |= {"HOBGATE_HOME": "state", "PROMPTS_CACHE_ENABLED": "0", "HF_HUB_OFFLINE": "1"}
    launchers: dict[str, Callable[[int], Launch]] = {
        "Hobgate": lambda port: Launch([sys.executable, "-P", "-m", "gateway", "serve", f"--port={port}"], variables)
    }
    if llama_server and gguf:
        flags = ["-m", str(gguf.absolute()), "-t", threads, "-c", "8192", "--host", "127.0.0.1"]
        launchers["llama.cpp"] = lambda port: Launch([llama_server.absolute(), *flags, "--port", str(port)])
    try:
        with ExitStack() as stack:
            servers = {name: stack.enter_context(running(launch)) for name, launch in launchers.items()}
            print(asyncio.run(_run(servers, rounds, stress_requests)))
    except BenchmarkError as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", [])]))


async def _run(servers: dict[str, Server], rounds: int, stress_requests: int) -> str:
    results: dict[str, Rounds] = {name: [] for name in servers}
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=900)) as session:
        for server in servers.values():
            await _warm_up(Client(session, server.url, -1))
        if stress_requests:
            return await stress(Client(session, servers["Hobgate"].url, 0), stress_requests)
        for number in range(rounds):
            for name in list(servers)[:: -1 if number % 2 else 1]:
                print(f"Round {number + 1} of {rounds}: {name}", file=sys.stderr)
                results[name].append(await measure(Client(session, servers[name].url, number)))
        peaks = [f"{await _peak(Client(session, server.url, rounds), server):,.0f}" for server in servers.values()]
    return _table(results, peaks)


async def _warm_up(client: Client) -> None:
    for _ in range(240):
        try:
            await client.ask(4, "Hello")
            return
        except (aiohttp.ClientConnectorError, BenchmarkError):
            await asyncio.sleep(0.25)
    raise BenchmarkError("A server gave no answer. Is the model installed? Run `hobgate models pull smollm2-360m`.")


async def _peak(client: Client, server: Server) -> float:
    """Of the server with its children, and with the caches that the rounds have left."""
    asking, peak = asyncio.create_task(client.ask(16, f"{client.words(1995)}\nWhich word comes most often?")), 0.0
    while not asking.done():
        peak = max(peak, server.memory_mb())
        await asyncio.wait([asking], timeout=0.1)
    await asking
    return peak


def _table(results: dict[str, Rounds], peaks: list[str]) -> str:
    """Medians, and ours over theirs within each round, with the lowest and highest."""
    ours, *others = results.values()
    rows = [["Measure", *results, *["Ratio"] * len(others)]]
    rows.append(["---"] * len(rows[0]))
    for title in ours[0]:
        cells = [f"{median(one[title] for one in rounds):.1f}" for rounds in results.values()]
        for theirs in others:
            ratios = [our[title] / their[title] for our, their in zip(ours, theirs, strict=True)]
            cells.append(f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
        rows.append([title, *cells])
    rows.append([MEMORY, *peaks, *[""] * len(others)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    app()
