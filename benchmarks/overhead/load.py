"""The client. It checks every reply, so that a fast wrong answer is never measured."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, Self

import aiohttp
import msgspec

from benchmarks.overhead import agent_turn
from benchmarks.overhead.gateways import KEY
from benchmarks.overhead.process import BenchmarkError, Server
from benchmarks.overhead.upstream import answer, pieces

CONNECTIONS = 32
_START_SECONDS = 120


class Client:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"authorization": f"Bearer {KEY}", "content-type": "application/json"},
            timeout=aiohttp.ClientTimeout(total=120),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: Any) -> None:
        await self.session.close()

    async def ask(self, prompt: str, *, model: str = "openai", stream: bool = False, kilobytes: int = 0) -> None:
        """`kilobytes` is the size of the conversation before the prompt, in messages of one each."""
        history = [{"role": ("user", "assistant")[n % 2], "content": "word " * 194} for n in range(kilobytes)]
        messages = [*history, {"role": "user", "content": prompt}]
        request = {"model": self.server.launch.model_prefix + model, "messages": messages, "stream": stream}
        async with self.session.post(
            self.server.chat_url, data=msgspec.json.encode(request | {"max_tokens": 4096})
        ) as response:
            body = await response.read()
        if response.status != 200 or not is_right(body, prompt, stream=stream):
            raise BenchmarkError(f"A wrong reply to '{prompt}', with status {response.status}: {body[-500:]!r}")

    async def take_turn(self, prompt: str, *, model: str) -> None:
        """Send a coding agent's turn."""
        launch = self.server.launch
        url = f"{self.server.url}/v1/messages" if launch.speaks_messages else self.server.chat_url
        request = agent_turn.write_request(launch.model_prefix + model, prompt, as_messages=launch.speaks_messages)
        headers = {"anthropic-version": "2023-06-01"}
        async with self.session.post(url, data=msgspec.json.encode(request), headers=headers) as response:
            body = await response.read()
        if response.status != 200 or not agent_turn.is_right(body, prompt, as_messages=launch.speaks_messages):
            raise BenchmarkError(f"A wrong reply to an agent's turn, with status {response.status}: {body[-500:]!r}")

    async def wait_for_first_reply(self) -> None:
        while self.server.process.poll() is None and time.perf_counter() - self.server.launched_at < _START_SECONDS:
            try:
                return await self.ask("Are you there?")
            except (aiohttp.ClientConnectorError, FileNotFoundError):
                await asyncio.sleep(0.01)
        raise BenchmarkError(f"The server ended, or gave no reply within {_START_SECONDS} s.")


def is_right(body: bytes, prompt: str, *, stream: bool) -> bool:
    decode = msgspec.json.decode
    try:
        if not stream:
            return bool(decode(body)["choices"][0]["message"]["content"] == answer(prompt))
        *events, last = [line.removeprefix(b"data: ") for line in body.splitlines() if line.startswith(b"data: ")]
        texts = [choice["delta"].get("content") for event in events for choice in decode(event)["choices"]]
    except (ValueError, LookupError, TypeError):
        return False
    return last == b"[DONE]" and list(filter(None, texts)) == pieces(prompt)


async def keep_busy(
    send: Callable[[str], Awaitable[None]], prompts: Iterator[str], seconds: float, connections: int = CONNECTIONS
) -> int:
    """Send on every connection until the prompts or the time run out, and return how many were answered."""
    deadline = time.perf_counter() + seconds

    async def connection() -> int:
        answered = 0
        while time.perf_counter() < deadline and (prompt := next(prompts, None)):
            await send(prompt)
            answered += 1
        return answered

    return sum(await asyncio.gather(*(connection() for _ in range(connections))))
