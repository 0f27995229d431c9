"""This module keeps track of who in this process is following which job."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from gateway.jobs.records import JobEvent

Listener: TypeAlias = Callable[[JobEvent], None]
"""A listener is called on the thread that publishes the event, so it must return at once."""


class Listeners:
    """This class holds each job's listeners. Any thread may use it."""

    def __init__(self) -> None:
        self._by_job: dict[str, set[Listener]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def subscribe(self, job_id: str, listener: Listener) -> Iterator[None]:
        """Call `listener` with each of the job's events until the block ends."""
        with self._lock:
            self._by_job.setdefault(job_id, set()).add(listener)
        try:
            yield
        finally:
            with self._lock:
                self._by_job[job_id].discard(listener)
                if not self._by_job[job_id]:
                    del self._by_job[job_id]

    def notify(self, job_id: str, event: JobEvent) -> None:
        """Call each of the job's listeners with the event."""
        with self._lock:
            listeners = list(self._by_job.get(job_id, ()))
        for listener in listeners:
            listener(event)
