"""The database of state that must not be lost, in SQLite or PostgreSQL."""

import asyncio
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from adapters.errors import ErrorCode, GatewayError
from gateway.storage.causes import describe_cause
from gateway.storage.sql import postgres
from gateway.storage.sql.plain import too_new

T = TypeVar("T")
_SECONDS = 60
_MOST_CONFLICTS = 50
_CONFLICTS = ("40001", "40P01")

retry_seconds = ContextVar("patience", default=0.0)
"""How many seconds to wait for a database that is away or full. A request fails at once, and a job waits."""


def sqlite_engine(path: Path) -> Engine:
    """With a write-ahead log. What is committed survives the death of the process."""
    path.parent.mkdir(exist_ok=True)
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for setting in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {setting}")

    return engine


def is_transient_in_sqlite(error: object) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY"))


def postgres_engine(url: str) -> Engine:
    postgres.require_driver()
    options = {"pool_pre_ping": True, "hide_parameters": True, "pool_size": 4, "max_overflow": 8}
    return create_engine("postgresql+psycopg://", creator=lambda: postgres.connect(url), **options)


class Database:
    """All work runs on one thread, each piece in a transaction that is as if no other ran beside it.

    A piece may be run again, so it must do nothing but use the database.
    """

    def __init__(self, place: Path | str, prepare: Callable[[Connection], None] | None = None) -> None:
        """`place` is a file, or PostgreSQL's URL. It blocks, to update the schema by migrations or by `prepare`."""
        self._is_file = isinstance(place, Path)
        self._name = place if self._is_file else postgres.NAME
        self._engine = sqlite_engine(place) if isinstance(place, Path) else postgres_engine(place)
        self._thread = ThreadPoolExecutor(1, "database")
        try:
            self._transact(prepare or _migrate, "SELECT pg_advisory_xact_lock(hashtext('hobgate migrations'))")
        except DBAPIError as error:
            raise self._failure(error) from None
        except CommandError:
            raise too_new(self._name) from None

    async def run(self, work: Callable[[Connection], T]) -> T:
        deadline, conflicts = time.monotonic() + retry_seconds.get(), count(1)
        while True:
            try:
                async with asyncio.timeout(_SECONDS + retry_seconds.get()):
                    return await asyncio.get_running_loop().run_in_executor(self._thread, self._transact, work)
            except TimeoutError:
                raise GatewayError(ErrorCode.TIMEOUT, f"The database {self._name} is too slow.") from None
            except DBAPIError as error:
                if getattr(error.orig, "sqlstate", None) in _CONFLICTS and (tries := next(conflicts)) < _MOST_CONFLICTS:
                    await asyncio.sleep(random.uniform(0, 0.005 * tries))
                    continue
                failure = await asyncio.to_thread(self._failure, error)
                if not (failure.retryable or is_transient_in_sqlite(error.orig)) or time.monotonic() >= deadline:
                    raise failure from None
                await asyncio.sleep(0.5)

    def close(self) -> None:
        self._thread.shutdown()
        self._engine.dispose()

    def _transact(
        self, work: Callable[[Connection], T], opening: str = "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE"
    ) -> T:
        with self._engine.begin() as connection:
            # SQLite's driver would leave reads and DDL outside.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._is_file else opening)
            return work(connection)

    def _failure(self, error: DBAPIError) -> GatewayError:
        if isinstance(self._name, Path):
            cause = describe_cause(error.orig or error, self._name.parent)
            return GatewayError(ErrorCode.INTERNAL_ERROR, f"The database {self._name} cannot be used: {cause}.")
        return postgres.failure_of(error.orig or error)


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "gateway.storage.sql:migrations")
    command.upgrade(config, "head")
