"""The runtime's own cost for each step of a run. `python -m benchmarks.agent`"""

import asyncio
import json
import sys
import time
from functools import partial
from statistics import median
from typing import Annotated, Any

import typer
from aiohttp import web

from benchmarks.overhead.gateways import Hobgate
from benchmarks.overhead.load import Client
from benchmarks.overhead.process import BenchmarkError, running
from benchmarks.overhead.upstream import whole_reply

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_RUNS_AT_ONCE = 50


async def _model(request: web.Request) -> web.Response:
    """Answers at once. A task is a number of steps, and each call's id counts them down."""
    body = await request.json()
    last = body["messages"][-1]
    if "tools" not in body:
        return web.Response(body=whole_reply(last["content"]), content_type="application/json")
    left = int(last.get("tool_call_id") or last["content"]) - 1
    function = {"name": "do_date_math", "arguments": json.dumps({"date": "2024-06-04", "days": left})}
    message = {"tool_calls": [{"id": str(left), "function": function}]} if left else {"content": "Done"}
    return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})


async def _run(client: Client, steps: int) -> float:
    """Milliseconds for each step, with the mock's own time."""
    began = time.perf_counter()
    async with client.session.post(
        f"{client.server.url}/agent/run", json={"task": str(steps), "model": "openai", "max_steps": steps}
    ) as response:
        run: dict[str, Any] = await response.json()
    if run.get("answer") != "Done" or len(run["steps"]) != steps or any(step["failure"] for step in run["steps"]):
        raise BenchmarkError(f"A run went wrong: {str(run)[:500]}")
    return (time.perf_counter() - began) * 1000 / steps


async def _chat(client: Client) -> float:
    began = time.perf_counter()
    await client.ask("Are you there?")
    return (time.perf_counter() - began) * 1000


async def _measure(rounds: int, lengths: tuple[int, ...], at_once: int) -> None:
    mock = web.Application(client_max_size=1 << 26)
    mock.add_routes([web.post("/v1/chat/completions", _model)])
    await (runner := web.AppRunner(mock)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    with running(
        partial(Hobgate().launch, upstream=f"http://127.0.0.1:{runner.addresses[0][1]}", cache=False)
    ) as server:
        async with Client(server) as client:
            await client.wait_for_first_reply()
            print(f"Launch to first reply: {time.perf_counter() - server.launched_at:.1f} s")
            print(f"The first run, which starts the runtime: {await _run(client, 2) / 500:.1f} s")
            for steps in lengths:
                times = [await _run(client, steps) for _ in range(rounds)]
                print(f"A step in a run of {steps}: {median(times):.1f} ms ({min(times):.1f} to {max(times):.1f})")
            quiet, busy = [await _chat(client) for _ in range(50)], []
            runs = asyncio.gather(*(_run(client, lengths[0]) for _ in range(at_once)))
            while not runs.done():
                busy.append(await _chat(client))
                await asyncio.sleep(0.1)
            print(f"A step with {at_once} runs at once: {max(await runs) / at_once:.1f} ms")
            print(
                f"A chat request meanwhile: {median(busy):.0f} ms, at worst {max(busy):.0f}; alone {median(quiet):.0f}"
            )
    await runner.cleanup()


@app.command()
def agent(quick: Annotated[bool, typer.Option("--quick", help="Only check that it runs.")] = False) -> None:
    """Time runs whose model and tool answer at once, so that what is left is the runtime.

    Example: python -m benchmarks.agent
    """
    try:
        asyncio.run(_measure(1, (5,), 5) if quick else _measure(3, (20, 200), _RUNS_AT_ONCE))
    except BenchmarkError as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", [])]))


if __name__ == "__main__":
    app()
