"""Takes finished records, and books them in batches on a thread of its own."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from gateway.accounts.usage.record import Charge, RequestRecord
from gateway.accounts.usage.writer import UsageWriter

log = logging.getLogger(__name__)
T = TypeVar("T")
_DELAY_SECONDS = 1
_MOST_PENDING = 100_000
_WAIT_SECONDS = 60


class UsageQueue:
    def __init__(self, writer: UsageWriter) -> None:
        self.writer = writer
        self._thread = ThreadPoolExecutor(1, "usage_queue")
        self._pending: list[RequestRecord | Charge] = []
        self._flush_task: asyncio.Task[None] | None = None

    def add(self, entry: RequestRecord | Charge) -> None:
        if len(self._pending) < _MOST_PENDING:
            self._pending.append(entry)
        self._flush_task = self._flush_task or asyncio.create_task(self._write_soon())

    async def run_after_flush(self, work: Callable[[], T]) -> T:
        """Do `work` on the usage queue's thread, once all that has happened is booked."""
        batch, self._pending = self._pending, []
        if len(batch) >= _MOST_PENDING:
            log.warning("The disk is not keeping up, and some requests were not counted.")
        self._thread.submit(self._book, batch)
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except TimeoutError:
            raise TimeoutError(f"The usage database did not answer in {_WAIT_SECONDS} s.") from None

    async def aclose(self) -> None:
        if self._flush_task:
            self._flush_task.cancel()
        await self.run_after_flush(self.writer.close)

    async def _write_soon(self) -> None:
        try:
            while self._pending or self.writer.is_behind:
                await asyncio.sleep(_DELAY_SECONDS)
                with suppress(TimeoutError):
                    await self.run_after_flush(lambda: None)
        finally:
            self._flush_task = None

    def _book(self, batch: list[RequestRecord | Charge]) -> None:
        try:
            self.writer.write_batch(batch)
        except Exception as error:
            log.error("Some requests were not counted", exc_info=error)
