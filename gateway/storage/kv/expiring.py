"""Bytes by key, which expire. A failure here fails only a request to read or delete a precious entry."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from typing import NamedTuple

log = logging.getLogger(__name__)

_WRITE_DELAY = 0.05
_RETRY_SECONDS = 1
_MAX_PENDING_BYTES = 64 * 1024 * 1024
_FAULT_SHOWN_SECONDS = 300
_FAULT_LOGGED_EVERY = 10


class StoreSpec(NamedTuple):
    """What a store is for."""

    name: str
    folder: str
    """Within `HOBGATE_HOME`, and the beginning of its keys in Valkey."""
    max_bytes: int
    ttl_seconds: float
    durable: bool = False
    """Whether its entries cannot be made again.

    If so, an entry that cannot be written waits in memory, and a failure to read or delete one raises `GatewayError`.
    """


class ExpiringStore(ABC):
    """Writes can stall, so they are made in batches, behind the requests."""

    def __init__(self, spec: StoreSpec) -> None:
        self._spec = spec
        self._pending: dict[str, bytes] = {}
        self._pending_bytes = 0
        self._writing: dict[str, bytes] = {}
        self._writer: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._fault = ""
        self._fault_at = self._logged_at = self._refused_at = float("-inf")

    @property
    def fault(self) -> str | None:
        """What went wrong in the last five minutes."""
        return self._fault if self._fault and time.monotonic() - self._fault_at < _FAULT_SHOWN_SECONDS else None

    def report(self, fault: str) -> None:
        self._fault, self._fault_at = fault, time.monotonic()
        if self._fault_at - self._logged_at > _FAULT_LOGGED_EVERY:
            self._logged_at = self._fault_at
            log.warning("The %s has a fault. %s", self._spec.name, fault)

    async def get(self, key: str) -> bytes | None:
        return self._pending.get(key) or self._writing.get(key) or await self._read(key)

    def put(self, key: str, value: bytes) -> None:
        if len(value) > self._spec.max_bytes * 7 // 8:
            self.report("An entry was larger than the size limit, and was not stored.")
        elif self._pending_bytes + len(value) > _MAX_PENDING_BYTES:
            self.report("It is not keeping up, and an entry was not stored.")
        else:
            self._pending[key] = value
            self._pending_bytes += len(value)
            self._writer = self._writer or asyncio.create_task(self._write_soon())

    async def flush(self) -> None:
        """Write what waits now, so that another process finds it, and a crash does not lose it."""
        if self._pending or self._writing:
            await asyncio.wait([asyncio.create_task(self._write_pending())], timeout=5)

    async def delete(self, key: str) -> None:
        await self.flush()
        self._pending.pop(key, None)
        await self._delete(key)

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def measure(self) -> tuple[int, int]:
        """The number of entries and their size in bytes."""

    @abstractmethod
    async def values(self) -> list[bytes]: ...

    @abstractmethod
    async def clear(self) -> int:
        """Remove every entry, and say how many there were."""

    async def aclose(self) -> None:
        self._refused_at = float("-inf")
        await self.flush()
        if self._writer:
            self._writer.cancel()

    @abstractmethod
    async def _read(self, key: str) -> bytes | None: ...

    @abstractmethod
    async def _write(self, entries: dict[str, bytes]) -> bool:
        """Whether it worked."""

    @abstractmethod
    async def _delete(self, key: str) -> None: ...

    async def _write_soon(self) -> None:
        try:
            while self._pending or self._writing:
                await asyncio.sleep(_WRITE_DELAY)
                await self._write_pending()
        finally:
            self._writer = None

    async def _write_pending(self) -> None:
        async with self._turn:
            if not self._pending or time.monotonic() - self._refused_at < _RETRY_SECONDS:
                return
            self._writing, self._pending, size, self._pending_bytes = self._pending, {}, self._pending_bytes, 0
            try:
                if not await self._write(self._writing) and self._spec.durable:
                    self._pending, self._refused_at = self._writing | self._pending, time.monotonic()
                    self._pending_bytes += size
            finally:
                self._writing = {}
