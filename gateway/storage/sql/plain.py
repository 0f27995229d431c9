"""Tables in plain SQL, for what every server needs: SQLAlchemy would slow each start. Everything here blocks."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from adapters.errors import ErrorCode, GatewayError
from gateway.storage.causes import describe_cause

_ROWS_AT_ONCE = 50


class Schema(NamedTuple):
    name: str
    format: int
    statements: str
    """Apart by semicolons. `SERIAL` is a primary key that counts up."""


class Transaction(Protocol):
    """Parameters are written ?1, ?2 and so on, or all as ?."""

    def execute(self, query: str, values: Sequence[Any] = ..., /) -> Iterable[Any]: ...

    def executemany(self, query: str, rows: Iterable[Sequence[Any]], /) -> object: ...


class Tables(Protocol):
    def transaction(self, *, reading: bool = False) -> AbstractContextManager[Transaction]:
        """Those that write take turns, across all processes. The first makes the tables."""


def tables_in(home: Path, url: str | None, schema: Schema) -> Tables:
    if url is None:
        return SqliteTables(home, schema)
    from gateway.storage.sql.postgres import PostgresTables

    return PostgresTables(url, schema)


class SqliteTables:
    """No connection is kept open, since its write-ahead log would be applied to a file that replaced this one."""

    def __init__(self, home: Path, schema: Schema) -> None:
        self.path = home / f"{schema.name}.db"
        self._schema = schema

    @contextmanager
    def transaction(self, *, reading: bool = False) -> Iterator[Transaction]:
        with self.translate_errors():
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with closing(sqlite3.connect(self.path, timeout=10)) as db:
                with db:
                    self._begin(db)
                    yield db
                # Closing would do this too, but would lock readers out while it waits for the disk.
                with suppress(sqlite3.Error):  # The transaction is committed, so it must not be reported as failed.
                    db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _begin(self, db: sqlite3.Connection) -> None:
        db.execute("PRAGMA journal_mode=WAL")
        db.execute("PRAGMA synchronous=NORMAL")
        db.execute("BEGIN IMMEDIATE")
        if not self.exist_in(db):
            for statement in self._schema.statements.replace("SERIAL", "INTEGER PRIMARY KEY").split(";"):
                db.execute(statement)
            db.execute(f"PRAGMA user_version={self._schema.format}")

    def exist_in(self, db: sqlite3.Connection) -> bool:
        found: int = db.execute("PRAGMA user_version").fetchone()[0]
        if found > self._schema.format:
            raise too_new(self.path)
        return found > 0

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            message = f"The database {self.path} cannot be used: {describe_cause(error, self.path.parent)}."
            raise GatewayError(ErrorCode.INTERNAL_ERROR, message) from error


def insert_all(db: Transaction, opening: str, rows: Sequence[Sequence[Any]], ending: str = "") -> None:
    """In few statements. Each hands Python's lock to another thread and waits to get it back."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        places = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
        db.execute(f"{opening} VALUES {places} {ending}", list(chain.from_iterable(some)))


def too_new(name: object) -> GatewayError:
    return GatewayError(ErrorCode.INTERNAL_ERROR, f"The database {name} is from a newer Hobgate. Upgrade Hobgate.")
