"""This module reads the keys for a running server, and notices when they change.

It uses the database's driver directly, since importing SQLAlchemy would slow every start.
"""

import logging
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import TypeAlias

import msgspec

from adapters.errors import ErrorCode, GatewayError
from gateway.accounts.keys.key import Key
from gateway.storage.sql import postgres, sqlite
from gateway.storage.sql.schema import Schema

log = logging.getLogger(__name__)
_SELECT_KEYS = "SELECT hash, body FROM keys"
_MAX_LOCK_WAIT_SECONDS = 0.5
_MAX_CLOCK_TICK_SECONDS = 0.05
"""Two changes of a file that are closer together than this can have the same timestamp."""
_MAX_UNREAD_SECONDS = 1
"""The file is read this often whatever its timestamp says, since some file systems keep only whole seconds."""

_Rows: TypeAlias = list[tuple[str, str]]
_Fingerprint: TypeAlias = list[tuple[int, int, int]]


class KeyWatcher(ABC):
    """A watcher reports the keys whenever they differ from its last report."""

    def __init__(self, schema: Schema, database: Path | str) -> None:
        self._schema = schema
        self._database = database
        self._last_rows: _Rows | None = None

    @abstractmethod
    def poll(self) -> dict[str, Key] | None:
        """Return the keys by their hashes, or None if they have not changed. Only the first call can take long."""

    def _decode_if_changed(self, rows: _Rows | None) -> dict[str, Key] | None:
        """Return the keys in `rows`, or None if they have not changed. `rows` is None if there is no table of keys."""
        if rows is None and self._last_rows:
            # Taking a lost database for one without keys would let everyone in.
            raise missing_database_error(self._database)
        rows = rows or []
        if rows == self._last_rows:
            return None
        keys = {secret_hash: msgspec.json.decode(body, type=Key) for secret_hash, body in rows}
        self._last_rows = rows
        return keys


class SqliteKeyWatcher(KeyWatcher):
    """This watcher reads the file again when its size, timestamp or inode changes."""

    def __init__(self, schema: Schema, file: Path) -> None:
        super().__init__(schema, file)
        self._file = file
        self._last_fingerprint: _Fingerprint | None = None
        self._read_at = float("-inf")

    def poll(self) -> dict[str, Key] | None:
        with sqlite.translate_errors(self._file):
            fingerprint = self._take_fingerprint()
            looks_unchanged = fingerprint is not None and fingerprint == self._last_fingerprint
            if looks_unchanged and time.monotonic() - self._read_at < _MAX_UNREAD_SECONDS:
                return None
            rows = self._read_rows()
        keys = self._decode_if_changed(rows)
        self._last_fingerprint = fingerprint
        self._read_at = time.monotonic()
        return keys

    def _take_fingerprint(self) -> _Fingerprint | None:
        """Return a value that changes whenever the database does, or None if it changed too recently to tell."""
        fingerprint = []
        for file in (self._file, Path(f"{self._file}-wal")):
            try:
                status = file.stat()
            except FileNotFoundError:
                continue
            if abs(time.time() - status.st_mtime) < _MAX_CLOCK_TICK_SECONDS:
                return None
            fingerprint.append((status.st_ino, status.st_size, status.st_mtime_ns))
        return fingerprint

    def _read_rows(self) -> _Rows | None:
        if not self._file.exists():
            return None
        with closing(sqlite3.connect(self._file, timeout=_MAX_LOCK_WAIT_SECONDS)) as connection:
            (stored_format,) = connection.execute("PRAGMA user_version").fetchone()
            self._schema.check_format(stored_format, self._file)
            if stored_format == 0:
                return None
            return connection.execute(_SELECT_KEYS).fetchall()


class PostgresKeyWatcher(KeyWatcher):
    """This watcher reads the keys at intervals on a thread, so that no request waits for the network.

    Those reads also reconnect the session after a restart of PostgreSQL, and so take its locks again.
    """

    def __init__(self, schema: Schema, session: postgres.PostgresSession, interval_seconds: float) -> None:
        super().__init__(schema, postgres.NAME)
        self._session = session
        self._interval_seconds = interval_seconds
        self._latest_keys: dict[str, Key] | None = None
        self._reported_keys: dict[str, Key] | None = None

    def poll(self) -> dict[str, Key] | None:
        if self._latest_keys is None:
            self._refresh()
            threading.Thread(target=self._refresh_forever, name="keys", daemon=True).start()
        keys = self._latest_keys
        if keys is self._reported_keys:
            return None
        self._reported_keys = keys
        return keys

    def _refresh_forever(self) -> None:
        is_failing = False
        while True:
            time.sleep(self._interval_seconds)
            try:
                self._refresh()
                is_failing = False
            except GatewayError as error:
                if not is_failing:
                    log.warning("The keys stay as they were. %s", error)
                is_failing = True

    def _refresh(self) -> None:
        keys = self._decode_if_changed(self._read_rows())
        if keys is not None:
            self._latest_keys = keys

    def _read_rows(self) -> _Rows | None:
        with self._session.use() as connection:
            ((has_formats,),) = connection.execute("SELECT to_regclass('formats') IS NOT NULL")
            if not has_formats:
                return None
            row = connection.execute("SELECT format FROM formats WHERE name = %s", [self._schema.name]).fetchone()
            if row is None:
                return None
            self._schema.check_format(row[0], postgres.NAME)
            return connection.execute(_SELECT_KEYS).fetchall()


def missing_database_error(database: Path | str) -> GatewayError:
    """Build the error for a database of keys that has gone since the server started."""
    message = f"The database {database} is missing or empty. Put it back, or restart Hobgate to do without keys."
    return GatewayError(ErrorCode.INTERNAL_ERROR, message)
