"""This module enforces each key's limit on requests a minute."""

import secrets
import time
from collections import defaultdict, deque
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.errors import ErrorCode
from gateway.accounts.keys.key import Key, OverLimit
from gateway.accounts.keys.rate_store import WINDOW_SECONDS, RateFile
from gateway.accounts.keys.token_limits import TokenLimiter

if TYPE_CHECKING:
    from gateway.storage.kv.valkey import Valkey

# This Lua script counts a request and returns 0, or returns the milliseconds until there is room for one.
# It uses Valkey's clock, so the nodes' clocks need not agree.
_COUNT_SCRIPT = """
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
    """This class counts requests in Valkey if there is one, or else in a file that all processes on this home share.

    Each process counts for itself too, so that a limit still holds on each while the shared count cannot be used.
    """

    def __init__(self, valkey: "Valkey | None", home: Path) -> None:
        self._valkey = valkey
        self._file = RateFile(home)
        self.tokens = TokenLimiter(valkey, self._file)
        """The limit on tokens is counted in the same place."""
        self._request_times = defaultdict[str, deque[float]](deque)

    async def count(self, key: Key, limit: int) -> None:
        """Count a request, or raise if the key has reached its limit."""
        now = time.monotonic()
        recent = self._request_times[key.id]
        while recent and recent[0] <= now - WINDOW_SECONDS:
            recent.popleft()
        if len(recent) >= limit:
            raise _rate_limit_error(key, recent[0] + WINDOW_SECONDS - now)
        recent.append(now)
        if self._valkey:
            wait_seconds = await _count_in_valkey(self._valkey, key, limit)
        else:
            wait_seconds = await self._file.run(partial(self._file.store.count, key.id, limit)) or 0
        if wait_seconds:
            recent.remove(now)
            raise _rate_limit_error(key, wait_seconds)

    async def aclose(self) -> None:
        await self._file.aclose()


async def _count_in_valkey(valkey: "Valkey", key: Key, limit: int) -> float:
    """Count a request and return 0, or return the seconds until there is room. Return 0 too if Valkey is away."""
    set_name = f"hobgate:rate:{key.id}"
    request_id = secrets.token_hex(8)
    try:
        milliseconds: int = await valkey.run(lambda client: client.eval(_COUNT_SCRIPT, 1, set_name, limit, request_id))
    except ConnectionError:
        return 0
    return milliseconds / 1000


def _rate_limit_error(key: Key, wait_seconds: float) -> OverLimit:
    message = (
        f"The key '{key.name}' has reached its limit of {key.requests_per_minute} requests a minute. Try again shortly."
    )
    return OverLimit(ErrorCode.RATE_LIMITED, message, retry_after=wait_seconds)
