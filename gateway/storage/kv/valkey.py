"""Valkey or Redis, for what the nodes of a cluster share and can do without for a while."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from adapters.errors import ErrorCode, GatewayError
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

_REST_SECONDS = 1
_SECONDS = 2
_LONGEST_WORK = 30


class Valkey:
    def __init__(self, url: str) -> None:
        # The one retry is for a connection that a restart has closed.
        limits: Any = {"socket_timeout": _SECONDS, "socket_connect_timeout": _SECONDS, "retry": Retry(NoBackoff(), 1)}
        self._client = Redis.from_pool(
            BlockingConnectionPool.from_url(url, max_connections=64, timeout=_SECONDS, **limits)
        )
        self._failure = ""
        self._rest_until = 0.0

    async def run(self, work: Callable[[Any], Awaitable[Any]]) -> Any:
        """Raises `ConnectionError`, and after a failure does so at once for a moment."""
        if time.monotonic() < self._rest_until:
            raise ConnectionError(self._failure)
        began = time.monotonic()
        if self._failure:
            self._rest_until = began + _REST_SECONDS  # This call finds out for the others.
        try:
            async with asyncio.timeout(_LONGEST_WORK):
                result = await work(self._client)
        except (RedisError, OSError) as error:
            self._failure = f"Valkey at HOBGATE_REDIS_URL cannot be used: {str(error).rstrip('.') or 'it is too slow'}."
            self._rest_until = time.monotonic() + max(_REST_SECONDS, time.monotonic() - began)
            raise ConnectionError(self._failure) from None
        self._failure, self._rest_until = "", 0
        return result

    async def aclose(self) -> None:
        await self._client.aclose()


class ValkeyStore(ExpiringStore):
    """Its size is bounded by the server's own `maxmemory`."""

    def __init__(self, spec: StoreSpec, valkey: Valkey) -> None:
        super().__init__(spec)
        self._valkey = valkey
        self._prefix = f"hobgate:{spec.folder}:"
        self._is_away = False

    async def open(self) -> None:
        await self._run(lambda client: client.ping())

    async def measure(self) -> tuple[int, int]:
        sizes = await self._for_each("strlen")
        return len(sizes), sum(sizes)

    async def values(self) -> list[bytes]:
        return list(filter(None, await self._for_each("get")))

    async def clear(self) -> int:
        self._fault = ""
        return sum(await self._for_each("unlink"))

    async def _read(self, key: str) -> bytes | None:
        value: bytes | None = await self._run_for_entry(lambda client: client.get(self._prefix + key))
        return value

    async def _write(self, entries: dict[str, bytes]) -> bool:
        async def write(client: Any) -> Any:
            batch = client.pipeline(transaction=False)
            for key, value in entries.items():
                batch.set(self._prefix + key, value, px=max(int(self._spec.ttl_seconds * 1000), 1))
            return await batch.execute()

        return bool(await self._run(write))

    async def _delete(self, key: str) -> None:
        await self._run_for_entry(lambda client: client.unlink(self._prefix + key))

    async def _for_each(self, command: str) -> list[Any]:
        async def each(client: Any) -> list[Any]:
            answers, cursor = [], None
            while cursor != 0:
                cursor, keys = await client.scan(cursor or 0, f"{self._prefix}*", 1000)
                batch = client.pipeline(transaction=False)
                for key in keys:
                    getattr(batch, command)(key)
                answers += await batch.execute()
            return answers

        await self.flush()
        return await self._run(each) or []

    async def _run_for_entry(self, work: Callable[[Any], Awaitable[Any]]) -> Any:
        result = await self._run(work)
        if self._is_away and self._spec.durable:
            raise GatewayError(ErrorCode.NETWORK_ERROR, self._fault)
        return result

    async def _run(self, work: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            result = await self._valkey.run(work)
        except ConnectionError as error:
            self._is_away = True
            return self.report(str(error))
        if self._is_away:
            self._is_away, self._fault = False, ""
        return result
