"""This module defines a store of bytes by key, whose entries expire and are written in batches."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from typing import NamedTuple

log = logging.getLogger(__name__)

_WRITE_DELAY_SECONDS = 0.05
_WRITE_RETRY_SECONDS = 1
_MAX_FLUSH_SECONDS = 5
_MAX_PENDING_BYTES = 64 * 1024 * 1024
_MAX_ENTRY_SHARE = 7 / 8
"""One entry may take this share of the store. On disk, the rest can go to SQLite's write-ahead log."""
_FAULT_VISIBLE_SECONDS = 300
_MIN_FAULT_LOG_INTERVAL_SECONDS = 10
_NEVER = float("-inf")


class StoreSpec(NamedTuple):
    """A spec gives one store's name, place and limits."""

    name: str
    """Messages call the store by this name."""
    folder: str
    """This is the store's folder within `HOBGATE_HOME`, and the beginning of its keys in Valkey."""
    max_bytes: int
    ttl_seconds: float
    durable: bool = False
    """A store is durable if its entries cannot be made again, as a cache's can.

    If so, an entry that cannot be written waits in memory, and a failure to read or delete one raises `GatewayError`.
    """


class ExpiringStore(ABC):
    """This class buffers entries and writes them in the background, since a write can stall.

    A failure is recorded in `fault`. It fails a request only if that reads or deletes an entry of a durable store.
    """

    def __init__(self, spec: StoreSpec) -> None:
        self._spec = spec
        self._pending: dict[str, bytes] = {}
        self._pending_bytes = 0
        self._being_written: dict[str, bytes] = {}
        self._write_task: asyncio.Task[None] | None = None
        self._write_lock = asyncio.Lock()
        self._write_failed_at = _NEVER
        self._fault = ""
        self._fault_at = _NEVER
        self._fault_logged_at = _NEVER

    @property
    def fault(self) -> str | None:
        """Return the last thing that went wrong, if that was in the last five minutes."""
        if self._fault and time.monotonic() - self._fault_at < _FAULT_VISIBLE_SECONDS:
            return self._fault
        return None

    def report(self, fault: str) -> None:
        """Record a fault, and log it unless another was logged a moment ago."""
        now = time.monotonic()
        self._fault = fault
        self._fault_at = now
        if now - self._fault_logged_at > _MIN_FAULT_LOG_INTERVAL_SECONDS:
            self._fault_logged_at = now
            log.warning("The %s has a fault. %s", self._spec.name, fault)

    async def get(self, key: str) -> bytes | None:
        """Return the entry, even if it has not been written yet, or None if there is none."""
        unwritten = self._pending.get(key) or self._being_written.get(key)
        if unwritten:
            return unwritten
        return await self._read(key)

    def put(self, key: str, value: bytes) -> None:
        """Queue an entry for writing. If it is too large or the queue is full, drop it and record a fault."""
        if len(value) > self._spec.max_bytes * _MAX_ENTRY_SHARE:
            self.report("An entry was larger than the size limit, and was not stored.")
            return
        if self._pending_bytes + len(value) > _MAX_PENDING_BYTES:
            self.report("It is not keeping up, and an entry was not stored.")
            return
        self._pending[key] = value
        self._pending_bytes += len(value)
        if self._write_task is None:
            self._write_task = asyncio.create_task(self._write_until_idle())

    async def flush(self) -> None:
        """Write the queued entries now, so that another process finds them, and a crash does not lose them."""
        if self._pending or self._being_written:
            # Unlike a timeout, `wait` lets a slow write go on after this method has returned.
            await asyncio.wait([asyncio.create_task(self._write_pending())], timeout=_MAX_FLUSH_SECONDS)

    async def delete(self, key: str) -> None:
        await self.flush()
        self._pending.pop(key, None)
        await self._delete(key)

    @abstractmethod
    async def open(self) -> None:
        """Make the store ready for use, and record a fault if that fails."""

    @abstractmethod
    async def measure(self) -> tuple[int, int]:
        """Return the number of entries, and their size in bytes."""

    @abstractmethod
    async def values(self) -> list[bytes]:
        """Return the value of every entry that has not expired."""

    @abstractmethod
    async def clear(self) -> int:
        """Remove every entry, and return how many there were."""

    async def aclose(self) -> None:
        """Try once more to write the queued entries, however recently a write has failed, and stop writing."""
        self._write_failed_at = _NEVER
        await self.flush()
        if self._write_task:
            self._write_task.cancel()

    @abstractmethod
    async def _read(self, key: str) -> bytes | None:
        """Return an entry that has been written, or None."""

    @abstractmethod
    async def _write(self, entries: dict[str, bytes]) -> bool:
        """Write a batch of entries, and return whether that worked."""

    @abstractmethod
    async def _delete(self, key: str) -> None:
        """Delete an entry that has been written, if there is one."""

    async def _write_until_idle(self) -> None:
        try:
            while self._pending or self._being_written:
                await asyncio.sleep(_WRITE_DELAY_SECONDS)
                await self._write_pending()
        finally:
            self._write_task = None

    async def _write_pending(self) -> None:
        """Write the queued entries as one batch. If that fails, a durable store queues them again."""
        async with self._write_lock:
            has_just_failed = time.monotonic() - self._write_failed_at < _WRITE_RETRY_SECONDS
            if not self._pending or has_just_failed:
                return
            batch_bytes = self._pending_bytes
            self._being_written = self._pending
            self._pending = {}
            self._pending_bytes = 0
            try:
                is_written = await self._write(self._being_written)
                if not is_written and self._spec.durable:
                    # An entry that was put during the write is the newer one, so it wins.
                    self._pending = self._being_written | self._pending
                    self._pending_bytes += batch_bytes
                    self._write_failed_at = time.monotonic()
            finally:
                self._being_written = {}
