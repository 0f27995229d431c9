"""The database of state that must not be lost."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from adapters.errors import ErrorCode, GatewayError

T = TypeVar("T")
_SECONDS = 60


def sqlite_engine(path: Path) -> Engine:
    """With a write-ahead log. What is committed survives the death of the process."""
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for setting in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {setting}")

    return engine


class Database:
    """All work runs on one thread, each piece in a transaction."""

    def __init__(self, path: Path, prepare: Callable[[Connection], None] | None = None) -> None:
        """Brings the schema up to date, by our migrations or by `prepare`, so it blocks."""
        path.parent.mkdir(exist_ok=True)
        self._path = path
        self._engine = sqlite_engine(path)
        self._thread = ThreadPoolExecutor(1, "database")
        self._transact(prepare or _migrate)

    async def run(self, work: Callable[[Connection], T]) -> T:
        async with asyncio.timeout(_SECONDS):
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._transact, work)

    def close(self) -> None:
        self._thread.shutdown()
        self._engine.dispose()

    def _transact(self, work: Callable[[Connection], T]) -> T:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver would leave reads and DDL outside.
                return work(connection)
        except DBAPIError as error:
            raise StoreError(f"The database {self._path} cannot be used: {error.orig}.") from error
        except CommandError as error:
            raise StoreError(f"The database {self._path} is from a newer Hobgate. Upgrade Hobgate.") from error


class StoreError(GatewayError):
    def __init__(self, message: str) -> None:
        super().__init__(ErrorCode.INTERNAL_ERROR, message)


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "gateway.stores:migrations")
    command.upgrade(config, "head")
