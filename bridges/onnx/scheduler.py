"""This module shares a model between requests, which take one step each in turn."""

import time
import traceback
from collections.abc import Callable, Generator
from itertools import islice
from typing import Any, TypeAlias

from bridges.protocol import BridgeError, Cancel, Command, Done, Error, Progress, Reply, Setup

MAX_RUNNING_REQUESTS = 8
"""Each running request holds a KV cache. The others wait in order of arrival."""
_HEARTBEAT_SECONDS = 1

Send: TypeAlias = Callable[[Reply], None]
Job: TypeAlias = Generator[None, None, None]
"""A job is the work on one request. Each step runs the model at most once."""


class Scheduler:
    """The scheduler turns each request into a job with `start`, and runs the jobs' steps in turn.

    With a `max_running` of None, every request takes turns and none waits for another to end.
    """

    def __init__(
        self, start: Callable[[Any, Send], Job], send: Send, max_running: int | None = MAX_RUNNING_REQUESTS
    ) -> None:
        self.current: int | None = None
        """This is the id of the request whose step is under way."""
        self._start = start
        self._send = send
        self._max_running = max_running
        self._jobs: dict[int, Job] = {}
        self._running: list[int] = []
        self._next_heartbeat_at = 0.0

    @property
    def idle(self) -> bool:
        return not self._jobs

    def handle(self, command: Command) -> None:
        """Queue a new request, or cancel one."""
        if isinstance(command, Cancel):
            if command.id in self._jobs:
                self._end(command.id)
                self._send(Done(command.id))
        elif not isinstance(command, Setup):
            try:
                self._jobs[command.id] = self._start(command, self._send)
            except Exception as error:
                self._fail(command.id, error)

    def run_step(self) -> None:
        """Run one step of the request whose turn it is. A request that has just been admitted goes first."""
        admitted = islice(self._jobs, self._max_running)
        newcomers = [request_id for request_id in admitted if request_id not in self._running]
        self._running = newcomers + self._running
        if not self._running:
            return
        request_id = self._running.pop(0)
        self.current = request_id
        self._running.append(request_id)
        try:
            next(self._jobs[request_id])
        except StopIteration:
            self._end(request_id)
        except Exception as error:
            self._fail(request_id, error)
        self.current = None
        if time.monotonic() >= self._next_heartbeat_at:
            self._send(Progress())
            self._next_heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS

    def _end(self, request_id: int) -> None:
        job = self._jobs.pop(request_id, None)
        if job:
            job.close()
        if request_id in self._running:
            self._running.remove(request_id)

    def _fail(self, request_id: int, error: Exception) -> None:
        self._end(request_id)
        if isinstance(error, BridgeError):
            self._send(error.line(request_id))
            return
        traceback.print_exception(error)
        message = f"The local model failed ({type(error).__name__}). The server's log has the details."
        self._send(Error("internal_error", message, request_id))
