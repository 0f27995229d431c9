"""What is measured. A new kind of load is one row in `SCENARIOS`."""

import asyncio
import itertools
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import aiohttp

from benchmarks.overhead.gateways import Gateway
from benchmarks.overhead.load import CONNECTIONS, Client, keep_busy
from benchmarks.overhead.process import BenchmarkError, Server, running
from benchmarks.overhead.upstream import CHUNKS, SLOW

Figures = dict[str, float]
"""One round of one gateway, by the title of each measure."""

IDLE_MEMORY = "Idle memory, MB"
FIRST_REPLY = "Launch to first reply, ms"


def _new_prompts() -> Iterator[str]:
    return (f"Question {uuid.uuid4()}" for _ in itertools.count())


@dataclass(frozen=True)
class Scenario:
    title: str
    model: str = "openai"
    stream: bool = False
    cache: bool = False
    repeats: bool = False
    """Each connection has one prompt to send again and again, in place of a new one every time."""
    kilobytes: int = 0
    connections: int = CONNECTIONS

    async def send(self, client: Client, prompt: str) -> None:
        await client.ask(prompt, model=self.model, stream=self.stream, kilobytes=self.kilobytes)

    async def run(self, client: Client, upstream: Server, seconds: float) -> Figures:
        send = partial(self.send, client)
        connections = self.connections
        server = client.server
        repeated = itertools.cycle(f"Repeated question {number}" for number in range(CONNECTIONS))
        prompts = repeated if self.repeats else _new_prompts()
        await keep_busy(send, itertools.islice(prompts, connections * (1 if self.stream else 4)), 60, connections)
        await _settle(server)

        calls_before, cpu_before = await _calls(client, upstream), server.cpu_seconds()
        answered = await keep_busy(send, prompts, seconds, connections)
        await _settle(server)
        calls, cpu = await _calls(client, upstream) - calls_before, server.cpu_seconds() - cpu_before

        if calls != (expected := 0 if self.repeats else answered):
            raise BenchmarkError(f"{self.title}: {answered} requests made {calls} upstream calls, not {expected}.")
        return {self.title: cpu * 1e6 / (answered * (CHUNKS if self.stream else 1))}


@dataclass(frozen=True)
class AgentTurn(Scenario):
    """A few agents at once, each with a long history."""

    connections: int = 8

    async def send(self, client: Client, prompt: str) -> None:
        await client.take_turn(prompt, model=self.model)


@dataclass(frozen=True)
class Crowd(Scenario):
    """Many connections to an upstream that takes a second."""

    connections: int = 1000

    async def run(self, client: Client, upstream: Server, seconds: float) -> Figures:
        errors = 0

        async def send(prompt: str) -> None:
            nonlocal errors
            try:
                await client.ask(SLOW + prompt)
            except (BenchmarkError, aiohttp.ClientError, TimeoutError):
                errors += 1

        await keep_busy(send, itertools.islice(_new_prompts(), self.connections), 60, self.connections)
        began, errors_before = time.perf_counter(), errors
        asked = await keep_busy(send, _new_prompts(), seconds, self.connections)
        return {
            self.title: (asked - errors + errors_before) / (time.perf_counter() - began),
            "Errors among those": errors,
        }


PLAIN = Scenario("CPU per request, cache off, µs")
SCENARIOS = (
    PLAIN,
    Scenario("CPU per request, cache miss and store, µs", cache=True),
    Scenario("CPU per request, cache hit, µs", cache=True, repeats=True),
    Scenario("CPU per streamed chunk, µs", stream=True),
    Scenario("CPU per request to Anthropic, µs", model="anthropic"),
    Scenario("CPU per request to Gemini, µs", model="gemini"),
    Scenario("CPU per request of 100 KB, µs", kilobytes=100, connections=1),
    Scenario("CPU per request of 1 MB, µs", kilobytes=1000, connections=1),
    AgentTurn("CPU per agent's turn to Anthropic, µs", model="anthropic"),
    AgentTurn("CPU per agent's turn to OpenAI, µs"),
    Crowd("Replies a second, 1,000 connections to a 1 s upstream"),
)


async def measure(
    gateway: Gateway, upstream: Server, scenarios: Sequence[Scenario], seconds: float, *, cache: bool
) -> Figures:
    """Start the gateway afresh, and run the scenarios that have this cache setting."""
    figures = {}
    with running(partial(gateway.launch, upstream=upstream.url, cache=cache)) as server:
        async with Client(server) as client:
            await client.wait_for_first_reply()
            if not cache:
                figures[FIRST_REPLY] = (time.perf_counter() - server.launched_at) * 1e3
                await asyncio.sleep(min(seconds, 2))
                figures[IDLE_MEMORY] = server.memory_mb()
            for scenario in scenarios:
                if scenario.cache == cache and scenario.model in gateway.models:
                    figures |= await scenario.run(client, upstream, seconds)
    return figures


async def memory_growth(gateway: Gateway, upstream: Server, requests: int) -> list[float]:
    sizes = []
    with running(partial(gateway.launch, upstream=upstream.url, cache=True)) as server:
        async with Client(server) as client:
            await client.wait_for_first_reply()
            for _ in range(5):
                await keep_busy(client.ask, itertools.islice(_new_prompts(), requests // 5), 3600)
                await _settle(server)
                sizes.append(server.memory_mb())
    return sizes


async def _settle(server: Server) -> None:
    """Wait for what a gateway does after it replies, such as logging or storing, which is part of the cost."""
    await asyncio.sleep(server.launch.seconds_behind)
    for _ in range(50):
        before = server.cpu_seconds()
        await asyncio.sleep(0.1)
        if server.cpu_seconds() == before:
            return


async def _calls(client: Client, upstream: Server) -> int:
    async with client.session.get(f"{upstream.url}/calls") as response:
        return int(await response.text())
