"""Bounds the calls that one provider has in hand."""

import asyncio
import time

from adapters.base import Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from gateway.accounts.usage.record import get_record
from gateway.pipeline.retry import Retry
from gateway.providers.row import ProviderRow


class LimitConcurrency:
    """Further calls wait in order. When the queue is full or the wait is too long, they get 429."""

    def __init__(self, inner: Retry, row: ProviderRow) -> None:
        self._inner = inner
        self._row = row
        self._places = asyncio.Semaphore(row.max_concurrency)
        self.waiting = 0
        self.in_hand = 0

    async def send(self, request: Request) -> Events:
        await (self._wait_for_place(request) if self._places.locked() else self._places.acquire())
        self.in_hand += 1
        try:
            first, events = await self._inner.begin(request)
            try:
                yield first
                async for event in events:
                    yield event
            finally:
                await events.aclose()
        finally:
            self.in_hand -= 1
            self._places.release()

    async def _wait_for_place(self, request: Request) -> None:
        if self.waiting >= self._row.max_queue:
            raise self._busy()
        self.waiting += 1
        began = time.perf_counter()
        try:
            async with asyncio.timeout(self._row.queue_timeout):
                await self._places.acquire()
        except TimeoutError:
            raise self._busy() from None
        finally:
            self.waiting -= 1
            if record := get_record(request):
                record.queue_seconds += time.perf_counter() - began

    def _busy(self) -> GatewayError:
        message = (
            f"The provider has its limit of {self._row.max_concurrency} requests in hand. "
            "Try again shortly, or raise `max_concurrency` in its row."
        )
        return GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=1)
