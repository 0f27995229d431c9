"""What is asked of each server. Every prompt opens with fresh words, so that only planned reuse can happen."""

import asyncio
import json
import random
import time
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from benchmarks.overhead.process import BenchmarkError

PREFILL = "Prefill of 512 tokens, tokens/s"
PROSE = "Decode, prose, tokens/s"
EDIT = "Decode, editing a given text, tokens/s"
REUSE = "Next turn of 900 tokens, times sooner than cold"
SERIAL = "Four requests in turn, tokens/s"
TOGETHER = "Four requests at once, tokens/s"
SHORT = "A short request behind a long prompt, s"
LONG = "Decode at 8,000 tokens of context, tokens/s"
Figures = dict[str, float]

_NOUNS = ("river", "garden", "window", "market", "teacher", "engine", "letter", "winter", "bridge", "doctor", "island")
_TOPICS = ("why the sea is salty", "how bread is made", "the life of a honey bee", "how a bicycle stays upright")
_CODE = """def total_price(items, tax_rate, discount):
    subtotal = 0
    for item in items:
        subtotal += item["price"] * item["quantity"]
    if discount > 0:
        subtotal -= subtotal * discount
    shipping = 0 if subtotal > 50 else 4.95
    tax = round(subtotal * tax_rate, 2)
    print("Items in the basket:", len(items))
    return subtotal + tax + shipping"""


@dataclass
class Timed:
    first: float = 0
    """Seconds until the first token."""
    last: float = 0
    text: str = ""
    usage: dict[str, Any] = field(default_factory=dict)

    @property
    def decode_rate(self) -> float:
        return (int(self.usage["completion_tokens"]) - 1) / (self.last - self.first)


class Client:
    def __init__(self, session: aiohttp.ClientSession, url: str, model: str, seed: int) -> None:
        self._session = session
        self._url = url
        self._model = f"local:{model}"
        self._random = random.Random(seed)

    def words(self, count: int) -> str:
        """One token each."""
        return " ".join(self._random.choices(_NOUNS, k=count))

    async def ask(self, max_tokens: int, *said: str) -> Timed:
        """`said` alternates between the user and the model."""
        messages = [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(said)]
        body = {"model": self._model, "messages": messages, "max_tokens": max_tokens, "temperature": 0, "stream": True}
        body["stream_options"] = {"include_usage": True}
        timed, began = Timed(), time.perf_counter()
        async with self._session.post(f"{self._url}/v1/chat/completions", json=body) as response:
            async for line in response.content:
                chunk = json.loads(line[6:]) if line.startswith(b"data: {") else {}
                timed.usage = chunk.get("usage") or timed.usage
                if text := "".join(choice["delta"].get("content") or "" for choice in chunk.get("choices", ())):
                    timed.last = time.perf_counter() - began
                    timed.first, timed.text = timed.first or timed.last, timed.text + text
        if not (timed.usage and timed.text):
            raise BenchmarkError(f"A request got status {response.status}, and no whole answer.")
        return timed


async def _measure_prefill(client: Client) -> float:
    cold = await client.ask(1, f"{client.words(500)}\nWhich word comes most often?")
    cached = (cold.usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0)
    return float(cold.usage["prompt_tokens"] - cached) / cold.first


async def measure_briefly(client: Client) -> Figures:
    prefill = await _measure_prefill(client)
    essay = await client.ask(32, f"Write a long essay on {_TOPICS[0]}.")
    return {PREFILL: prefill, PROSE: essay.decode_rate}


async def measure_long_context(client: Client) -> Figures:
    """Every round has the same prompt, so that a server reads it only once."""
    words = " ".join(random.Random(0).choices(_NOUNS, k=7960))
    essay = await client.ask(64, f"{words}\n\nIgnore the words above. Write a long essay on {_TOPICS[0]}.")
    if essay.usage["completion_tokens"] < 64 or len(set(essay.text.split())) < 25:
        raise BenchmarkError(f"The answer is too short or too repetitive to measure: {essay.text}")
    return {LONG: essay.decode_rate}


async def measure(client: Client) -> Figures:
    figures = {PREFILL: await _measure_prefill(client)}
    edit = f"```python\n{_CODE}\n```\nRename the function to basket_total. Give the whole code, and nothing else."
    figures[EDIT] = (await client.ask(110, edit)).decode_rate

    opening = f"{client.words(860)}\nWhich word comes most often?"
    first = await client.ask(8, opening)
    await client.ask(8, f"Write a poem with the words {client.words(40)}.")
    figures[REUSE] = first.first / (await client.ask(1, opening, first.text, "Are you sure?")).first

    essays = [f"Write a long essay on {topic}." for topic in _TOPICS]
    began = time.perf_counter()
    serial = [await client.ask(64, essay) for essay in essays]
    figures[SERIAL] = _total(serial) / (time.perf_counter() - began)
    figures[PROSE] = sum(timed.decode_rate for timed in serial) / len(serial)
    began = time.perf_counter()
    together = await asyncio.gather(*(client.ask(64, essay.replace("Write", "Compose")) for essay in essays))
    figures[TOGETHER] = _total(together) / (time.perf_counter() - began)

    long = asyncio.create_task(client.ask(1, f"{client.words(500)}\nWhich word comes last?"))
    await asyncio.sleep(0.2)
    figures[SHORT] = (await client.ask(4, "Name a colour.")).last
    await long
    return figures


async def stress(client: Client, requests: int) -> str:
    """Many requests at once, of mixed lengths, a third of which are abandoned."""

    async def one(number: int) -> bool:
        asking = client.ask(8 + 8 * (number % 5), f"Write a story with the words {client.words(5 + number % 30)}.")
        try:
            return bool(await asyncio.wait_for(asking, 1 + number / 4 if number % 3 == 2 else None))
        except TimeoutError:
            return False

    answered = sum(await asyncio.gather(*map(one, range(requests))))
    after = await client.ask(4, "Name a colour.")
    return f"{answered} of {requests} requests were answered and the rest abandoned. The next took {after.last:.1f} s."


def _total(answers: list[Timed]) -> int:
    return sum(timed.usage["completion_tokens"] for timed in answers)
