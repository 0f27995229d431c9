"""Bounds the waits for a provider."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from gateway.providers.row import Row


@dataclass(frozen=True)
class WithDeadlines:
    """A reply that does not stream is passed on only once it is whole, so any failure of it can be retried."""

    inner: Adapter
    row: Row

    async def send(self, request: Request) -> Events:
        seconds, setting = self.row.first_token_timeout, "first_token_timeout"
        async with aclosing(self.inner.send(request)) as events:
            try:
                async with asyncio.timeout(seconds):
                    ready = [await anext(events)] if request.options.stream else [e async for e in events]
                for event in ready:
                    yield event
                seconds, setting = self.row.idle_timeout, "idle_timeout"
                while request.options.stream:
                    async with asyncio.timeout(seconds):
                        following = await anext(events, None)
                    if following is None:
                        return
                    yield following
            except TimeoutError:
                remedy = f"Try again, or raise {self.row.timeout_env or f'`{setting}` in its row'}."
                raise GatewayError(ErrorCode.TIMEOUT, f"No answer came for {seconds:g} s. {remedy}") from None
