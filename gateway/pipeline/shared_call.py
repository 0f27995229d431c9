"""This module lets one call to a provider be read by every identical request that arrives while it runs."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import aclosing, suppress

from adapters import jsontext
from adapters.base import Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Event, Finish, ReasoningDelta, Start, TextDelta, Usage
from adapters.progress import Progress

MAX_CACHED_REPLY_BYTES = 8 * 1024 * 1024
MAX_TOTAL_BUFFER_BYTES = 64 * 1024 * 1024
MAX_READ_AHEAD_BYTES = 256 * 1024
"""Every call may hold this much outside the total, so that large replies cannot keep small ones out of the cache."""
MAX_STALL_SECONDS = 5
"""A reader that takes no event may hold up the others for this long, and is then dropped."""
_EVENT_OVERHEAD_BYTES = 64


class BufferBudget:
    """This class counts the bytes that all calls in flight hold for the cache."""

    def __init__(self) -> None:
        self.used_bytes = 0


class _Reader:
    """This class holds the events that one request has yet to take from a shared call."""

    __slots__ = ("is_dropped", "unread", "waiter")

    def __init__(self, events: list[Event]) -> None:
        self.unread = deque(events)
        self.is_dropped = False
        self.waiter: asyncio.Future[None] | None = None
        """The reader waits on a bare future, which costs less for each event than an `asyncio.Event` does."""

    def wake(self) -> None:
        if self.waiter and not self.waiter.done():
            self.waiter.set_result(None)


class SharedCall:
    """This class reads one reply from `source`, and hands each event to every reader.

    The call has a task of its own, so it outlives the request that began it. It ends when its last reader leaves.
    It runs ahead of its readers while the reply is small enough to cache. After that, it keeps only the events that
    a reader has yet to take, and it waits for the readers that stream.
    """

    def __init__(
        self,
        source: Events,
        budget: BufferBudget,
        on_end: Callable[[list[Event] | None], None],
        progress: Progress | None = None,
    ) -> None:
        """Start the call.

        `on_end` is called once: with the events of a complete reply, or with None if there is nothing to cache.
        No reader may join after that. `progress` is where `source` reports its progress.
        """
        self.progress = progress or Progress()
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
        self._reader_caught_up: asyncio.Event | None = None
        self.task: asyncio.Task[None] | None = self._loop.create_task(self._distribute_events(source))

    async def read(self, *, stream: bool) -> Events:
        """Yield every event from the first. Without `stream` they all come at the end, and only if nothing failed."""
        reader = _Reader(self._events)
        self._readers.append(reader)
        try:
            if stream:
                self._streaming_readers.append(reader)
            else:
                while not self._has_ended:
                    reader.waiter = self._loop.create_future()
                    await reader.waiter
                if self._error:
                    raise self._error
            while True:
                while reader.unread:
                    yield reader.unread.popleft()
                if reader.is_dropped:
                    raise _dropped_reader_error()
                if self._has_ended:
                    break
                if self._reader_caught_up:
                    self._reader_caught_up.set()
                reader.waiter = self._loop.create_future()
                await reader.waiter
            if self._error:
                raise self._error
        finally:
            if not reader.is_dropped:
                self._remove_reader(reader)

    async def _distribute_events(self, source: Events) -> None:
        """Hand each event of `source` to the readers, and pause when too many bytes are held for them."""
        held_bytes = 0
        try:
            async with aclosing(source):
                async for event in source:
                    self._events.append(event)
                    for reader in self._readers:
                        reader.unread.append(event)
                    for reader in self._streaming_readers:
                        reader.wake()
                    held_bytes += _estimate_bytes(event)
                    if held_bytes > MAX_READ_AHEAD_BYTES and not self._try_reserve_bytes(held_bytes):
                        await self._stop_caching_and_drain()
                        held_bytes = 0
        except Exception as error:
            if self._readers:
                self._error = error
            self._end(None)
        else:
            self._end(self._events)

    def _try_reserve_bytes(self, held_bytes: int) -> bool:
        """Raise this call's share of the budget to `held_bytes`, and say whether the limits allowed that."""
        total = self._budget.used_bytes - self._reserved_bytes + held_bytes
        if not self._is_cacheable or held_bytes > MAX_CACHED_REPLY_BYTES or total > MAX_TOTAL_BUFFER_BYTES:
            return False
        self._budget.used_bytes = total
        self._reserved_bytes = held_bytes
        return True

    def _release_bytes(self) -> None:
        self._budget.used_bytes -= self._reserved_bytes
        self._reserved_bytes = 0

    async def _stop_caching_and_drain(self) -> None:
        """Give up on caching the reply, and wait until the readers that stream have taken all of it so far."""
        self._call_on_end_once(None)
        self._events = []
        self._reader_caught_up = asyncio.Event()
        while any(reader.unread for reader in self._streaming_readers):
            backlogs = {reader: len(reader.unread) for reader in self._streaming_readers if reader.unread}
            self._reader_caught_up.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(MAX_STALL_SECONDS):
                    await self._reader_caught_up.wait()
            if not self._reader_caught_up.is_set():
                stalled = [reader for reader, backlog in backlogs.items() if len(reader.unread) == backlog]
                self._drop_stalled_readers(stalled)
        self._release_bytes()

    def _drop_stalled_readers(self, stalled: list[_Reader]) -> None:
        """Drop the stalled readers, unless there are no others.

        If every reader has stalled, nobody is held up, and the server closes their connections in time.
        """
        if len(stalled) < len(self._readers):
            for reader in stalled:
                reader.is_dropped = True
                reader.unread.clear()
                self._remove_reader(reader)

    def _remove_reader(self, reader: _Reader) -> None:
        """Forget a reader. If it was the last, cancel the call and release what the call holds."""
        self._readers.remove(reader)
        if reader in self._streaming_readers:
            self._streaming_readers.remove(reader)
        if self._reader_caught_up:
            self._reader_caught_up.set()
        if self._readers:
            return
        if self.task and not self._has_ended:
            self._end(None)
            self.task.cancel()
        self._release_bytes()
        # The error and a cancelled task both refer to this object through their tracebacks. Such a cycle would keep
        # the prompt in memory.
        self._error = None
        self.task = None

    def _end(self, events: list[Event] | None) -> None:
        """Mark the call as ended, and wake its readers. `events` is the complete reply, or None if there is none."""
        self._has_ended = True
        for reader in self._readers:
            reader.wake()
        self._call_on_end_once(events)

    def _call_on_end_once(self, events: list[Event] | None) -> None:
        if self._is_cacheable:
            self._is_cacheable = False
            self._on_end(events)


def _estimate_bytes(event: Event) -> int:
    """Return roughly the memory that an event takes. The usual kinds are measured without encoding them."""
    if (type(event) is TextDelta and not event.logprobs) or type(event) is ReasoningDelta:
        return _EVENT_OVERHEAD_BYTES + len(event.text)
    if type(event) in (Start, Finish) or (type(event) is Usage and not event.extra):
        return _EVENT_OVERHEAD_BYTES
    return _EVENT_OVERHEAD_BYTES + len(jsontext.encode(event))


def _dropped_reader_error() -> GatewayError:
    message = (
        f"The client read nothing for {MAX_STALL_SECONDS} s of a large reply that it shared with an identical request. "
        "Try again, or send `Cache-Control: no-store` to get a call of your own."
    )
    return GatewayError(ErrorCode.TIMEOUT, message)
