"""The client. It checks every reply, so that a fast wrong answer is never measured."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterator

import aiohttp

from benchmarks.overhead.gateways import ALIAS, KEY
from benchmarks.overhead.process import BenchmarkError, Server
from benchmarks.overhead.upstream import answer, pieces

CONNECTIONS = 32
_START_SECONDS = 120


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(headers={"authorization": f"Bearer {KEY}"}, timeout=aiohttp.ClientTimeout(total=120))


async def ask(session: aiohttp.ClientSession, url: str, prompt: str, *, stream: bool = False) -> None:
    request = {"model": ALIAS, "messages": [{"role": "user", "content": prompt}], "stream": stream}
    async with session.post(f"{url}/v1/chat/completions", json=request) as response:
        body = await response.read()
    if response.status != 200 or not is_right(body, prompt, stream=stream):
        raise BenchmarkError(f"A wrong reply to '{prompt}', with status {response.status}: {body[-500:]!r}")


def is_right(body: bytes, prompt: str, *, stream: bool) -> bool:
    try:
        if not stream:
            return bool(json.loads(body)["choices"][0]["message"]["content"] == answer(prompt))
        *events, last = [line.removeprefix(b"data: ") for line in body.splitlines() if line.startswith(b"data: ")]
        texts = [choice["delta"].get("content") for event in events for choice in json.loads(event)["choices"]]
    except (ValueError, LookupError, TypeError):
        return False
    return last == b"[DONE]" and list(filter(None, texts)) == pieces(prompt)


async def wait_for_first_reply(session: aiohttp.ClientSession, server: Server) -> None:
    while server.process.poll() is None and time.perf_counter() - server.launched_at < _START_SECONDS:
        try:
            return await ask(session, server.url, "Are you there?")
        except aiohttp.ClientConnectorError:
            await asyncio.sleep(0.01)
    raise BenchmarkError(f"The server ended, or gave no reply within {_START_SECONDS} s.")


async def keep_busy(send: Callable[[str], Awaitable[None]], prompts: Iterator[str], seconds: float) -> int:
    """Send on every connection until the prompts or the time run out, and return how many were answered."""
    deadline = time.perf_counter() + seconds

    async def connection() -> int:
        answered = 0
        while time.perf_counter() < deadline and (prompt := next(prompts, None)):
            await send(prompt)
            answered += 1
        return answered

    return sum(await asyncio.gather(*(connection() for _ in range(CONNECTIONS))))
