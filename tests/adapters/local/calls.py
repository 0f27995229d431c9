"""Short ways to drive a `LocalAdapter`."""

import asyncio
from contextlib import aclosing

import pytest

from adapters.base import Endpoint
from adapters.errors import GatewayError
from adapters.events import TextDelta
from adapters.local import LocalAdapter
from adapters.request import ChatRequest, UserMessage


def local(models_dir, **variables):
    variables["HOBGATE_MODELS_DIR"] = str(models_dir)
    return aclosing(LocalAdapter(Endpoint(prefix="local", variables=variables)))


def request(prompt="Hi", **fields):
    usual = {"model": "default", "messages": [UserMessage(content=prompt)], "max_tokens": 20}
    return ChatRequest(**usual | fields)


async def reply(adapter, prompt="Hi", **fields):
    return [event async for event in adapter.chat(request(prompt, **fields))]


async def refusal(adapter, prompt="Hi", **fields):
    with pytest.raises(GatewayError) as caught:
        await reply(adapter, prompt, **fields)
    return caught.value


def text_of(events, choice=0):
    return "".join(event.text for event in events if isinstance(event, TextDelta) and event.choice == choice)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
