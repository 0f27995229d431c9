"""This module gives transactions to code that runs on a thread: the stores of keys and of usage, and the mirror.

SQLAlchemy is slow to import, so the modules that a server loads as it starts import this one only on first use.
"""

import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, NullPool, Table, event, text
from sqlalchemy.exc import DBAPIError

from gateway.storage.sql import postgres, sqlite
from gateway.storage.sql.database import postgres_engine, sqlite_engine
from gateway.storage.sql.schema import Schema

_MAX_SQLITE_LOCK_WAIT_SECONDS = 10
_MAX_ROWS_PER_INSERT = 50
_LOCK_UNTIL_COMMIT = text("SELECT pg_advisory_xact_lock(hashtext('hobgate ' || :name))")
_CREATE_FORMATS = text("CREATE TABLE IF NOT EXISTS formats (name TEXT PRIMARY KEY, format INTEGER NOT NULL)")
_READ_FORMAT = text("SELECT format FROM formats WHERE name = :name")
_WRITE_FORMAT = text("INSERT INTO formats VALUES (:name, :format) ON CONFLICT (name) DO UPDATE SET format = :format")


class BlockingDatabase(ABC):
    """This class holds the tables of one schema, and creates or upgrades them when they are first used."""

    def __init__(self, schema: Schema, name: Path | str) -> None:
        self._schema = schema
        self._name = name
        self._has_seen_revision = False

    @abstractmethod
    def transaction(self, *, read_only: bool = False) -> AbstractContextManager[Connection]:
        """Begin a transaction. Those that write take turns, across all processes. A failure is a `GatewayError`."""

    def _upgrade_if_needed(self, connection: Connection) -> None:
        """Bring the tables to the newest revision, in a transaction of its own. Raise if they are newer than that."""
        is_current = self._is_current(connection)
        connection.rollback()
        if is_current:
            return
        from gateway.storage.sql.upgrade import upgrade

        with connection.begin():
            # Alembic reads the revision again under this lock, so of several processes only the first does the work.
            self._lock_for_upgrade(connection)
            upgrade(connection, self._name, self._schema)
            self._write_format(connection)

    def _is_current(self, connection: Connection) -> bool:
        """Return whether the tables are at the newest revision, without importing Alembic."""
        stored_format = self._read_format(connection)
        self._schema.check_format(stored_format, self._name)
        if stored_format < self._schema.format:
            return False
        # The format settles what the tables look like. The revision, which is slower to read, shows only whether
        # Alembic has adopted them, so it is not read again for each transaction.
        if not self._has_seen_revision:
            self._has_seen_revision = self._read_revision(connection) == str(self._schema.format)
        return self._has_seen_revision

    def _read_revision(self, connection: Connection) -> str | None:
        """Return Alembic's revision, or None if the database is new or is as version 0.1.0 left it."""
        table = self._schema.version_table
        if not connection.dialect.has_table(connection, table):
            return None
        return connection.exec_driver_sql(f"SELECT version_num FROM {table}").scalar()

    @abstractmethod
    def _lock_for_upgrade(self, connection: Connection) -> None:
        """Keep other processes from upgrading until the transaction ends."""

    @abstractmethod
    def _read_format(self, connection: Connection) -> int:
        """Return the stored number that `Schema.format` describes, or 0 if there is none."""

    @abstractmethod
    def _write_format(self, connection: Connection) -> None:
        """Store `Schema.format`."""


class SqliteDatabase(BlockingDatabase):
    """This class keeps a schema in a file of its own, which may be replaced while Hobgate runs.

    No connection is kept open, since its write-ahead log would be applied to a file that replaced this one.
    """

    def __init__(self, home: Path, schema: Schema) -> None:
        self._file = schema.file_in(home)
        super().__init__(schema, self._file)
        with sqlite.translate_errors(self._file):
            self._engine = sqlite_engine(self._file, _MAX_SQLITE_LOCK_WAIT_SECONDS, poolclass=NullPool)

    @contextmanager
    def transaction(self, *, read_only: bool = False) -> Iterator[Connection]:
        try:
            if not self._file.exists():
                self._file.touch(mode=0o600)
            with self._engine.connect() as connection:
                self._upgrade_if_needed(connection)
                with connection.begin():
                    connection.exec_driver_sql("BEGIN" if read_only else "BEGIN IMMEDIATE")
                    yield connection
                # Closing would checkpoint too, but would lock readers out while it waits for the disk.
                with suppress(DBAPIError):  # The transaction is committed, so it must not be reported as failed.
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()
        except DBAPIError as error:
            raise sqlite.to_gateway_error(error.orig or error, self._file) from error.orig
        except (sqlite3.Error, OSError) as error:
            raise sqlite.to_gateway_error(error, self._file) from error

    def _lock_for_upgrade(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _read_format(self, connection: Connection) -> int:
        return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())

    def _write_format(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"PRAGMA user_version={self._schema.format}")


