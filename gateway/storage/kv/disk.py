"""This module keeps an expiring store on disk, with diskcache."""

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
from gateway.storage.disk_errors import describe_cause
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

T = TypeVar("T")

_STORE_ERRORS = (sqlite3.Error, OSError, ValueError, diskcache.Timeout)
_CORRUPTION_ERROR_NAMES = ("SQLITE_NOTADB", "SQLITE_CORRUPT")
_MAX_OPERATION_SECONDS = 30
_MAX_LOCK_WAIT_SECONDS = 1
_MAX_WAL_BYTES = 4 * 1024 * 1024
_MAX_WAL_SHARE = 1 / 8
_SHARE_FULL_AFTER_EVICTION = 0.9
_SQLITE_PAGE_BYTES = 4096
_SQLITE_CACHED_PAGES = 1024


class _NoPickleDisk(diskcache.Disk):  # type: ignore[misc]
    """This class reads diskcache's entries, but refuses pickled ones.

    diskcache unpickles what it finds, so whoever could write the folder could run code (CVE-2025-69872).
    """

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
    """This class keeps a store in a folder, and starts it again empty if it is damaged.

    A read from a cache takes microseconds, and so runs on the event loop. Everything else runs on the store's thread.
    """

    def __init__(self, spec: StoreSpec, home: Path) -> None:
        super().__init__(spec)
        self._home = home
        self._folder = home / spec.folder
        self._database_file: Path = self._folder / diskcache.core.DBNAME
        # SQLite's write-ahead log counts towards the store's size limit.
        self._max_wal_bytes = min(int(spec.max_bytes * _MAX_WAL_SHARE), _MAX_WAL_BYTES)
        self._max_data_bytes = spec.max_bytes - self._max_wal_bytes
        self._thread = ThreadPoolExecutor(1, spec.name)
        self._cache: diskcache.Cache | None = None
        self._opened_inode: int | None = None
        self._needs_reset = False
        self._quarantine_folder = self._folder
        """A durable store's folder is renamed to this if it is damaged."""

    @property
    def fault(self) -> str | None:
        """Return the last recent fault. While the store is not open, return the last fault however old it is."""
        if self._cache is None:
            return self._fault or None
        return super().fault

    async def open(self) -> None:
        await self._run(len)  # Any operation opens the store.

    async def measure(self) -> tuple[int, int]:
        await self.flush()
        return await self._run(_measure_unexpired) or (0, 0)

    async def keys(self) -> list[str]:
        return await self._run(list, raise_on_failure=self._spec.durable) or []

    async def values(self) -> list[bytes]:
        await self.flush()
        return await self._run(_read_all_values) or []

    async def clear(self) -> int:
        await self.flush()
        removed_count = await self._run(diskcache.Cache.clear)
        if removed_count is None:
            return 0
        self._schedule_reset()  # Deleted rows would linger in SQLite's write-ahead log.
        self._fault = ""
        await self.open()
        return int(removed_count)

    async def aclose(self) -> None:
        await super().aclose()
        if self._cache is not None:
            # The event loop and the store's thread each have a connection of their own.
            self._cache.close()
            await self._run(diskcache.Cache.close)
        self._thread.shutdown(wait=False)

    async def _read(self, key: str) -> bytes | None:
        value = None
        try:
            # An entry of a durable store can be large, and such a store is opened only when it is first needed.
            if self._spec.durable:
                value = await self._run(lambda cache: cache.get(key), raise_on_failure=True)
            elif self._cache is not None:
                value = self._cache.get(key)
        except _STORE_ERRORS as error:
            await self._handle_failure(error)
        return value if isinstance(value, bytes) else None

    async def _delete(self, key: str) -> None:
        await self._run(lambda cache: cache.delete(key), raise_on_failure=self._spec.durable)

    async def _write(self, entries: dict[str, bytes]) -> bool:
        def write(cache: diskcache.Cache) -> bool:
            with cache.transact():
                for key, value in entries.items():
                    cache.set(key, value, expire=self._spec.ttl_seconds)
            cache.expire()
            if cache.volume() > self._max_data_bytes:
                self._evict_oldest(cache)
            return True

        return bool(await self._run(write))

    def _evict_oldest(self, cache: diskcache.Cache) -> None:
        """Delete the oldest entries until the store is a little under its limit."""
        # diskcache's own culling removes ten entries at a time, which would empty a small cache.
        for oldest_key in cache:
            cache.delete(oldest_key)
            if cache.volume() <= self._max_data_bytes * _SHARE_FULL_AFTER_EVICTION:
                break
        # After a large batch, the file and its write-ahead log keep their peak size until a checkpoint.
        with closing(sqlite3.connect(self._database_file, timeout=_MAX_LOCK_WAIT_SECONDS)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    async def _run(self, operation: Callable[[diskcache.Cache], T], *, raise_on_failure: bool = False) -> T | None:
        """Run an operation on the store's thread. If it fails, record the fault, and return None or raise.

        If the failure shows that the store is damaged, the operation is tried once more on a new, empty store.
        """
        loop = asyncio.get_running_loop()
        for _ in range(2):
            try:
                async with asyncio.timeout(_MAX_OPERATION_SECONDS):
                    return await loop.run_in_executor(self._thread, lambda: operation(self._get_cache()))
            except _STORE_ERRORS as error:
                await self._handle_failure(error)
            if not self._needs_reset:
                break
        if raise_on_failure:
            raise GatewayError(ErrorCode.INTERNAL_ERROR, f"The {self._spec.name} has a fault. {self._fault}")
        return None

    def _get_cache(self) -> diskcache.Cache:
        """Return the open cache. Open it anew after a reset, by this process or by another."""
        cache = self._cache
        if self._needs_reset:
            self._needs_reset = False
            cache = None
            self._remove_folder()
        if cache is not None and self._read_inode() == self._opened_inode:
            return cache
        # If opening finds the file damaged, this inode says which file to move aside.
        self._opened_inode = self._read_inode()
        cache = diskcache.Cache(
            self._folder,
            timeout=_MAX_LOCK_WAIT_SECONDS,
            disk=_NoPickleDisk,
            eviction_policy="none",
            cull_limit=0,
            sqlite_mmap_size=0,  # A mapped file that is cut short kills the process.
            sqlite_cache_size=_SQLITE_CACHED_PAGES,
            sqlite_journal_size_limit=self._max_wal_bytes,
            sqlite_wal_autocheckpoint=max(self._max_wal_bytes // _SQLITE_PAGE_BYTES, 1),
        )
        self._cache = cache
        self._opened_inode = self._read_inode()
        return cache

    def _remove_folder(self) -> None:
        """Delete a cache. A durable store is only moved aside, so that its entries can still be recovered."""
        if not self._spec.durable:
            shutil.rmtree(self._folder, ignore_errors=True)
        elif self._read_inode() == self._opened_inode:  # Another process may have moved it and begun a new one.
            self._folder.rename(self._quarantine_folder)

    def _read_inode(self) -> int | None:
        """Return the inode of the store's database, which changes if the file is replaced, or None if it is missing."""
        try:
            return self._database_file.stat().st_ino
        except FileNotFoundError:
            return None

    def _schedule_reset(self) -> None:
        """Close the store, and have the next operation start from an empty folder."""
        if self._cache is not None:
            with suppress(sqlite3.Error):
                self._cache.close()
        self._cache = None
        self._needs_reset = True

    async def _handle_failure(self, error: Exception) -> None:
        """Record a fault, and schedule a reset if the store is damaged."""
        error_name = getattr(error, "sqlite_errorname", "")
        is_corrupt = error_name.startswith(_CORRUPTION_ERROR_NAMES)
        # SQLITE_ERROR can be a mere change in a table. Only a cache may be thrown away for that.
        is_sql_error = error_name.startswith("SQLITE_ERROR")
        if self._spec.durable and is_corrupt:
            self._schedule_quarantine()
            kept = f"The old files are kept in {self._quarantine_folder}."
            self.report(f"It was damaged ({error}), and starts again empty. {kept}")
        elif not self._spec.durable and (is_corrupt or is_sql_error):
            self._schedule_reset()
            self.report(f"It was damaged ({error}), and starts again empty.")
        elif isinstance(error, ValueError):
            self.report(f"It was damaged ({error}).")
        else:
            cause = await self._find_cause(error)
            self.report(f"It cannot be used ({cause}). Check the free space and the permissions of {self._folder}.")

    def _schedule_quarantine(self) -> None:
        """Choose a new name for a damaged durable store's folder, and schedule the reset that renames it."""
        if not self._needs_reset:
            suffix = f"damaged-{time.strftime('%Y%m%d')}-{secrets.token_hex(3)}"
            self._quarantine_folder = self._folder.with_name(f"{self._folder.name}.{suffix}")
        self._schedule_reset()

    async def _find_cause(self, error: BaseException) -> str:
        """Return why the store cannot be used, as part of a sentence."""
        # diskcache raises its Timeout for any failure to begin a transaction, which hides the real error.
        if isinstance(error, diskcache.Timeout) and error.__context__:
            error = error.__context__
        cause = await asyncio.to_thread(describe_cause, error, self._home)
        return cause or "it is locked or too slow"


def _measure_unexpired(cache: diskcache.Cache) -> tuple[int, int]:
    cache.expire()
    return len(cache), cache.volume()


def _read_all_values(cache: diskcache.Cache) -> list[bytes]:
    values = (cache.get(key) for key in cache)
    return [value for value in values if value]
