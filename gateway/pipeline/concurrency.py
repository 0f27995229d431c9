"""This layer limits how many calls one provider has in flight."""

import asyncio
import time
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from gateway.accounts.usage.record import get_record
from gateway.pipeline.attempts import note_attempt, note_broken_reply
from gateway.pipeline.relay import start_reply
from gateway.providers.names import Target
from gateway.providers.provider import Provider


class ConcurrencyQueue:
    """This class counts one provider's calls: those in flight, and those that wait for their turn."""

    def __init__(self, max_concurrency: int) -> None:
        self.max_concurrency = max_concurrency
        self.semaphore = asyncio.Semaphore(max_concurrency)
        self.in_flight = 0
        self.waiting = 0
        self.in_flight_by_model: dict[str, int] = {}


class ConcurrencyQueues:
    """This class holds each provider's queue, so that a new pipeline counts the calls of the one it replaces."""

    def __init__(self) -> None:
        self._queues: dict[str, ConcurrencyQueue] = {}

    def queue_for(self, provider: Provider) -> ConcurrencyQueue:
        """Return the provider's queue. A provider whose `max_concurrency` has changed gets a new, empty one."""
        queue = self._queues.get(provider.prefix)
        if queue is None or queue.max_concurrency != provider.row.max_concurrency:
            queue = ConcurrencyQueue(provider.row.max_concurrency)
            self._queues[provider.prefix] = queue
        return queue

    def count_calls(self, target: Target) -> int:
        """Return the number of calls that one model has in flight."""
        queue = self._queues.get(target.provider.prefix)
        return queue.in_flight_by_model.get(target.model, 0) if queue else 0

    def load(self) -> dict[str, tuple[int, int]]:
        """Return the number of calls in flight and the number waiting, by the provider's prefix."""
        return {prefix: (queue.in_flight, queue.waiting) for prefix, queue in self._queues.items()}


@dataclass(frozen=True)
class LimitConcurrency:
    """This layer makes calls over the limit wait in order. They get 429 if the queue is full or the wait too long."""

    inner: Adapter
    provider: Provider
    queue: ConcurrencyQueue

    async def send(self, request: Request) -> Events:
        queue = self.queue
        if queue.semaphore.locked():
            await self._wait_for_turn(request)
        else:
            await queue.semaphore.acquire()
        queue.in_flight += 1
        by_model = queue.in_flight_by_model
        by_model[request.model] = by_model.get(request.model, 0) + 1
        try:
            first, events = await start_reply(self.inner, request)
            try:
                yield first
                async for event in events:
                    yield event
            except GatewayError as error:
                # The layers below pass a started reply on unseen, so this is the first that can note its failure.
                note_broken_reply(request, error)
                raise
            finally:
                await events.aclose()
        finally:
            queue.in_flight -= 1
            by_model[request.model] -= 1
            if not by_model[request.model]:
                del by_model[request.model]
            queue.semaphore.release()

    async def _wait_for_turn(self, request: Request) -> None:
        """Acquire the semaphore within the row's limits, and add the wait to the request's record."""
        queue = self.queue
        started_at = time.monotonic()
        if queue.waiting >= self.provider.row.max_queue:
            raise self._refuse(request, started_at)
        queue.waiting += 1
        try:
            async with asyncio.timeout(self.provider.row.queue_timeout):
                await queue.semaphore.acquire()
        except TimeoutError:
            raise self._refuse(request, started_at) from None
        finally:
            queue.waiting -= 1
            record = get_record(request)
            if record:
                record.queue_seconds += time.monotonic() - started_at

    def _refuse(self, request: Request, started_at: float) -> GatewayError:
        """Note the refusal as an attempt, and return its error."""
        reason = f"The provider has its limit of {self.provider.row.max_concurrency} requests in hand."
        note_attempt(request, self.provider.prefix, "", ErrorCode.RATE_LIMITED.value, reason, started_at)
        message = f"{reason} Try again shortly, or raise `max_concurrency` in its row."
        return GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=1)
