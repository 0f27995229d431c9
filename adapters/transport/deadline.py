"""Timeouts for the hot path. `asyncio.timeout` sets and cancels a timer at each use, which costs more than a chunk."""

import asyncio
import threading
from time import monotonic
from types import TracebackType
from typing import Self

_TICK_SECONDS = 0.05


class _Clock:
    """Looks at a loop's deadlines 20 times a second, while there are any."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.deadlines: set[Deadline] = set()
        self.is_ticking = False

    def tick(self) -> None:
        now = monotonic()
        for deadline in [one for one in self.deadlines if one.ends_at <= now]:
            deadline.on_due()
        self.is_ticking = bool(self.deadlines)
        if self.is_ticking:
            self.loop.call_later(_TICK_SECONDS, self.tick)


_thread = threading.local()


class Deadline:
    """Ends its `with` block with `TimeoutError`, up to a tick late. It can be entered again and again."""

    __slots__ = ("_cancels", "_clock", "_has_expired", "_task", "ends_at", "seconds")

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        loop, clock = asyncio.get_running_loop(), getattr(_thread, "clock", None)
        if not (clock and clock.loop is loop):
            clock = _thread.clock = _Clock(loop)
        self._clock: _Clock = clock

    def __enter__(self) -> Self:
        self.ends_at, self._has_expired = monotonic() + self.seconds, False
        self._task = asyncio.current_task(self._clock.loop)
        (clock := self._clock).deadlines.add(self)
        if not clock.is_ticking:
            clock.is_ticking = True
            self._clock.loop.call_later(_TICK_SECONDS, clock.tick)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._clock.deadlines.discard(self)
        # A task that ends in an error leads back here through the traceback. Such a cycle would keep the prompt.
        task, self._task = self._task, None
        if self._has_expired and task and task.uncancel() <= self._cancels and kind is asyncio.CancelledError:
            del task  # This frame is in the traceback too.
            raise TimeoutError from error

    def on_due(self) -> None:
        self.expire()

    def expire(self) -> None:
        """End the block now. It must be under way, in another task."""
        if self._task and not self._has_expired:
            self._has_expired, self._cancels, self.ends_at = True, self._task.cancelling(), float("inf")
            self._task.cancel()
