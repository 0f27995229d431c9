"""This module keeps three queues of calls, each with a worker that allows more time than the one before.

A call starts in the first queue, and starts again in the next whenever it runs out of time. A costly call therefore
delays a cheap one only by the first queue's allowance.
"""

import asyncio
import copy
import pickle
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from adapters.errors import ErrorCode, GatewayError
from bridges.limited.messages import MAX_MEMORY_BYTES, Outcome

if TYPE_CHECKING:
    from adapters.limited.worker import Worker

T = TypeVar("T")

MAX_PROCESSOR_SECONDS = 2
MAX_QUEUED_CALLS = 4096
MAX_QUEUED_SECONDS = 60
MAX_FIRST_QUEUE_BYTES = 1 << 20
"""A larger call starts in the second queue, since just reading it would hold up the first."""


class LimitExceeded(Exception):
    """The call was stopped. The message ends a sentence about it, as in "takes over 2 s"."""


class _Call(NamedTuple):
    message: bytes
    outcome: Future[Outcome]
    deadline: float
    """The call is refused if it is still in a queue at this time."""


async def run_limited(function: Callable[..., T], *arguments: Any) -> T:
    """Call the function in a worker process, and return its result or raise its exception.

    Raise `LimitExceeded` if the call is stopped, or `GatewayError` if the workers are overloaded.
    """
    return cast("T", _unwrap(await asyncio.wrap_future(_submit(partial(function, *arguments)))))


def run_limited_blocking(function: Callable[..., T], *arguments: Any) -> T:
    """Do the same as `run_limited`, for code that runs in a thread."""
    return cast("T", _unwrap(_submit(partial(function, *arguments)).result()))


def _submit(function: Callable[[], object]) -> Future[Outcome]:
    """Queue a call, and return the future of its outcome."""
    call = _Call(pickle.dumps(function), Future(), time.monotonic() + MAX_QUEUED_SECONDS)
    if len(call.message) > MAX_FIRST_QUEUE_BYTES:
        _SECOND.add(call)
    else:
        _FIRST.add(call)
    return call.outcome


def _unwrap(outcome: Outcome) -> object:
    """Return the call's result, or raise the exception that its outcome stands for."""
    match outcome.kind:
        case "returned":
            return outcome.value
        case "raised":
            # The original would form a cycle with this frame, and so keep the caller's prompt in memory.
            raise copy.copy(cast("Exception", outcome.value))
        case "out of time":
            raise LimitExceeded(f"takes over {MAX_PROCESSOR_SECONDS} s")
        case "out of memory":
            raise LimitExceeded(f"takes over {MAX_MEMORY_BYTES >> 20} MB of memory")
        case "overloaded":
            message = "Too many costly schemas and patterns are waiting to be checked. Try again shortly."
            raise GatewayError(ErrorCode.RATE_LIMITED, message)
        case _:
            message = "The process that checks schemas and patterns failed. The server's log may say why."
            raise GatewayError(ErrorCode.INTERNAL_ERROR, message)


class _Queue:
    """This class runs calls one at a time in a worker that allows each `seconds` of processor time.

    Its thread starts with the first call. Its worker starts when it is needed, and ends after `idle_seconds`.
    """

    def __init__(self, seconds: float, idle_seconds: float, next_queue: "_Queue | None") -> None:
        self._seconds = seconds
        self._idle_seconds = idle_seconds
        self._next_queue = next_queue
        self._calls: queue.Queue[_Call] = queue.Queue(MAX_QUEUED_CALLS)
        self._worker: Worker | None = None
        self._started = threading.Lock()

    def add(self, call: _Call) -> None:
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._serve, name="limited", daemon=True).start()
        try:
            self._calls.put_nowait(call)
        except queue.Full:
            _finish(call, Outcome("overloaded"))

    def _serve(self) -> None:
        while True:
            try:
                self._run(self._calls.get(timeout=self._idle_seconds if self._worker else None))
            except queue.Empty:
                self._end_worker()

    def _run(self, call: _Call) -> None:
        """Run one call and finish it, or pass it to the next queue if it needs another try."""
        if call.outcome.cancelled():
            return
        if time.monotonic() > call.deadline:
            _finish(call, Outcome("overloaded"))
            return
        try:
            outcome = self._ask_worker(call.message)
        except Exception as error:  # This thread serves every caller, so it must outlive any one failure.
            outcome = Outcome("raised", error)
            self._end_worker()
        # A crash may be none of this call's doing, as when the worker was killed while it was idle.
        if self._next_queue and outcome.kind in ("out of time", "crashed"):
            self._next_queue.add(call)
        else:
            _finish(call, outcome)

    def _ask_worker(self, message: bytes) -> Outcome:
        from adapters.limited.worker import Worker  # psutil would slow every start.

        if self._worker is None:
            self._worker = Worker(self._seconds)
        outcome = self._worker.call(message)
        if not self._worker.is_usable:
            self._end_worker()
        return outcome

    def _end_worker(self) -> None:
        worker = self._worker
        self._worker = None
        if worker:
            worker.close()


def _finish(call: _Call, outcome: Outcome) -> None:
    with suppress(InvalidStateError):  # The caller has left.
        call.outcome.set_result(outcome)


# The slower workers may have taken much memory, so they end soon.
_THIRD = _Queue(MAX_PROCESSOR_SECONDS, idle_seconds=5, next_queue=None)
_SECOND = _Queue(0.2, idle_seconds=5, next_queue=_THIRD)
_FIRST = _Queue(0.02, idle_seconds=600, next_queue=_SECOND)
