"""This module opens SQLAlchemy's engines, and gives async code transactions in SQLite or PostgreSQL."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from adapters.errors import ErrorCode, GatewayError
from gateway.storage.sql import postgres, sqlite

T = TypeVar("T")
_MAX_TRANSACTION_SECONDS = 60
_MAX_SQLITE_LOCK_WAIT_SECONDS = 30
_RETRY_PAUSE_SECONDS = 0.5
_MAX_ATTEMPTS_AFTER_CONFLICTS = 50
_CONFLICT_BACKOFF_STEP_SECONDS = 0.005
_CONFLICT_SQLSTATES = ("40001", "40P01")
"""PostgreSQL gives these codes for a serialization failure and for a deadlock."""
_BEGIN_SERIALIZABLE = "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE"
_LOCK_FOR_MIGRATION = "SELECT pg_advisory_xact_lock(hashtext('hobgate migrations'))"

retry_seconds = ContextVar("retry_seconds", default=0.0)
"""This says how long to wait for a database that is away or full. A request fails at once, and a job waits."""


def sqlite_engine(path: Path, lock_wait_seconds: float = _MAX_SQLITE_LOCK_WAIT_SECONDS, **options: Any) -> Engine:
    """Create an engine for the file, with a write-ahead log and foreign keys. `options` go to `create_engine`."""
    path.parent.mkdir(exist_ok=True)
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": lock_wait_seconds}, hide_parameters=True, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        sqlite.enable_write_ahead_log(connection)
        connection.execute("PRAGMA foreign_keys=ON")

    return engine


def postgres_engine(url: str) -> Engine:
    """Create an engine that tests each connection before use, since PostgreSQL may have restarted."""
    postgres.require_driver()
    return create_engine(
        "postgresql+psycopg://",
        creator=lambda: postgres.connect(url),
        pool_pre_ping=True,
        pool_size=4,
        max_overflow=8,
        hide_parameters=True,
    )


def is_transient_in_sqlite(error: object) -> bool:
    """Return whether this is a failure of SQLite that may pass: a full disk, a failed write or a lock."""
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY"))


async def wait_for_database(attempt: Callable[[], Awaitable[T]]) -> T:
    """Return the result of `attempt`, trying again for up to `retry_seconds` while the database is away or full."""
    deadline = time.monotonic() + retry_seconds.get()
    while True:
        try:
            return await attempt()
        except GatewayError as error:
            is_transient = error.retryable or is_transient_in_sqlite(error.__cause__)
            if not is_transient or time.monotonic() >= deadline:
                raise
        await asyncio.sleep(_RETRY_PAUSE_SECONDS)


class Database:
    """This class runs functions on a thread of its own, each in a serializable transaction.

    A function may be run more than once, so it must do nothing but use the database.
    """

    def __init__(self, place: Path | str, prepare: Callable[[Connection], None] | None = None) -> None:
        """Open a SQLite file or a PostgreSQL URL, and block while the migrations, or else `prepare`, update it."""
        self._file: Path | None = None
        if isinstance(place, Path):
            self._file = place
            self._engine = sqlite_engine(place)
        else:
            self._engine = postgres_engine(place)
        self._name = self._file or postgres.NAME
        self._thread = ThreadPoolExecutor(1, "database")
        if prepare is None:
            from gateway.storage.sql.upgrade import upgrade

            prepare = partial(upgrade, database=self._name)
        try:
            self._transact(prepare, _LOCK_FOR_MIGRATION)
        except DBAPIError as error:
            raise self._to_gateway_error(error) from None

    async def run(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, and return its result."""
        return await wait_for_database(lambda: self._run_past_conflicts(work))

    def close(self) -> None:
        self._thread.shutdown()
        self._engine.dispose()

    async def _run_past_conflicts(self, work: Callable[[Connection], T]) -> T:
        """Run `work`, and run it again after a short random pause if it conflicts with another node's transaction."""
        attempts = 0
        while True:
            attempts += 1
            try:
                async with asyncio.timeout(_MAX_TRANSACTION_SECONDS + retry_seconds.get()):
                    return await asyncio.get_running_loop().run_in_executor(self._thread, self._transact, work)
            except TimeoutError:
                raise GatewayError(ErrorCode.TIMEOUT, f"The database {self._name} is too slow.") from None
            except DBAPIError as error:
                is_conflict = getattr(error.orig, "sqlstate", None) in _CONFLICT_SQLSTATES
                if not is_conflict or attempts >= _MAX_ATTEMPTS_AFTER_CONFLICTS:
                    failure = await asyncio.to_thread(self._to_gateway_error, error)
                    # `wait_for_database` reads SQLite's error. PostgreSQL's can quote stored values, so it is dropped.
                    cause = error.orig if self._file else None
                    raise failure from cause
            await asyncio.sleep(random.uniform(0, _CONFLICT_BACKOFF_STEP_SECONDS * attempts))

    def _transact(self, work: Callable[[Connection], T], first_in_postgres: str = _BEGIN_SERIALIZABLE) -> T:
        with self._engine.begin() as connection:
            if self._file:
                # SQLite's driver would leave reads and changes of the schema outside the transaction.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(first_in_postgres)
            return work(connection)

    def _to_gateway_error(self, error: DBAPIError) -> GatewayError:
        driver_error = error.orig or error
        if self._file:
            return sqlite.to_gateway_error(driver_error, self._file)
        return postgres.to_gateway_error(driver_error)
