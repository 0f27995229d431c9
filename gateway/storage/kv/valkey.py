"""This module uses Valkey or Redis for what the nodes of a cluster share, and can do without for a while."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from adapters.errors import ErrorCode, GatewayError
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

_MIN_PAUSE_AFTER_FAILURE_SECONDS = 1
_MAX_SOCKET_WAIT_SECONDS = 2
_MAX_OPERATION_SECONDS = 30
_MAX_CONNECTIONS = 64
_KEYS_PER_SCAN = 1000

_Operation: TypeAlias = Callable[[Any], Awaitable[Any]]
"""An operation takes the Redis client, and sends one or more commands."""


class Valkey:
    """This class runs operations on Valkey. For a while after a failure it fails at once, so that no request waits."""

    def __init__(self, url: str) -> None:
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=_MAX_CONNECTIONS,
            timeout=_MAX_SOCKET_WAIT_SECONDS,
            socket_timeout=_MAX_SOCKET_WAIT_SECONDS,
            socket_connect_timeout=_MAX_SOCKET_WAIT_SECONDS,
            retry=Retry(NoBackoff(), 1),  # The one retry is for a connection that a restart has closed.
        )
        self._client = Redis.from_pool(pool)
        self._failure = ""
        self._paused_until = 0.0

    async def run(self, operation: _Operation) -> Any:
        """Return the operation's result, or raise `ConnectionError` if Valkey cannot be used."""
        started_at = time.monotonic()
        if started_at < self._paused_until:
            raise ConnectionError(self._failure)
        if self._failure:
            # This call finds out whether Valkey is back, while the others go on failing at once.
            self._paused_until = started_at + _MIN_PAUSE_AFTER_FAILURE_SECONDS
        try:
            async with asyncio.timeout(_MAX_OPERATION_SECONDS):
                result = await operation(self._client)
        except (RedisError, OSError) as error:
            cause = str(error).rstrip(".") or "it is too slow"
            self._failure = f"Valkey at HOBGATE_REDIS_URL cannot be used: {cause}."
            # The pause is at least as long as the failure took, so a server that hangs is tried less often.
            failed_at = time.monotonic()
            self._paused_until = failed_at + max(_MIN_PAUSE_AFTER_FAILURE_SECONDS, failed_at - started_at)
            raise ConnectionError(self._failure) from None
        self._failure = ""
        self._paused_until = 0
        return result

    async def aclose(self) -> None:
        await self._client.aclose()


class ValkeyStore(ExpiringStore):
    """This class keeps an expiring store in Valkey, where the server's own `maxmemory` bounds its size."""

    def __init__(self, spec: StoreSpec, valkey: Valkey) -> None:
        super().__init__(spec)
        self._valkey = valkey
        self._key_prefix = f"hobgate:{spec.folder}:"
        self._is_unreachable = False

    async def open(self) -> None:
        await self._run(lambda client: client.ping())

    async def measure(self) -> tuple[int, int]:
        sizes = await self._run_on_every_key("strlen")
        return len(sizes), sum(sizes)

    async def values(self) -> list[bytes]:
        return [value for value in await self._run_on_every_key("get") if value]

    async def clear(self) -> int:
        self._fault = ""
        return sum(await self._run_on_every_key("unlink"))

    async def _read(self, key: str) -> bytes | None:
        value: bytes | None = await self._run_or_raise_if_durable(lambda client: client.get(self._key_prefix + key))
        return value

    async def _write(self, entries: dict[str, bytes]) -> bool:
        ttl_milliseconds = max(int(self._spec.ttl_seconds * 1000), 1)

        async def set_all(client: Any) -> Any:
            pipeline = client.pipeline(transaction=False)
            for key, value in entries.items():
                pipeline.set(self._key_prefix + key, value, px=ttl_milliseconds)
            return await pipeline.execute()

        return bool(await self._run(set_all))

    async def _delete(self, key: str) -> None:
        await self._run_or_raise_if_durable(lambda client: client.unlink(self._key_prefix + key))

    async def _run_on_every_key(self, command: str) -> list[Any]:
        """Send one command, such as `get`, for each of this store's keys, and return the results."""

        async def scan_and_send(client: Any) -> list[Any]:
            results: list[Any] = []
            cursor = 0
            while True:
                cursor, keys = await client.scan(cursor, f"{self._key_prefix}*", _KEYS_PER_SCAN)
                pipeline = client.pipeline(transaction=False)
                for key in keys:
                    getattr(pipeline, command)(key)
                results += await pipeline.execute()
                if cursor == 0:
                    return results

        await self.flush()
        return await self._run(scan_and_send) or []

    async def _run_or_raise_if_durable(self, operation: _Operation) -> Any:
        """Run an operation on one entry. A durable store raises on failure, since a miss would be a wrong answer."""
        result = await self._run(operation)
        if self._is_unreachable and self._spec.durable:
            raise GatewayError(ErrorCode.NETWORK_ERROR, self._fault)
        return result

    async def _run(self, operation: _Operation) -> Any:
        """Return the operation's result, or record a fault and return None."""
        try:
            result = await self._valkey.run(operation)
        except ConnectionError as error:
            self._is_unreachable = True
            self.report(str(error))
            return None
        if self._is_unreachable:
            self._is_unreachable = False
            self._fault = ""
        return result
