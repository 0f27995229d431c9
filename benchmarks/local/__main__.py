"""This benchmark measures a local model beside llama.cpp: `python -m benchmarks.local`."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Annotated, Literal

import aiohttp
import typer

from adapters.local.catalog import DEFAULT_MODEL
from benchmarks.local.bandwidth import count_matrix_bytes, measure_read_bandwidth
from benchmarks.local.workloads import PROSE, Client, Figures, measure, measure_briefly, measure_long_context, stress
from benchmarks.overhead.process import BenchmarkError, Launch, Server, running
from bridges.onnx.machine import thread_count
from gateway.config.settings import load_settings

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
MEMORY = "Peak memory after a 2,048-token context, MB"
LLAMA_CONTEXT_TOKENS = 9216
Rounds = list[Figures]
Workload = Callable[[Client], Awaitable[Figures]]
_WORKLOADS: dict[str, Workload] = {"usual": measure, "brief": measure_briefly, "long": measure_long_context}


@app.command()
def local(
    model: Annotated[str, typer.Option(help="An installed model of the catalog.")] = DEFAULT_MODEL,
    llama_server: Annotated[Path | None, typer.Option(help="llama.cpp's server, built for this CPU.")] = None,
    gguf: Annotated[Path | None, typer.Option(help="From python -m benchmarks.gguf_writer MODEL FILE.")] = None,
    workload: Annotated[
        Literal["usual", "brief", "long"], typer.Option(help="brief suits a large model. long has 8,000 tokens.")
    ] = "usual",
    rounds: Annotated[int, typer.Option(min=1, max=25)] = 3,
    stress_requests: Annotated[int, typer.Option("--stress", min=0, max=64, help="Only send this many at once.")] = 0,
) -> None:
    """Measure a local model, which must be installed, and llama.cpp in turn.

    Example: python -m benchmarks.local --llama-server ./llama-server --gguf model.gguf
    """
    threads = str(thread_count())
    models_folder = load_settings().variables["HOBGATE_MODELS_DIR"]
    if not Path(models_folder, model).exists():
        sys.exit(f"The model is not installed. Run `hobgate models pull {model}`.")
    variables = {"HOBGATE_MODELS_DIR": models_folder, "HOBGATE_THREADS": threads}
    variables |= {"HOBGATE_HOME": "state", "PROMPTS_CACHE_ENABLED": "0", "HF_HUB_OFFLINE": "1"}
    serve = [sys.executable, "-P", "-m", "gateway", "serve", "--no-pull"]
    launchers: dict[str, Callable[[int], Launch]] = {
        "Hobgate": lambda port: Launch([*serve, f"--port={port}"], variables)
    }
    if llama_server and gguf:
        flags = ["-m", str(gguf.absolute()), "-t", threads, "-c", str(LLAMA_CONTEXT_TOKENS), "--host", "127.0.0.1"]
        flags += ["--reasoning", "off"]
        launchers["llama.cpp"] = lambda port: Launch([llama_server.absolute(), *flags, "--port", str(port)])
    try:
        with ExitStack() as stack:
            servers = {name: stack.enter_context(running(launch)) for name, launch in launchers.items()}
            if stress_requests:
                print(asyncio.run(_run_stress(servers["Hobgate"], model, stress_requests)))
                return
            results, peaks = asyncio.run(_run_rounds(servers, model, _WORKLOADS[workload], rounds))
    except BenchmarkError as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", [])]))
    print(_format_table(results, peaks))
    if PROSE in results["Hobgate"][0]:
        print(_describe_bandwidth(Path(models_folder, model), median(one[PROSE] for one in results["Hobgate"])))


def _open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=900))


async def _run_stress(server: Server, model: str, requests: int) -> str:
    async with _open_session() as session:
        client = Client(session, server.url, model, seed=0)
        await _warm_up(client)
        return await stress(client, requests)


async def _run_rounds(
    servers: dict[str, Server], model: str, workload: Workload, rounds: int
) -> tuple[dict[str, Rounds], list[float]]:
    """Return each server's figures in each round and, after the usual workload, each server's peak memory."""
    results: dict[str, Rounds] = {name: [] for name in servers}
    peaks = []
    async with _open_session() as session:
        for server in servers.values():
            await _warm_up(Client(session, server.url, model, seed=-1))
        order = list(servers)
        for number in range(rounds):
            for name in order:
                print(f"Round {number + 1} of {rounds}: {name}", file=sys.stderr)
                results[name].append(await workload(Client(session, servers[name].url, model, seed=number)))
            order.reverse()
        if workload is measure:
            for server in servers.values():
                peaks.append(await _measure_peak_memory(Client(session, server.url, model, seed=rounds), server))
    return results, peaks


async def _warm_up(client: Client) -> None:
    for _ in range(240):
        try:
            await client.ask(4, "Hello")
            return
        except (aiohttp.ClientConnectorError, BenchmarkError):
            await asyncio.sleep(0.25)
    raise BenchmarkError("A server gave no answer.")


async def _measure_peak_memory(client: Client, server: Server) -> float:
    """Return the most memory that the server and its children hold, with the caches that the rounds have left."""
    asking = asyncio.create_task(client.ask(16, f"{client.words(1995)}\nWhich word comes most often?"))
    peak = 0.0
    while not asking.done():
        peak = max(peak, server.memory_mb())
        await asyncio.wait([asking], timeout=0.1)
    await asking
    return peak


def _format_table(results: dict[str, Rounds], peaks: list[float]) -> str:
    """Return the medians, and the median of ours over theirs within each round, with the lowest and the highest."""
    ours, *others = results.values()
    rows = [["Measure", *results, *("Ratio" for _ in others)]]
    rows.append(["---" for _ in rows[0]])
    for title in ours[0]:
        cells = [f"{median(one[title] for one in rounds):.1f}" for rounds in results.values()]
        for theirs in others:
            ratios = [our[title] / their[title] for our, their in zip(ours, theirs, strict=True)]
            cells.append(f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
        rows.append([title, *cells])
    if peaks:
        rows.append([MEMORY, *(f"{peak:,.0f}" for peak in peaks), *("" for _ in others)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _describe_bandwidth(folder: Path, tokens_per_second: float) -> str:
    bandwidth = measure_read_bandwidth(thread_count())
    token_bytes = count_matrix_bytes(folder)
    limit = bandwidth / token_bytes
    return (
        f"Memory is read at {bandwidth / 1e9:.1f} GB/s, and a token reads {token_bytes / 1e6:,.0f} MB of weights. "
        f"That allows {limit:.1f} tokens/s, of which Hobgate reaches {tokens_per_second / limit:.0%}."
    )


if __name__ == "__main__":
    app()
