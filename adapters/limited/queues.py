"""This module keeps three queues of calls, each with a worker that allows more time than the one before.

A call starts in the first queue, and starts again in the next whenever it runs out of time. A costly call therefore
delays a cheap one only by the first queue's allowance. Each queue takes turns between schemas, so that a burst of calls
with one schema delays the others no more than a single call does.
"""

import asyncio
import copy
import pickle
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from adapters.errors import ErrorCode, GatewayError
from adapters.limited.round_robin import RoundRobinQueue
from bridges.limited.messages import MAX_MEMORY_BYTES, Outcome

if TYPE_CHECKING:
    from adapters.limited.worker import Worker

T = TypeVar("T")

MAX_PROCESSOR_SECONDS = 2
MAX_QUEUED_CALLS = 4096
MAX_QUEUED_SECONDS = 60
MAX_REMEMBERED_CALLS = 1024
MAX_FIRST_QUEUE_BYTES = 1 << 20
"""A larger call starts in the second queue, since just reading it would hold up the first."""


class LimitExceeded(Exception):
    """The call was stopped. The message ends a sentence about it, as in "takes over 2 s"."""


class _Call(NamedTuple):
    message: bytes
    identity: int
    """Identical calls have the same identity. It decides only where and when a call runs, and never its result."""
    group_key: int
    outcome: Future[Outcome]
    deadline: float
    """The call is refused if it is still in a queue at this time."""


class _CostlyCalls:
    """This class remembers the identities of the latest calls that needed the last queue.

    It remembers whole calls and not schemas, because a schema that is costly for one value can be cheap for another.
    """

    def __init__(self) -> None:
        self._identities: OrderedDict[int, None] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, identity: int) -> bool:
        return identity in self._identities

    def add(self, identity: int) -> None:
        with self._lock:
            self._identities[identity] = None
            while len(self._identities) > MAX_REMEMBERED_CALLS:
                self._identities.popitem(last=False)

    def discard(self, identity: int) -> None:
        with self._lock:
            self._identities.pop(identity, None)


async def run_limited(function: Callable[..., T], *arguments: Any, group: object = None) -> T:
    """Call the function in a worker process, and return its result or raise its exception.

    Calls of one function with the same `group`, such as a schema, share their turns in the queues.
    Raise `LimitExceeded` if the call is stopped, or `GatewayError` if the workers are overloaded.
    """
    return cast("T", _unwrap(await asyncio.wrap_future(_submit(function, arguments, group))))


def run_limited_blocking(function: Callable[..., T], *arguments: Any, group: object = None) -> T:
    """Do the same as `run_limited`, for code that runs in a thread."""
    return cast("T", _unwrap(_submit(function, arguments, group).result()))


def _submit(function: Callable[..., object], arguments: tuple[Any, ...], group: object) -> Future[Outcome]:
    """Queue a call, and return the future of its outcome."""
    message = pickle.dumps(partial(function, *arguments))
    call = _Call(
        message=message,
        identity=hash(message),
        group_key=hash((function.__qualname__, pickle.dumps(group))),
        outcome=Future(),
        deadline=time.monotonic() + MAX_QUEUED_SECONDS,
    )
    if call.identity in _COSTLY_CALLS:
        _THIRD.add(call)
    elif len(message) > MAX_FIRST_QUEUE_BYTES:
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
        self._calls: RoundRobinQueue[_Call] = RoundRobinQueue(MAX_QUEUED_CALLS)
        self._worker: Worker | None = None
        self._started = threading.Lock()

    def add(self, call: _Call) -> None:
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._serve, name="limited", daemon=True).start()
        evicted_call = self._calls.put(call, call.group_key, call.identity)
        if evicted_call:
            _finish(evicted_call, Outcome("overloaded"))

    def _serve(self) -> None:
        while True:
            self._run_next()

    def _run_next(self) -> None:
        """Wait for a call and run it, or end an idle worker. Returning frees the call before the next wait."""
        call = self._calls.get(timeout=self._idle_seconds if self._worker else None)
        if call:
            self._run(call)
        else:
            self._end_worker()

    def _run(self, call: _Call) -> None:
        """Run one call and finish it, or pass it to the next queue if it needs another try."""
        if call.outcome.cancelled():
            return
        if time.monotonic() > call.deadline:
            _finish(call, Outcome("overloaded"))
            return
        if self._next_queue and call.identity in _COSTLY_CALLS:  # An identical call ran while this one waited.
            _THIRD.add(call)
            return
        try:
            outcome = self._ask_worker(call.message)
        except Exception as error:  # This thread serves every caller, so it must outlive any one failure.
            outcome = Outcome("raised", error)
            self._end_worker()
        if outcome.kind != "out of time":
            # A call that has now finished may have been slow only by chance, so its next run starts in front again.
            _COSTLY_CALLS.discard(call.identity)
        elif self is not _FIRST:  # An import is enough to make a cheap call run out of the first allowance.
            _COSTLY_CALLS.add(call.identity)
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


_COSTLY_CALLS = _CostlyCalls()
# The slower workers may have taken much memory, so they end soon.
_THIRD = _Queue(MAX_PROCESSOR_SECONDS, idle_seconds=5, next_queue=None)
_SECOND = _Queue(0.2, idle_seconds=5, next_queue=_THIRD)
_FIRST = _Queue(0.02, idle_seconds=600, next_queue=_SECOND)
