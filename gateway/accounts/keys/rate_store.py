"""This module keeps the last minute's requests and tokens of the keys with limits, for all processes on one home.

It uses sqlite3 directly, since it runs before each such request. Its rows last a minute, so it needs no migrations.
"""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from adapters.errors import GatewayError
from gateway.storage.sql.sqlite import enable_write_ahead_log, translate_errors

log = logging.getLogger(__name__)
T = TypeVar("T")
WINDOW_SECONDS = 60
_MAX_WAIT_SECONDS = 5
_PAUSE_AFTER_FAILURE_SECONDS = 5
_MAX_LOCK_WAIT_SECONDS = 1
_CREATE_TABLES = """
CREATE TABLE IF NOT EXISTS requests (
    key_id TEXT, number INTEGER, time FLOAT, PRIMARY KEY (key_id, number)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS requests_by_time ON requests (time);
CREATE TABLE IF NOT EXISTS tokens (
    key_id TEXT, name TEXT, tokens INTEGER, ends_at FLOAT, PRIMARY KEY (key_id, name)
) WITHOUT ROWID;
"""
# A request lies in the future if the clock has been set back.
_DELETE_OUTSIDE_WINDOW = "DELETE FROM requests WHERE time <= ? OR time > ?"
_SELECT_LAST_NUMBER = "SELECT coalesce(max(number), 0) FROM requests WHERE key_id = ?"
_SELECT_TIME = "SELECT time FROM requests WHERE key_id = ? AND number = ?"


class RateStore:
    """This class counts requests in `rates.db`, which it makes on first use. It blocks, and is for one thread."""

    def __init__(self, home: Path) -> None:
        self._file = home / "rates.db"
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    def count(self, key_id: str, limit: int) -> float:
        """Count a request and return 0, or return the seconds until the key has room for one."""
        with self.transaction() as connection:
            now = time.time()
            connection.execute(_DELETE_OUTSIDE_WINDOW, (now - WINDOW_SECONDS, now))
            # Requests are numbered so that the cost of this check does not grow with the limit: the key is at its
            # limit if the request that came `limit` places before this one is still in the window.
            (last_number,) = connection.execute(_SELECT_LAST_NUMBER, (key_id,)).fetchone()
            number = last_number + 1
            blocking_request = connection.execute(_SELECT_TIME, (key_id, number - limit)).fetchone()
            if blocking_request:
                return float(blocking_request[0]) + WINDOW_SECONDS - now
            connection.execute("INSERT INTO requests VALUES (?, ?, ?)", (key_id, number, now))
            return 0

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Begin a transaction that keeps other processes out. A failure is a `GatewayError`."""
        with translate_errors(self._file), self._get_connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _get_connection(self) -> sqlite3.Connection:
        """Return a connection that stays open, since opening one for each request would sync the disk each time.

        It is opened again if the file has been deleted or replaced.
        """
        with suppress(FileNotFoundError):
            if self._connection and self._file.stat().st_ino == self._inode:
                return self._connection
        self.close()
        self._inode = None
        if not self._file.exists():
            self._file.touch(mode=0o600)
        self._connection = sqlite3.connect(self._file, timeout=_MAX_LOCK_WAIT_SECONDS)
        enable_write_ahead_log(self._connection)
        self._connection.executescript(_CREATE_TABLES)
        self._inode = self._file.stat().st_ino
        return self._connection


class RateFile:
    """This class runs work on a `RateStore` on the store's own thread, and leaves it alone for a while if it fails."""

    def __init__(self, home: Path) -> None:
        self.store = RateStore(home)
        self._thread = ThreadPoolExecutor(1, "rates")
        self._paused_until = 0.0

    async def run(self, work: Callable[[], T]) -> T | None:
        """Return the work's result, or None if the file cannot be used."""
        if time.monotonic() < self._paused_until:
            return None
        try:
            async with asyncio.timeout(_MAX_WAIT_SECONDS):
                return await asyncio.wrap_future(self._thread.submit(work))
        except (GatewayError, TimeoutError) as error:
            if time.monotonic() >= self._paused_until:
                cause = str(error) or "The disk is too slow."
                log.warning("This process holds rate limits alone for now. %s", cause)
            self._paused_until = time.monotonic() + _PAUSE_AFTER_FAILURE_SECONDS
            return None

    async def aclose(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self.store.close))
