"""Tells which of the processes that share a database are alive, by locks that end with their process."""

import secrets
import time
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from filelock import FileLock, Timeout

from gateway.storage.sql.plain import Transaction

if TYPE_CHECKING:
    from gateway.storage.sql.postgres import PostgresTables

_MAX_RECONNECT_SECONDS = 5
_MAX_REMEMBERED_PROCESSES = 1000


class Presence(Protocol):
    """Call its methods inside a transaction that writes, so that processes take turns."""

    name: str
    """This process's name, which no other has had."""

    def announce(self) -> None:
        """Take this process's lock, unless it has it already."""

    def has_died(self, db: Transaction, name: str) -> bool:
        """Whether the process that announced itself by this name has ended."""


class FilePresence:
    """Each process locks a file of its own."""

    def __init__(self, folder: Path) -> None:
        self.name = secrets.token_hex(8)
        self._folder = folder
        self._lock = FileLock(folder / f"{self.name}.lock", thread_local=False)

    def announce(self) -> None:
        if self._lock.is_locked:
            return
        self._folder.mkdir(exist_ok=True)
        for file in self._folder.glob("*.lock"):
            if not _is_locked(file):
                file.unlink(missing_ok=True)
        self._lock.acquire(timeout=0)

    def has_died(self, db: Transaction, name: str) -> bool:
        return name != self.name and not _is_locked(self._folder / f"{name}.lock")


def _is_locked(file: Path) -> bool:
    if not file.exists():
        return False
    try:
        with FileLock(file, timeout=0):
            return False
    except Timeout:
        return True


class PostgresPresence:
    """Each process holds an advisory lock on its connection."""

    def __init__(self, tables: "PostgresTables") -> None:
        self.name = secrets.token_hex(8)
        self._tables = tables
        self._absent_since: dict[str, float] = {}

    def announce(self) -> None:
        self._tables.keep_lock(self.name)

    def has_died(self, db: Transaction, name: str) -> bool:
        """A live process loses its lock when PostgreSQL restarts, so it is given time to take the lock again."""
        if name == self.name or self._tables.is_locked(db, name):
            self._absent_since.pop(name, None)
            return False
        if len(self._absent_since) >= _MAX_REMEMBERED_PROCESSES:
            self._absent_since.clear()
        now = time.monotonic()
        return now - self._absent_since.setdefault(name, now) > _MAX_RECONNECT_SECONDS
