"""Holds each key to its requests a minute."""

import secrets
import time
from collections import defaultdict, deque
from contextlib import suppress
from typing import TYPE_CHECKING

from adapters.errors import ErrorCode, GatewayError
from gateway.keys.key import Key

if TYPE_CHECKING:
    from gateway.stores.valkey import Valkey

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


class Rates:
    """Each node counts for itself too, so that a limit still holds on each while Valkey is away."""

    def __init__(self, valkey: "Valkey | None") -> None:
        self._valkey = valkey
        self._recent = defaultdict[str, deque[float]](deque)

    async def count(self, key: Key, limit: int) -> None:
        recent, now = self._recent[key.id], time.monotonic()
        while recent and recent[0] <= now - 60:
            recent.popleft()
        if len(recent) >= limit:
            raise _too_many(key, recent[0] + 60 - now)
        recent.append(now)
        if self._valkey:
            with suppress(ConnectionError):
                arguments = _COUNT, 1, f"hobgate:rate:{key.id}", limit, secrets.token_hex(8)
                if wait := await self._valkey.run(lambda client: client.eval(*arguments)):
                    recent.remove(now)
                    raise _too_many(key, wait / 1000)


def _too_many(key: Key, seconds: float) -> GatewayError:
    limit = f"its limit of {key.requests_per_minute} requests a minute"
    return GatewayError(
        ErrorCode.RATE_LIMITED, f"The key '{key.name}' has reached {limit}. Try again shortly.", retry_after=seconds
    )
