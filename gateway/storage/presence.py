"""This module tells which of the processes that share a database are alive, by locks that end with their process."""

import secrets
import time
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from gateway.storage.sql.postgres import PostgresSession

_MAX_RECONNECT_SECONDS = 5
_MAX_REMEMBERED_PROCESSES = 1000


class Presence(Protocol):
    """A presence shows that this process is alive, and tests whether others are.

    Call its methods inside a transaction that writes, so that processes take turns.
    """

    name: str
    """This is the name of this process, which no other has had."""

    def announce(self) -> None:
        """Take this process's lock, unless it has it already."""

    def has_died(self, name: str) -> bool:
        """Return whether the process that announced itself by this name has ended."""


class FilePresence:
    """This presence is for one machine, on which each process locks a file of its own."""

    def __init__(self, folder: Path) -> None:
        self.name = secrets.token_hex(8)
        self._folder = folder
        self._lock = FileLock(folder / f"{self.name}.lock", thread_local=False)

    def announce(self) -> None:
        """Lock this process's file, after deleting the files that dead processes have left."""
        if self._lock.is_locked:
            return
        self._folder.mkdir(exist_ok=True)
        for file in self._folder.glob("*.lock"):
            if not is_locked(file):
                file.unlink(missing_ok=True)
        self._lock.acquire(timeout=0)

    def has_died(self, name: str) -> bool:
        return name != self.name and not is_locked(self._folder / f"{name}.lock")


def is_locked(file: Path) -> bool:
    """Return whether a live process holds the lock on this file."""
    if not file.exists():
        return False
    try:
        with FileLock(file, timeout=0):
            return False
    except Timeout:
        return True


class PostgresPresence:
    """This presence is for a cluster, in which each process holds an advisory lock on its connection."""

    def __init__(self, session: PostgresSession) -> None:
        self.name = secrets.token_hex(8)
        self._session = session
        self._absent_since: dict[str, float] = {}

    def announce(self) -> None:
        self._session.keep_lock(self.name)

    def has_died(self, name: str) -> bool:
        """Return whether the process's lock has been free for some seconds.

        A live process loses its lock when PostgreSQL restarts, so it is given time to take the lock again.
        """
        if name == self.name or self._session.is_locked(name):
            self._absent_since.pop(name, None)
            return False
        if len(self._absent_since) >= _MAX_REMEMBERED_PROCESSES:
            self._absent_since.clear()
        now = time.monotonic()
        absent_since = self._absent_since.setdefault(name, now)
        return now - absent_since > _MAX_RECONNECT_SECONDS
