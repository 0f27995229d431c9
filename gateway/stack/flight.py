"""One upstream call, read by every identical request that arrives while it runs."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from adapters.base import Events
from adapters.events import Event


class Flight:
    """Runs in a task of its own, so it outlives the request that began it. It ends when its last reader leaves."""

    def __init__(self, source: Events, on_end: Callable[[list[Event] | None], None]) -> None:
        """`on_end` is called once: with the events if the reply was complete, else with None."""
        self._events: list[Event] = []
        self._error: Exception | None = None
        self._ended = False
        self._on_end = on_end
        self._readers = 0
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(self._pump(source))

    async def read(self, *, whole: bool) -> Events:
        """Every event from the first, as it comes. With `whole` they come at the end, and only if nothing failed."""
        self._readers += 1
        try:
            while whole and not self._ended:
                self._changed.clear()
                await self._changed.wait()
            position = len(self._events) if whole and self._error else 0
            while position < len(self._events) or not self._ended:
                if position < len(self._events):
                    yield self._events[position]
                    position += 1
                else:
                    self._changed.clear()
                    await self._changed.wait()
            if self._error:
                raise self._error
        finally:
            self._readers -= 1
            if not self._readers and not self._ended:
                self._end(None)
                self._task.cancel()

    async def _pump(self, source: Events) -> None:
        try:
            async with aclosing(source):
                async for event in source:
                    self._events.append(event)
                    self._changed.set()
        except Exception as error:
            self._error = error
            self._end(None)
        else:
            self._end(self._events)

    def _end(self, events: list[Event] | None) -> None:
        if not self._ended:
            self._ended = True
            self._changed.set()
            self._on_end(events)
