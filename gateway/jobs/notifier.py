"""Tells a cluster's other nodes of each job's events, through PostgreSQL's NOTIFY. News can be lost."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import msgspec

from adapters import jsontext
from gateway.jobs.records import JobEvent
from gateway.storage.sql.postgres import connect

_LONGEST = 7900  # PostgreSQL's limit is 8,000 bytes.
_AHEAD = 2**32
"""In place of a kept event's number. A follower that sees a gap reads the events from the database."""
_decode = msgspec.json.Decoder(tuple[str, JobEvent]).decode


class Notifier:
    def __init__(self, url: str, on_news: Callable[[str, JobEvent], object]) -> None:
        """`on_news` is called on another thread."""
        self._url = url
        self._on_news = on_news
        self._outgoing = deque[bytes](maxlen=10_000)
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="news", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def send(self, job_id: str, event: JobEvent) -> None:
        told = jsontext.encode((job_id, JobEvent(_AHEAD, event.kind, "{}") if event.number else event))
        if len(told) <= _LONGEST:
            self._outgoing.append(told)

    def _run(self) -> None:
        import psycopg  # A server outside a cluster must start where this cannot be loaded.

        while not self._stopped.is_set():
            with suppress(psycopg.Error), connect(self._url, autocommit=True) as connection:
                connection.execute("LISTEN hobgate_jobs")
                while not self._stopped.is_set():
                    while self._outgoing:
                        connection.execute("SELECT pg_notify('hobgate_jobs', %s)", [self._outgoing.popleft().decode()])
                    for notice in connection.notifies(timeout=0.05):
                        if notice.pid != connection.info.backend_pid:
                            with suppress(msgspec.DecodeError):
                                self._on_news(*_decode(notice.payload))
            self._stopped.wait(1)
