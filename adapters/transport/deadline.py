"""This module provides a cheap timeout for code that runs once for each chunk of a stream.

`asyncio.timeout` sets and cancels a timer at each use, which costs more than handling the chunk. Here all the
deadlines of an event loop share one timer.
"""

import asyncio
import math
import threading
from time import monotonic
from types import TracebackType
from typing import Self

_TICK_SECONDS = 0.05


class _Clock:
    """This class checks the deadlines of one event loop at every tick, for as long as there are any."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.deadlines: set[Deadline] = set()
        self.is_ticking = False

    def tick(self) -> None:
        now = monotonic()
        due_deadlines = [deadline for deadline in self.deadlines if deadline.ends_at <= now]
        for deadline in due_deadlines:
            deadline.on_due()
        self.is_ticking = bool(self.deadlines)
        if self.is_ticking:
            self.loop.call_later(_TICK_SECONDS, self.tick)


_thread_state = threading.local()


class Deadline:
    """This context manager ends its block with `TimeoutError` after `seconds`, or up to one tick later.

    One instance can be entered many times in turn, and the time starts anew at each entry.
    """

    __slots__ = ("_clock", "_earlier_cancellations", "_has_expired", "_task", "ends_at", "latest_end", "seconds")

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.latest_end = math.inf
        """No entry ends later than this time of the monotonic clock."""
        loop = asyncio.get_running_loop()
        clock = getattr(_thread_state, "clock", None)
        if clock is None or clock.loop is not loop:
            clock = _Clock(loop)
            _thread_state.clock = clock
        self._clock: _Clock = clock
        self._task: asyncio.Task[object] | None = None
        self._earlier_cancellations = 0

    def __enter__(self) -> Self:
        clock = self._clock
        self._has_expired = False
        self.restart()
        clock.deadlines.add(self)
        if not clock.is_ticking:
            clock.is_ticking = True
            clock.loop.call_later(_TICK_SECONDS, clock.tick)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._clock.deadlines.discard(self)
        if not self._has_expired or self._task is None:
            # A task that ends in an error leads back here through the traceback. Such a cycle would keep the prompt.
            self._task = None
            return
        remaining_cancellations = self._task.uncancel()
        self._task = None
        # If something else has cancelled the task too, that cancellation must go on, and not become a timeout.
        if kind is asyncio.CancelledError and remaining_cancellations <= self._earlier_cancellations:
            raise TimeoutError from error

    def pause(self) -> None:
        """Let any time pass until `restart`. That costs far less than leaving the block and entering it again."""
        self.ends_at = math.inf

    def restart(self) -> None:
        """Start the time anew inside the block, for whichever task now runs it."""
        ends_at = monotonic() + self.seconds
        self.ends_at = ends_at if ends_at < self.latest_end else self.latest_end  # `min` would cost a call a chunk.
        self._task = asyncio.current_task(self._clock.loop)

    def on_due(self) -> None:
        """End the block. The clock calls this at each tick after `ends_at`, and a subclass may do something else."""
        self.expire()

    def expire(self) -> None:
        """End the block now, by cancelling its task. Call this from outside that task, while the block is running."""
        if self._task and not self._has_expired:
            self._has_expired = True
            self._earlier_cancellations = self._task.cancelling()
            self.ends_at = math.inf
            self._task.cancel()
