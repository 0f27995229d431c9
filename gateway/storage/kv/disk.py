"""An expiring store on diskcache."""

import asyncio
import secrets
import shutil
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import diskcache

from adapters.errors import ErrorCode, GatewayError
from gateway.storage.causes import describe_cause
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

T = TypeVar("T")

_FAILURES = (sqlite3.Error, OSError, ValueError, diskcache.Timeout)
_DAMAGE = ("SQLITE_NOTADB", "SQLITE_CORRUPT")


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


class DiskStore(ExpiringStore):
    """Reads take microseconds and run inline. All else runs on a thread."""

    def __init__(self, spec: StoreSpec, home: Path) -> None:
        super().__init__(spec)
        self._home = home
        self._directory = home / spec.folder
        self._log_bytes = min(spec.max_bytes // 8, 4 * 1024 * 1024)  # SQLite's write-ahead log counts to the cap.
        self._data_bytes = spec.max_bytes - self._log_bytes
        self._thread = ThreadPoolExecutor(1, spec.name)
        self._cache: diskcache.Cache | None = None
        self._opened_as: int | None = None
        self._discarded = False
        self._aside = self._directory
        """Where a precious store goes if it is damaged."""

    @property
    def fault(self) -> str | None:
        """Also whatever keeps it from opening."""
        return (self._fault or None) if self._cache is None else super().fault

    async def open(self) -> None:
        await self._run(len)

    async def measure(self) -> tuple[int, int]:
        def measure(cache: diskcache.Cache) -> tuple[int, int]:
            cache.expire()
            return len(cache), cache.volume()

        await self.flush()
        return await self._run(measure) or (0, 0)

    async def keys(self) -> list[str]:
        return await self._run(list, must_work=self._spec.durable) or []

    async def values(self) -> list[bytes]:
        await self.flush()
        return await self._run(lambda cache: [value for key in cache if (value := cache.get(key))]) or []

    async def clear(self) -> int:
        await self.flush()
        removed = await self._run(diskcache.Cache.clear)
        if removed is not None:
            self._discard()  # Deleted rows linger in SQLite's log.
            self._fault = ""
            await self.open()
        return removed or 0

    async def aclose(self) -> None:
        await super().aclose()
        if self._cache is not None:
            self._cache.close()  # Each thread has a connection of its own.
            await self._run(diskcache.Cache.close)
        self._thread.shutdown(wait=False)

    async def _read(self, key: str) -> bytes | None:
        value = None
        try:
            # An entry of a precious store can be large, and its store is opened only when it is first needed.
            if self._spec.durable:
                value = await self._run(lambda cache: cache.get(key), must_work=True)
            elif self._cache is not None:
                value = self._cache.get(key)
        except _FAILURES as error:
            await self._fail(error)
        return value if isinstance(value, bytes) else None

    async def _delete(self, key: str) -> None:
        await self._run(lambda cache: cache.delete(key), must_work=self._spec.durable)

    async def _write(self, entries: dict[str, bytes]) -> bool:
        return bool(await self._run(lambda cache: self._store(cache, entries)))

    def _store(self, cache: diskcache.Cache, entries: dict[str, bytes]) -> bool:
        with cache.transact():
            for key, value in entries.items():
                cache.set(key, value, expire=self._spec.ttl_seconds)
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
        return True

    async def _run(self, work: Callable[[diskcache.Cache], T], *, must_work: bool = False) -> T | None:
        """Do `work` on the store's thread. If it fails, record that and return None, or with `must_work` raise."""
        loop = asyncio.get_running_loop()
        for _ in range(2):  # The second try is on a store made anew.
            try:
                async with asyncio.timeout(30):
                    return await loop.run_in_executor(self._thread, lambda: work(self._opened()))
            except _FAILURES as error:
                await self._fail(error)
            if not self._discarded:
                break
        if must_work:
            raise GatewayError(ErrorCode.INTERNAL_ERROR, f"The {self._spec.name} has a fault. {self._fault}")
        return None

    def _opened(self) -> diskcache.Cache:
        cache = self._cache
        if self._discarded:
            self._discarded, cache = False, None
            self._remove_folder()
        if cache is None or self._identity() != self._opened_as:  # Another process may have made it anew.
            self._opened_as = self._identity()  # If it turns out to be damaged, this is the file to move aside.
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
            self._opened_as = self._identity()
        return cache

    def _remove_folder(self) -> None:
        """Delete a cache. A precious store is only moved aside, so that its entries can still be recovered."""
        if not self._spec.durable:
            shutil.rmtree(self._directory, ignore_errors=True)
        elif self._identity() == self._opened_as:  # Another process may have moved it and begun a new one.
            self._directory.rename(self._aside)

    def _identity(self) -> int | None:
        with suppress(FileNotFoundError):
            return Path(self._directory, diskcache.core.DBNAME).stat().st_ino
        return None

    def _discard(self) -> None:
        """Have the next piece of work start from an empty folder."""
        if self._cache is not None:
            with suppress(sqlite3.Error):
                self._cache.close()
        self._cache, self._discarded = None, True

    async def _fail(self, error: Exception) -> None:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(_DAMAGE) and self._spec.durable:
            if not self._discarded:
                suffix = f"damaged-{time.strftime('%Y%m%d')}-{secrets.token_hex(3)}"
                self._aside = self._directory.with_name(f"{self._directory.name}.{suffix}")
            self._discard()
            self.report(f"It was damaged ({error}), and starts again empty. The old files are kept in {self._aside}.")
        elif name.startswith((*_DAMAGE, "SQLITE_ERROR")) and not self._spec.durable:
            # SQLITE_ERROR can be a mere change in a table. Only a cache may be thrown away for that.
            self._discard()
            self.report(f"It was damaged ({error}), and starts again empty.")
        elif isinstance(error, ValueError):
            self.report(f"It was damaged ({error}).")
        else:
            # diskcache raises its Timeout for any failure to begin a transaction.
            hidden = error.__context__ if isinstance(error, diskcache.Timeout) else None
            cause = await asyncio.to_thread(describe_cause, hidden or error, self._home) or "it is locked or too slow"
            self.report(f"It cannot be used ({cause}). Check the free space and the permissions of {self._directory}.")