class PostgresDatabase(BlockingDatabase):
    """This class keeps a schema in PostgreSQL. Threads take turns, and a nested transaction joins the outer one."""

    def __init__(self, url: str, schema: Schema) -> None:
        super().__init__(schema, postgres.NAME)
        self._engine = postgres_engine(url)
        self._turn = threading.RLock()
        self._outer_connection: Connection | None = None

        @event.listens_for(self._engine, "before_cursor_execute", retval=True, named=True)
        def make_storable(statement: str, parameters: Any, **_: Any) -> tuple[str, Any]:
            return statement, _replace_nul(parameters)

    @contextmanager
    def transaction(self, *, read_only: bool = False) -> Iterator[Connection]:
        try:
            with postgres.take_turn(self._turn), self._begin_or_join() as connection:
                if not read_only:
                    connection.execute(_LOCK_UNTIL_COMMIT, {"name": self._schema.name})
                yield connection
        except DBAPIError as error:
            raise postgres.to_gateway_error(error.orig or error) from None

    @contextmanager
    def _begin_or_join(self) -> Iterator[Connection]:
        if self._outer_connection is not None:
            yield self._outer_connection
            return
        with self._engine.connect() as connection:
            # `info` lasts as long as the driver's connection, so the schema is checked again after each reconnection.
            if not connection.info.get("is_upgraded"):
                self._upgrade_if_needed(connection)
                connection.info["is_upgraded"] = True
            self._outer_connection = connection
            try:
                with connection.begin():
                    yield connection
            finally:
                self._outer_connection = None

    def _lock_for_upgrade(self, connection: Connection) -> None:
        # Version 0.1.0 takes the same lock to create its tables.
        connection.execute(_LOCK_UNTIL_COMMIT, {"name": "formats"})

    def _read_format(self, connection: Connection) -> int:
        if not connection.dialect.has_table(connection, "formats"):
            return 0
        return connection.scalar(_READ_FORMAT, {"name": self._schema.name}) or 0

    def _write_format(self, connection: Connection) -> None:
        connection.execute(_CREATE_FORMATS)
        connection.execute(_WRITE_FORMAT, {"name": self._schema.name, "format": self._schema.format})


def open_database(home: Path, url: str | None, schema: Schema) -> BlockingDatabase:
    """Return the schema's tables in PostgreSQL if there is a URL, or else in a file in `home`."""
    if url is None:
        return SqliteDatabase(home, schema)
    return PostgresDatabase(url, schema)


def insert_rows(connection: Connection, table: Table, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert the rows, many to a statement."""
    # SQLAlchemy would use `executemany`. There sqlite3 releases the GIL for each row, and winning it back from a busy
    # event loop is slow.
    placeholder = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    row_placeholders = "(" + ", ".join([placeholder] * len(columns)) + ")"
    column_names = ", ".join(f'"{name}"' for name in columns)  # PostgreSQL reserves some names, such as `user`.
    for start in range(0, len(rows), _MAX_ROWS_PER_INSERT):
        batch = rows[start : start + _MAX_ROWS_PER_INSERT]
        all_placeholders = ", ".join([row_placeholders] * len(batch))
        statement = f"INSERT INTO {table.name} ({column_names}) VALUES {all_placeholders}"
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(batch)))


def _replace_nul(value: Any) -> Any:
    """Replace NUL, which PostgreSQL's text cannot hold, in every string among a statement's parameters."""
    if isinstance(value, str):
        return value.replace("\0", "\ufffd")
    if isinstance(value, dict):
        return {name: _replace_nul(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_nul(item) for item in value]
    return value
