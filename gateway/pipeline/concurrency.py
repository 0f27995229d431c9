"""This layer limits how many calls one provider has in flight."""

import asyncio
import time
from collections import deque
from collections.abc import Collection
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
    """This class counts one provider's calls in flight, and holds in order those that wait for their turn.

    It is a semaphore whose limit can change, which that of asyncio cannot.
    """

    def __init__(self, max_concurrency: int) -> None:
        self.max_concurrency = max_concurrency
        self.in_flight = 0
        self.in_flight_by_model: dict[str, int] = {}
        self._turns = deque[asyncio.Future[None]]()

    @property
    def waiting(self) -> int:
        return len(self._turns)

    async def wait_for_turn(self) -> None:
        """Return once the caller counts as in flight."""
        turn = asyncio.get_running_loop().create_future()
        self._turns.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()  # The turn came together with the cancellation.
            elif turn in self._turns:
                self._turns.remove(turn)
            raise

    def release(self) -> None:
        """Count a call as ended."""
        self.in_flight -= 1
        if self._turns:
            self._admit_waiting()

    def set_limit(self, max_concurrency: int) -> None:
        """Change the limit. The calls in flight go on, and count against the new one."""
        self.max_concurrency = max_concurrency
        self._admit_waiting()

    def _admit_waiting(self) -> None:
        while self._turns and self.in_flight < self.max_concurrency:
            turn = self._turns.popleft()
            if not turn.cancelled():
                self.in_flight += 1
                turn.set_result(None)


class ConcurrencyQueues:
    """This class holds each provider's queue, so that a new pipeline counts the calls of the one it replaces."""

    def __init__(self) -> None:
        self._queues: dict[str, ConcurrencyQueue] = {}

    def queue_for(self, provider: Provider) -> ConcurrencyQueue:
        """Return the provider's queue. One that exists already keeps its limit until `keep_only` is called."""
        if provider.prefix not in self._queues:
            # A reload builds its pipeline in a thread, so the table that the event loop reads is never changed.
            self._queues = self._queues | {provider.prefix: ConcurrencyQueue(provider.row.max_concurrency)}
        return self._queues[provider.prefix]

    def keep_only(self, providers: Collection[Provider]) -> None:
        """Give these providers' queues their rows' limits, and forget the other queues."""
        self._queues = {provider.prefix: self.queue_for(provider) for provider in providers}
        for provider in providers:
            self._queues[provider.prefix].set_limit(provider.row.max_concurrency)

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
        if queue.in_flight < queue.max_concurrency:
            queue.in_flight += 1
        else:
            await self._wait_for_turn(request)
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
            by_model[request.model] -= 1
            if not by_model[request.model]:
                del by_model[request.model]
            queue.release()

    async def _wait_for_turn(self, request: Request) -> None:
        """Wait in the queue within the row's limits, and add the wait to the request's record."""
        queue = self.queue
        started_at = time.perf_counter()
        if queue.waiting >= self.provider.row.max_queue:
            raise self._refuse(request, started_at)
        try:
            async with asyncio.timeout(self.provider.row.queue_timeout):
                await queue.wait_for_turn()
        except TimeoutError:
            raise self._refuse(request, started_at) from None
        finally:
            record = get_record(request)
            if record:
                record.queue_seconds += time.perf_counter() - started_at

    def _refuse(self, request: Request, started_at: float) -> GatewayError:
        """Note the refusal as an attempt, and return its error."""
        reason = f"The provider has its limit of {self.queue.max_concurrency} requests in hand."
        note_attempt(request, self.provider.prefix, "", ErrorCode.RATE_LIMITED.value, reason, started_at)
        message = f"{reason} Try again shortly, or raise `max_concurrency` in its row."
        return GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=1)
