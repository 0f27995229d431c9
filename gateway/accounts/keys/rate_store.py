"""The last minute's requests of each key that has a rate limit, shared by all processes on one home."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from gateway.storage.sql.plain import Schema, SqliteTables

WINDOW_SECONDS = 60
_MAX_LOCK_WAIT_SECONDS = 1
_SCHEMA = Schema(
    "rates",
    1,
    """CREATE TABLE requests (key_id TEXT, number INTEGER, time FLOAT, PRIMARY KEY (key_id, number)) WITHOUT ROWID;
    CREATE INDEX requests_by_time ON requests (time)""",
)


class RateStore:
    """Use it from one thread. It blocks, and makes its file only when it first counts a request."""

    def __init__(self, home: Path) -> None:
        self._file = SqliteTables(home, _SCHEMA)
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    def count(self, key_id: str, limit: int) -> float:
        """Count a request and return 0, or return the seconds until the key has room for one."""
        with self._file.translate_errors(), self._connected() as db:
            db.execute("BEGIN IMMEDIATE")
            now = time.time()
            # A request lies in the future if the clock has been set back.
            db.execute("DELETE FROM requests WHERE time <= ?1 OR time > ?2", (now - WINDOW_SECONDS, now))
            # Requests are numbered so that the cost of this check does not grow with the limit.
            (last,) = db.execute("SELECT max(number) FROM requests WHERE key_id = ?1", (key_id,)).fetchone()
            number = (last or 0) + 1
            query = "SELECT time FROM requests WHERE key_id = ?1 AND number = ?2"
            if oldest := db.execute(query, (key_id, number - limit)).fetchone():
                return float(oldest[0]) + WINDOW_SECONDS - now
            db.execute("INSERT INTO requests VALUES (?1, ?2, ?3)", (key_id, number, now))
            return 0

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connected(self) -> sqlite3.Connection:
        """Return a connection that stays open, since opening one for each request would sync the disk each time."""
        with suppress(FileNotFoundError):
            if self._connection and self._file.path.stat().st_ino == self._inode:
                return self._connection
        self.close()
        with self._file.transaction():
            self._inode = self._file.path.stat().st_ino
        self._connection = sqlite3.connect(self._file.path, timeout=_MAX_LOCK_WAIT_SECONDS)
        self._connection.execute("PRAGMA synchronous=NORMAL")
        return self._connection
