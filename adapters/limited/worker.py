"""This module is the server's end of one `bridges.limited` process. Every method blocks."""

import pickle
import subprocess
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

from adapters.processes import child_environment, python_module
from bridges.limited.messages import MAX_ELAPSED_SECONDS, MAX_MEMORY_BYTES, Outcome, read_message, write_message

_PRELOADED_MODULES = (
    "adapters.translate.tools.check",
    "adapters.translate.tools.scanner",
    "adapters.translate.tools.validation",
)
"""These modules serve chat requests, which should not wait for an import after each call that was stopped."""
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 0.25
"""The worker's own timer gets this long to act first, since the worker recovers from that more quickly."""


class Worker:
    """This class makes calls in one process. Once `is_usable` is false, the caller must close it."""

    def __init__(self, seconds: float) -> None:
        """Start the process, and allow each call `seconds` of processor time."""
        self.is_usable = True
        self._seconds = seconds
        command = python_module("bridges.limited", str(seconds), *_PRELOADED_MODULES)
        self._process = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=child_environment({}))
        # A read from a pipe cannot time out on Windows, so a second thread reads while the first keeps watch.
        self._pipes = ThreadPoolExecutor(1, "limited-pipes")
        self._is_ready = False

    def call(self, message: bytes) -> Outcome:
        """Send a pickled call to the process, and return its outcome."""
        try:
            if not self._is_ready:
                self._pipes.submit(self._receive).result(MAX_ELAPSED_SECONDS)
                self._is_ready = True
            outcome = self._watch(self._pipes.submit(self._exchange, message))
        except (EOFError, OSError):
            outcome = Outcome("crashed")
        if outcome.kind in ("crashed", "out of memory"):
            self.is_usable = False
        return outcome

    def close(self) -> None:
        for process in self._processes():
            with suppress(psutil.Error):
                process.kill()
        self._pipes.shutdown()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()
        self._process.wait(MAX_ELAPSED_SECONDS)

    def _exchange(self, message: bytes) -> Outcome:
        write_message(self._process.stdin, message)
        return self._receive()

    def _receive(self) -> Outcome:
        outcome: Outcome = pickle.loads(read_message(self._process.stdout))
        return outcome

    def _watch(self, reply: Future[Outcome]) -> Outcome:
        """Wait for the reply, and enforce the limits that the operating system may not."""
        if wait([reply], _POLL_SECONDS).done:
            return reply.result()
        processes = self._processes()
        deadline = time.monotonic() + MAX_ELAPSED_SECONDS
        seconds_before, _ = _usage(processes)
        while not wait([reply], _POLL_SECONDS).done:
            seconds, memory_bytes = _usage(processes)
            if memory_bytes > MAX_MEMORY_BYTES:
                return Outcome("out of memory")
            if seconds - seconds_before > self._seconds + _GRACE_SECONDS or time.monotonic() > deadline:
                self.is_usable = False
                return Outcome("out of time")
        return reply.result()

    def _processes(self) -> list[psutil.Process]:
        """Return the worker's process and its descendants.

        The process that does the work is a descendant. On Unix the worker forks it. On Windows, a virtual
        environment's python.exe is only a launcher, which starts the real interpreter.
        """
        try:
            return [self._process, *self._process.children(recursive=True)]
        except psutil.Error:
            return []


def _usage(processes: list[psutil.Process]) -> tuple[float, int]:
    """Return the processes' total processor time in seconds, and their total memory in bytes."""
    seconds = 0.0
    memory_bytes = 0
    for process in processes:
        with suppress(psutil.Error):
            times = process.cpu_times()
            seconds += times.user + times.system
            memory_bytes += process.memory_info().rss
    return seconds, memory_bytes
