"""This module queues finished requests and charges, and has them written in batches on a thread of its own."""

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
FLUSH_INTERVAL_SECONDS = 1
_MAX_PENDING_ENTRIES = 100_000
_MAX_WAIT_SECONDS = 60


class UsageQueue:
    """This class stands between the event loop and the blocking `UsageWriter`, which only its thread may use."""

    def __init__(self, writer: UsageWriter) -> None:
        self.writer = writer
        self._thread = ThreadPoolExecutor(1, "usage")
        self._report_thread = ThreadPoolExecutor(1, "reports")
        self._pending: list[RequestRecord | Charge] = []
        self._flush_task: asyncio.Task[None] | None = None

    def add(self, entry: RequestRecord | Charge) -> None:
        """Queue an entry for the next batch, or drop it if the queue is full."""
        if len(self._pending) < _MAX_PENDING_ENTRIES:
            self._pending.append(entry)
        if self._flush_task is None:
            self._flush_task = asyncio.create_task(self._flush_until_idle())

    async def run_after_flush(self, work: Callable[[], T]) -> T:
        """Write every queued entry, then run `work` on the same thread and return its result."""
        batch = self._pending
        self._pending = []
        if len(batch) >= _MAX_PENDING_ENTRIES:
            log.warning("The disk is not keeping up, and some requests were not counted.")
        self._thread.submit(self._write_batch, batch)
        return await _run_on(self._thread, work)

    async def read_after_flush(self, read: Callable[[], T]) -> T:
        """Write every queued entry, then run `read` on another thread, so that no call under a budget waits for it."""
        await self.run_after_flush(lambda: None)
        return await _run_on(self._report_thread, read)

    async def aclose(self) -> None:
        """Write what is still queued, and close the writer."""
        if self._flush_task:
            self._flush_task.cancel()
        await self.run_after_flush(self.writer.close)

    async def _flush_until_idle(self) -> None:
        """Flush at intervals, until nothing is queued and the writer has saved all that it was given."""
        try:
            while self._pending or self.writer.is_behind:
                await asyncio.sleep(FLUSH_INTERVAL_SECONDS)
                with suppress(TimeoutError):
                    await self.run_after_flush(lambda: None)
        finally:
            self._flush_task = None

    def _write_batch(self, batch: list[RequestRecord | Charge]) -> None:
        """Write a batch, and log any failure, since nobody waits for this result."""
        try:
            self.writer.write_batch(batch)
        except Exception as error:
            log.error("Some requests were not counted", exc_info=error)


async def _run_on(thread: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    try:
        async with asyncio.timeout(_MAX_WAIT_SECONDS):
            return await asyncio.get_running_loop().run_in_executor(thread, work)
    except TimeoutError:
        raise TimeoutError(f"The usage database did not answer in {_MAX_WAIT_SECONDS} s.") from None
