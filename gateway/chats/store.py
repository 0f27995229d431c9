"""This module lets the server's loop use the chats' database, which it opens on first use."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from adapters.errors import ErrorCode, GatewayError

if TYPE_CHECKING:
    from gateway.chats.queries import ChatQueries
    from gateway.storage.sql.blocking import BlockingDatabase

T = TypeVar("T")
MAX_WAIT_SECONDS = 60
MAX_WAITING_TRANSACTIONS = 200


class ChatStore:
    """This class runs transactions on a thread of its own, in `chats.db` or else in a cluster's PostgreSQL."""

    def __init__(self, home: Path, database_url: str | None) -> None:
        self._home = home
        self._database_url = database_url
        self._database: BlockingDatabase | None = None
        self._thread = ThreadPoolExecutor(1, "chats")
        self._waiting = 0

    async def read(self, owner: str, work: Callable[["ChatQueries"], T]) -> T:
        """Run `work`, which only reads, on the owner's chats."""
        return await self._run(lambda: self._transact(owner, work, read_only=True))

    async def write(self, owner: str, work: Callable[["ChatQueries"], T]) -> T:
        """Run `work` on the owner's chats, while no other process or node writes."""
        return await self._run(lambda: self._transact(owner, work, read_only=False))

    async def aclose(self) -> None:
        """Finish the transactions that are waiting."""
        await asyncio.to_thread(self._thread.shutdown)

    async def _run(self, transact: Callable[[], T]) -> T:
        if self._waiting >= MAX_WAITING_TRANSACTIONS:
            raise GatewayError(ErrorCode.RATE_LIMITED, "Too many requests wait for the chats' database. Try again.")
        self._waiting += 1
        try:
            async with asyncio.timeout(MAX_WAIT_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._thread, transact)
        except TimeoutError:
            message = f"The chats' database did not answer in {MAX_WAIT_SECONDS} s."
            raise GatewayError(ErrorCode.TIMEOUT, message) from None
        finally:
            self._waiting -= 1

    def _transact(self, owner: str, work: Callable[["ChatQueries"], T], *, read_only: bool) -> T:
        # SQLAlchemy is slow to import, so it is imported here, off the server's loop and after its start.
        from gateway.chats.queries import ChatQueries
        from gateway.chats.tables import SCHEMA
        from gateway.storage.sql.blocking import open_database

        if self._database is None:
            self._database = open_database(self._home, self._database_url, SCHEMA)
        with self._database.transaction(read_only=read_only) as connection:
            return work(ChatQueries(connection, owner))
