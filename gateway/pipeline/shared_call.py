"""One upstream call, read by every identical request that arrives while it runs."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import aclosing, suppress

from adapters import jsontext
from adapters.base import Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Event, Finish, ReasoningDelta, Start, TextDelta, Usage

MAX_CACHED_REPLY_BYTES = 8 * 1024 * 1024
MAX_TOTAL_BUFFER_BYTES = 64 * 1024 * 1024
MAX_READ_AHEAD_BYTES = 256 * 1024
"""Every call may hold this much outside the total, so that large replies cannot keep small ones out of the cache."""
MAX_STALL_SECONDS = 5
"""How long a reader that takes nothing may hold up the others."""
_EVENT_OVERHEAD_BYTES = 64


class BufferBudget:
    """Counts the bytes that all calls in flight hold for the cache."""

    def __init__(self) -> None:
        self.used_bytes = 0


class _Reader:
    __slots__ = ("is_dropped", "unread", "waiter")

    def __init__(self, events: list[Event]) -> None:
        self.unread = deque(events)
        self.is_dropped = False
        self.waiter: asyncio.Future[None] | None = None
        """A bare future costs less for each event than an `asyncio.Event` does."""

    def wake(self) -> None:
        if self.waiter and not self.waiter.done():
            self.waiter.set_result(None)


class SharedCall:
    """Runs in a task of its own, so it outlives the request that began it. It ends when its last reader leaves.

    The call runs ahead of its readers while the reply is small enough to cache. After that, it keeps only the events
    that a reader has yet to take, and it waits for the readers that stream.
    """

    def __init__(self, source: Events, budget: BufferBudget, on_end: Callable[[list[Event] | None], None]) -> None:
        """`on_end` is called once: with the events of a complete reply, or with None if there is nothing to cache.

        No reader may join after that.
        """
        self._budget = budget
        self._on_end = on_end
        self._events: list[Event] = []
        self._is_cacheable = True
        self._reserved_bytes = 0
        self._has_ended = False
        self._error: Exception | None = None
        self._readers: list[_Reader] = []
        self._streaming_readers: list[_Reader] = []
        self._loop = asyncio.get_running_loop()
        self._caught_up: asyncio.Event | None = None
        self._task: asyncio.Task[None] | None = self._loop.create_task(self._pump(source))

    async def read(self, *, whole: bool) -> Events:
        """Every event from the first, as it comes. With `whole` they come at the end, and only if nothing failed."""
        reader = _Reader(self._events)
        self._readers.append(reader)
        try:
            if whole:
                while not self._has_ended:
                    reader.waiter = self._loop.create_future()
                    await reader.waiter
                if self._error:
                    raise self._error
            else:
                self._streaming_readers.append(reader)
            while True:
                while reader.unread:
                    yield reader.unread.popleft()
                if reader.is_dropped:
                    raise _fell_behind()
                if self._has_ended:
                    break
                if self._caught_up:
                    self._caught_up.set()
                reader.waiter = self._loop.create_future()
                await reader.waiter
            if self._error:
                raise self._error
        finally:
            if not reader.is_dropped:
                self._remove(reader)

    async def _pump(self, source: Events) -> None:
        held_bytes = 0
        try:
            async with aclosing(source):
                async for event in source:
                    self._events.append(event)
                    for reader in self._readers:
                        reader.unread.append(event)
                    for reader in self._streaming_readers:
                        reader.wake()
                    held_bytes += _size_of(event)
                    if held_bytes > MAX_READ_AHEAD_BYTES and not self._reserve(held_bytes):
                        await self._make_room()
                        held_bytes = 0
        except Exception as error:
            if self._readers:
                self._error = error
            self._end(None)
        else:
            self._end(self._events)

    def _reserve(self, held_bytes: int) -> bool:
        """Raise this call's share of the budget to `held_bytes`, and say whether the limits allowed that."""
        total = self._budget.used_bytes - self._reserved_bytes + held_bytes
        if not self._is_cacheable or held_bytes > MAX_CACHED_REPLY_BYTES or total > MAX_TOTAL_BUFFER_BYTES:
            return False
        self._budget.used_bytes, self._reserved_bytes = total, held_bytes
        return True

    def _release(self) -> None:
        self._budget.used_bytes -= self._reserved_bytes
        self._reserved_bytes = 0

    async def _make_room(self) -> None:
        """Give up on caching the reply, and wait until the readers that stream have taken all of it so far."""
        self._report(None)
        self._events = []
        self._caught_up = asyncio.Event()
        while lagging := {reader: len(reader.unread) for reader in self._streaming_readers if reader.unread}:
            self._caught_up.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(MAX_STALL_SECONDS):
                    await self._caught_up.wait()
            if not self._caught_up.is_set():
                self._drop([reader for reader, count in lagging.items() if len(reader.unread) == count])
        self._release()

    def _drop(self, stalled: list[_Reader]) -> None:
        """If every reader has stalled, nobody is held up, and the server closes their connections in time."""
        if len(stalled) < len(self._readers):
            for reader in stalled:
                reader.is_dropped = True
                reader.unread.clear()
                self._remove(reader)

    def _remove(self, reader: _Reader) -> None:
        self._readers.remove(reader)
        if reader in self._streaming_readers:
            self._streaming_readers.remove(reader)
        if self._caught_up:
            self._caught_up.set()
        if self._readers:
            return
        if self._task and not self._has_ended:
            self._end(None)
            self._task.cancel()
        self._release()
        # The error, and a cancelled task, lead back here through their tracebacks. Such a cycle would keep the prompt.
        self._error = self._task = None

    def _end(self, events: list[Event] | None) -> None:
        self._has_ended = True
        for reader in self._readers:
            reader.wake()
        self._report(events)

    def _report(self, events: list[Event] | None) -> None:
        if self._is_cacheable:
            self._is_cacheable = False
            self._on_end(events)


def _size_of(event: Event) -> int:
    """Roughly the memory that an event takes. The usual kinds are measured without encoding them."""
    if (type(event) is TextDelta and not event.logprobs) or type(event) is ReasoningDelta:
        return _EVENT_OVERHEAD_BYTES + len(event.text)
    if type(event) in (Start, Finish) or (type(event) is Usage and not event.extra):
        return _EVENT_OVERHEAD_BYTES
    return _EVENT_OVERHEAD_BYTES + len(jsontext.encode(event))


def _fell_behind() -> GatewayError:
    message = (
        f"The client read nothing for {MAX_STALL_SECONDS} s of a large reply that it shared with an identical request. "
        "Try again, or send `Cache-Control: no-store` to get a call of your own."
    )
    return GatewayError(ErrorCode.TIMEOUT, message)
