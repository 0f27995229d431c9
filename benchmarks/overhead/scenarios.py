"""What is measured. A new kind of load is one row in `SCENARIOS`."""

import asyncio
import itertools
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import aiohttp

from benchmarks.overhead.gateways import Gateway
from benchmarks.overhead.load import CONNECTIONS, ask, keep_busy, new_session, wait_for_first_reply
from benchmarks.overhead.process import BenchmarkError, Server, running
from benchmarks.overhead.upstream import CHUNKS

Figures = dict[str, float]
"""One round of one gateway, by the title of each measure."""

MAX_REQUESTS = 50_000
IDLE_MEMORY = "Idle memory, MB"
FIRST_REPLY = "Launch to first reply, ms"


@dataclass(frozen=True)
class Scenario:
    title: str
    stream: bool = False
    cache: bool = False
    repeats: bool = False
    """Each connection has one prompt to send again and again, in place of a new one every time."""

    def prompts(self) -> Iterator[str]:
        if self.repeats:
            return itertools.cycle(f"Repeated question {number}" for number in range(CONNECTIONS))
        return (f"Question {uuid.uuid4()}" for _ in itertools.count())


PLAIN = Scenario("CPU per request, cache off, µs")
SCENARIOS = (
    PLAIN,
    Scenario("CPU per request, cache miss and store, µs", cache=True),
    Scenario("CPU per request, cache hit, µs", cache=True, repeats=True),
    Scenario("CPU per streamed chunk, µs", stream=True),
)


async def measure(gateway: Gateway, upstream: Server, *, cache: bool, seconds: float) -> Figures:
    """Start the gateway afresh, and run the scenarios that have this cache setting."""
    figures = {}
    with running(partial(gateway.launch, upstream=upstream.url, cache=cache)) as server:
        async with new_session() as session:
            await wait_for_first_reply(session, server)
            if not cache:
                figures[FIRST_REPLY] = (time.perf_counter() - server.launched_at) * 1e3
                await asyncio.sleep(1)
                figures[IDLE_MEMORY] = server.memory_mb()
            for scenario in SCENARIOS:
                if scenario.cache == cache:
                    figures[scenario.title] = await _cpu_microseconds(scenario, session, server, upstream, seconds)
    return figures


async def _cpu_microseconds(
    scenario: Scenario, session: aiohttp.ClientSession, server: Server, upstream: Server, seconds: float
) -> float:
    send = partial(ask, session, server.url, stream=scenario.stream)
    warm_up = CONNECTIONS if scenario.stream else 4 * CONNECTIONS
    await keep_busy(send, itertools.islice(scenario.prompts(), warm_up), 60)
    await _settle(server)

    calls_before, cpu_before = await _calls(session, upstream), server.cpu_seconds()
    answered = await keep_busy(send, itertools.islice(scenario.prompts(), MAX_REQUESTS), seconds)
    await _settle(server)
    calls, cpu = await _calls(session, upstream) - calls_before, server.cpu_seconds() - cpu_before

    expected = 0 if scenario.cache and scenario.repeats else answered
    if calls != expected:
        raise BenchmarkError(f"{scenario.title}: {answered} requests made {calls} upstream calls, not {expected}.")
    return cpu * 1e6 / (answered * (CHUNKS if scenario.stream else 1))


async def _settle(server: Server) -> None:
    """Wait for what a gateway does after it replies, such as logging or storing, which is part of the cost."""
    for _ in range(50):
        before = server.cpu_seconds()
        await asyncio.sleep(0.1)
        if server.cpu_seconds() == before:
            return


async def _calls(session: aiohttp.ClientSession, upstream: Server) -> int:
    async with session.get(f"{upstream.url}/calls") as response:
        return int(await response.text())
