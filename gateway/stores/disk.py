"""Bytes by key on diskcache, for data that can be made again. A failure here never fails a request."""

import asyncio
import logging
import shutil
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import diskcache

log = logging.getLogger(__name__)
T = TypeVar("T")

_WRITE_DELAY = 0.05
_MAX_PENDING_BYTES = 64 * 1024 * 1024
_FAULT_SHOWN_SECONDS = 300
_FAULT_LOGGED_EVERY = 10
_FAILURES = (sqlite3.Error, OSError, ValueError, diskcache.Timeout)
_DAMAGE = ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")


class _NoPickle(diskcache.Disk):  # type: ignore[misc]
    """diskcache unpickles what it finds, so whoever could write the folder could run code (CVE-2025-69872)."""

    def get(self, key: Any, raw: bool) -> Any:
        return key

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode not in (diskcache.core.MODE_RAW, diskcache.core.MODE_BINARY):
            raise ValueError("an entry is in a form that Hobgate does not write")
        try:
            return super().fetch(mode, filename, value, read)
        except OSError as error:  # diskcache would take this for a miss.
            raise ValueError(f"an entry's file cannot be read: {error.strerror}") from error


class DiskStore:
    """Reads take microseconds and run inline. Writes can stall, so they run in batches on a thread."""

    def __init__(self, name: str, directory: Path, *, max_bytes: int, ttl_seconds: float) -> None:
        self._name = name
        self._directory = directory
        self._log_bytes = min(max_bytes // 8, 4 * 1024 * 1024)  # SQLite's write-ahead log counts to the cap.
        self._data_bytes = max_bytes - self._log_bytes
        self._ttl = ttl_seconds
        self._thread = ThreadPoolExecutor(1, name)
        self._cache: diskcache.Cache | None = None
        self._discarded = False
        self._pending: dict[str, bytes] = {}
        self._pending_bytes = 0
        self._writing: dict[str, bytes] = {}
        self._writer: asyncio.Task[None] | None = None
        self._fault = ""
        self._fault_at = self._logged_at = float("-inf")

    @property
    def fault(self) -> str | None:
        """What went wrong in the last five minutes, or keeps the store from opening."""
        recent = time.monotonic() - self._fault_at < _FAULT_SHOWN_SECONDS
        return self._fault if self._fault and (recent or self._cache is None) else None

    async def open(self) -> None:
        await self._run(len)

    def get(self, key: str) -> bytes | None:
        value = self._pending.get(key) or self._writing.get(key)
        if value is None and self._cache is not None:
            try:
                value = self._cache.get(key)
            except _FAILURES as error:
                self._fail(error)
        return value if isinstance(value, bytes) else None

    async def fetch(self, key: str) -> bytes | None:
        """As `get`, on the store's thread. It opens the store if need be."""
        value = self._pending.get(key) or self._writing.get(key) or await self._run(lambda cache: cache.get(key))
        return value if isinstance(value, bytes) else None

    def put(self, key: str, value: bytes) -> None:
        if len(value) > self._data_bytes:
            self.report("An entry was larger than the size limit, and was not stored.")
        elif self._pending_bytes + len(value) > _MAX_PENDING_BYTES:
            self.report("The disk is not keeping up, and an entry was not stored.")
        else:
            self._pending[key] = value
            self._pending_bytes += len(value)
            self._writer = self._writer or asyncio.create_task(self._write_pending())

    async def delete(self, key: str) -> None:
        await self._flush()
        await self._run(lambda cache: cache.delete(key))

    def report(self, fault: str) -> None:
        self._fault, self._fault_at = fault, time.monotonic()
        if self._fault_at - self._logged_at > _FAULT_LOGGED_EVERY:
            self._logged_at = self._fault_at
            log.warning("The %s in %s has a fault. %s", self._name, self._directory, fault)

    async def measure(self) -> tuple[int, int]:
        """The number of entries and their size in bytes."""

        def measure(cache: diskcache.Cache) -> tuple[int, int]:
            cache.expire()
            return len(cache), cache.volume()

        await self._flush()
        return await self._run(measure) or (0, 0)

    async def values(self) -> list[bytes]:
        await self._flush()
        return await self._run(lambda cache: [value for key in cache if (value := cache.get(key))]) or []

    async def clear(self) -> int:
        """Remove every entry, and say how many there were."""
        await self._flush()
        removed = await self._run(diskcache.Cache.clear)
        if removed is not None:
            self._discard()  # Deleted rows linger in SQLite's log.
            self._fault = ""
            await self.open()
        return removed or 0

    async def aclose(self) -> None:
        await self._flush()
        if self._cache is not None:
            self._cache.close()  # Each thread has a connection of its own.
            await self._run(diskcache.Cache.close)
        self._thread.shutdown(wait=False)

    async def _flush(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer], timeout=5)

    async def _write_pending(self) -> None:
        try:
            while self._pending:
                await asyncio.sleep(_WRITE_DELAY)
                self._writing, self._pending, self._pending_bytes = self._pending, {}, 0
                await self._run(self._write)
        finally:
            self._writing, self._writer = {}, None

    def _write(self, cache: diskcache.Cache) -> None:
        with cache.transact():
            for key, value in self._writing.items():
                cache.set(key, value, expire=self._ttl)
        cache.expire()
        # diskcache's own culling removes ten entries at a time, which would empty a small cache.
        if cache.volume() > self._data_bytes:
            for oldest in cache:
                cache.delete(oldest)
                if cache.volume() <= self._data_bytes * 0.9:
                    break
            # A large batch leaves the file and its log at their peak until the log is folded in.
            with closing(sqlite3.connect(self._directory / diskcache.core.DBNAME, timeout=1)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    async def _run(self, work: Callable[[diskcache.Cache], T]) -> T | None:
        """Do `work` on the store's thread. If it fails, record that and return None."""
        loop = asyncio.get_running_loop()
        for _ in range(2):  # The second try is on a store made anew.
            try:
                async with asyncio.timeout(30):
                    return await loop.run_in_executor(self._thread, lambda: work(self._opened()))
            except _FAILURES as error:
                self._fail(error)
            if not self._discarded:
                break
        return None

    def _opened(self) -> diskcache.Cache:
        cache = self._cache
        if self._discarded:
            self._discarded, cache = False, None
            shutil.rmtree(self._directory, ignore_errors=True)
        if cache is None or not (self._directory / diskcache.core.DBNAME).exists():
            cache = self._cache = diskcache.Cache(
                self._directory,
                timeout=1,
                disk=_NoPickle,
                eviction_policy="none",
                cull_limit=0,
                sqlite_mmap_size=0,  # A mapped file that is cut short kills the process.
                sqlite_cache_size=1024,
                sqlite_journal_size_limit=self._log_bytes,
                sqlite_wal_autocheckpoint=max(self._log_bytes // 4096, 1),
            )
        return cache

    def _discard(self) -> None:
        """Have the next piece of work start from an empty folder."""
        if self._cache is not None:
            with suppress(sqlite3.Error):
                self._cache.close()
        self._cache, self._discarded = None, True

    def _fail(self, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or str(error) or "it is locked or too slow"
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
            self._discard()
            self.report(f"It was damaged ({cause}), and starts again empty.")
        elif isinstance(error, ValueError):
            self.report(f"It was damaged ({cause}).")
        else:
            self.report(f"It cannot be used ({cause}). Check the disk's free space and the folder's permissions.")
