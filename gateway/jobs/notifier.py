"""This module sends each job's events to a cluster's other nodes, through PostgreSQL's NOTIFY.

A notification can be lost, so nothing may depend on one for more than speed.
"""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from adapters import jsontext
from gateway.jobs.records import NOT_STORED, JobEvent
from gateway.storage.sql.postgres import connect

if TYPE_CHECKING:
    from psycopg import Connection

MAX_PAYLOAD_BYTES = 7900  # PostgreSQL's limit is 8,000 bytes.
MAX_UNSENT_NOTIFICATIONS = 10_000
LISTEN_SECONDS = 0.05
RECONNECT_SECONDS = 1
_FAR_AHEAD = 2**32
"""This replaces a stored event's number. A follower then sees a gap, and reads the events from the database."""
_decode_payload = msgspec.json.Decoder(tuple[str, JobEvent]).decode


class Notifier:
    """This class sends and receives notifications on a thread and a connection of its own."""

    def __init__(self, url: str, on_event: Callable[[str, JobEvent], object]) -> None:
        """`on_event` is called on the notifier's thread, with the job's id and each event from another node."""
        self._url = url
        self._on_event = on_event
        self._unsent = deque[bytes](maxlen=MAX_UNSENT_NOTIFICATIONS)
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="notifier", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def send(self, job_id: str, event: JobEvent) -> None:
        """Queue a notification of the event. A stored event is sent without its data, and one too large is dropped."""
        if event.number != NOT_STORED:
            event = JobEvent(_FAR_AHEAD, event.kind, "{}")
        payload = jsontext.encode((job_id, event))
        if len(payload) <= MAX_PAYLOAD_BYTES:
            self._unsent.append(payload)

    def _run(self) -> None:
        """Send and receive until `stop` is called, and connect again after any failure."""
        import psycopg  # A server outside a cluster must start even where psycopg cannot be loaded.

        while not self._stopped.is_set():
            with suppress(psycopg.Error), connect(self._url, autocommit=True) as connection:
                connection.execute("LISTEN hobgate_jobs")
                while not self._stopped.is_set():
                    self._send_queued(connection)
                    self._receive(connection)
            self._stopped.wait(RECONNECT_SECONDS)

    def _send_queued(self, connection: "Connection[Any]") -> None:
        while self._unsent:
            payload = self._unsent.popleft().decode()
            connection.execute("SELECT pg_notify('hobgate_jobs', %s)", [payload])

    def _receive(self, connection: "Connection[Any]") -> None:
        """Pass on the notifications that other nodes send within `LISTEN_SECONDS`."""
        for notification in connection.notifies(timeout=LISTEN_SECONDS):
            if notification.pid == connection.info.backend_pid:
                continue
            with suppress(msgspec.DecodeError):
                job_id, event = _decode_payload(notification.payload)
                self._on_event(job_id, event)
