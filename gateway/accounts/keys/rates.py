"""Holds each key to its requests a minute."""

import asyncio
import logging
import secrets
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.errors import ErrorCode, GatewayError
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.rate_store import WINDOW_SECONDS, RateStore

if TYPE_CHECKING:
    from gateway.storage.kv.valkey import Valkey

log = logging.getLogger(__name__)
_MAX_WAIT_SECONDS = 5
_PAUSE_AFTER_FAILURE_SECONDS = 5

# Counts a request and gives 0, or gives the milliseconds until there is room for one. The clock is Valkey's.
_COUNT = """
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - 60000)
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[1]) then
    return redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2] + 60000 - now
end
redis.call('ZADD', KEYS[1], now, ARGV[2])
redis.call('PEXPIRE', KEYS[1], 60000)
return 0
"""


class RateLimiter:
    """Counts in Valkey if there is one, or else in a file that all processes on this home share.

    Each process counts for itself too, so that a limit still holds on each while the shared count cannot be used.
    """

    def __init__(self, valkey: "Valkey | None", home: Path) -> None:
        self._valkey = valkey
        self._store = RateStore(home)
        self._thread = ThreadPoolExecutor(1, "rates")
        self._paused_until = 0.0
        self._recent = defaultdict[str, deque[float]](deque)

    async def count(self, key: Key, limit: int) -> None:
        """Count a request, or raise if the key has reached its limit."""
        recent, now = self._recent[key.id], time.monotonic()
        while recent and recent[0] <= now - WINDOW_SECONDS:
            recent.popleft()
        if len(recent) >= limit:
            raise _too_many(key, recent[0] + WINDOW_SECONDS - now)
        recent.append(now)
        if self._valkey:
            wait = await _count_in_valkey(self._valkey, key, limit)
        else:
            wait = await self._count_in_file(key, limit)
        if wait:
            recent.remove(now)
            raise _too_many(key, wait)

    async def aclose(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._store.close))

    async def _count_in_file(self, key: Key, limit: int) -> float:
        if time.monotonic() < self._paused_until:
            return 0
        try:
            async with asyncio.timeout(_MAX_WAIT_SECONDS):
                return await asyncio.wrap_future(self._thread.submit(self._store.count, key.id, limit))
        except (GatewayError, TimeoutError) as error:
            if time.monotonic() >= self._paused_until:
                log.warning("This process holds rate limits alone for now. %s", str(error) or "The disk is too slow.")
            self._paused_until = time.monotonic() + _PAUSE_AFTER_FAILURE_SECONDS
            return 0


async def _count_in_valkey(valkey: "Valkey", key: Key, limit: int) -> float:
    arguments = _COUNT, 1, f"hobgate:rate:{key.id}", limit, secrets.token_hex(8)
    try:
        milliseconds: int = await valkey.run(lambda client: client.eval(*arguments))
    except ConnectionError:
        return 0
    return milliseconds / 1000


def _too_many(key: Key, seconds: float) -> GatewayError:
    limit = f"its limit of {key.requests_per_minute} requests a minute"
    return GatewayError(
        ErrorCode.RATE_LIMITED, f"The key '{key.name}' has reached {limit}. Try again shortly.", retry_after=seconds
    )
