"""This module keeps the last minute's tokens of each key that has a limit of them, in memory, a file or Valkey.

A key's window has an entry for each call in flight, with the tokens that are set aside for it, and one for each second
in which calls ended, with the tokens that they used. Every entry ends a minute after it was last written.

Each store has the same two operations. `hold` writes a call's entry unless the others add up to more than `max_used`,
and returns those others. `settle` replaces the call's entry with the tokens that it used.
"""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from gateway.accounts.keys.rate_store import WINDOW_SECONDS, RateStore

if TYPE_CHECKING:
    from gateway.storage.kv.valkey import Valkey

CALL_PREFIX = "call:"
"""The name of a call's entry begins with this. Any other entry is named by its second."""

# These Lua scripts use Valkey's clock, so the nodes' clocks need not agree. A field's value is "TOKENS MILLISECONDS".
_SCRIPT_START = """
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function write(name, tokens)
    redis.call('HSET', KEYS[1], name, string.format('%.0f %.0f', tokens, now + 60000))
    redis.call('PEXPIRE', KEYS[1], 60000)
end
"""
_HOLD_SCRIPT = f"""{_SCRIPT_START}
local fields = redis.call('HGETALL', KEYS[1])
local others = {{}}
local used = 0
for index = 1, #fields, 2 do
    local tokens, ends_at = string.match(fields[index + 1], '(%d+) (%d+)')
    if tonumber(ends_at) <= now then
        redis.call('HDEL', KEYS[1], fields[index])
    elseif fields[index] ~= ARGV[1] then
        used = used + tokens
        table.insert(others, {{fields[index], tonumber(tokens), ends_at - now}})
    end
end
if used <= tonumber(ARGV[3]) then
    write(ARGV[1], ARGV[2])
end
return others
"""
_SETTLE_SCRIPT = f"""{_SCRIPT_START}
redis.call('HDEL', KEYS[1], ARGV[1])
if tonumber(ARGV[2]) > 0 then
    local earlier = string.match(redis.call('HGET', KEYS[1], time[1]) or '0', '%d+')
    write(time[1], earlier + ARGV[2])
end
"""
# An entry lies too far in the future if the clock has been set back.
_DELETE_OUTSIDE_WINDOW = "DELETE FROM tokens WHERE ends_at <= ? OR ends_at > ?"
_SELECT_OTHERS = "SELECT name, tokens, ends_at - ? FROM tokens WHERE key_id = ? AND name <> ?"
_ADD_TOKENS = """INSERT INTO tokens VALUES (?, ?, ?, ?)
ON CONFLICT (key_id, name) DO UPDATE SET tokens = tokens + excluded.tokens, ends_at = excluded.ends_at"""


class Entry(NamedTuple):
    name: str
    tokens: int
    seconds_left: float


def sum_tokens(entries: Iterable[Entry]) -> int:
    return sum(entry.tokens for entry in entries)


class MemoryWindows:
    """This class keeps the windows of this process's own calls."""

    def __init__(self) -> None:
        self._windows = defaultdict[str, dict[str, tuple[int, float]]](dict)

    def hold(self, key_id: str, call: str, tokens: int, max_used: int) -> list[Entry]:
        now = time.monotonic()
        window = {name: value for name, value in self._windows[key_id].items() if value[1] > now}
        self._windows[key_id] = window
        others = [Entry(name, count, ends_at - now) for name, (count, ends_at) in window.items() if name != call]
        if sum_tokens(others) <= max_used:
            window[call] = (tokens, now + WINDOW_SECONDS)
        return others

    def settle(self, key_id: str, call: str, tokens: int) -> None:
        now = time.monotonic()
        window = self._windows[key_id]
        window.pop(call, None)
        if tokens:
            second = str(int(now))
            earlier_tokens, _ = window.get(second, (0, now))
            window[second] = (earlier_tokens + tokens, now + WINDOW_SECONDS)


class FileWindows:
    """This class keeps the windows of all processes on one home. It blocks, and is for the thread of its store."""

    def __init__(self, store: RateStore) -> None:
        self._store = store

    def hold(self, key_id: str, call: str, tokens: int, max_used: int) -> list[Entry]:
        with self._store.transaction() as connection:
            now = time.time()
            ends_at = now + WINDOW_SECONDS
            connection.execute(_DELETE_OUTSIDE_WINDOW, (now, ends_at))
            others = [Entry(*row) for row in connection.execute(_SELECT_OTHERS, (now, key_id, call))]
            if sum_tokens(others) <= max_used:
                connection.execute("REPLACE INTO tokens VALUES (?, ?, ?, ?)", (key_id, call, tokens, ends_at))
            return others

    def settle(self, key_id: str, call: str, tokens: int) -> None:
        with self._store.transaction() as connection:
            now = time.time()
            connection.execute("DELETE FROM tokens WHERE key_id = ? AND name = ?", (key_id, call))
            if tokens:
                connection.execute(_ADD_TOKENS, (key_id, str(int(now)), tokens, now + WINDOW_SECONDS))


class ValkeyWindows:
    """This class keeps the windows of a cluster. Its methods raise `ConnectionError` while Valkey is away."""

    def __init__(self, valkey: "Valkey") -> None:
        self._valkey = valkey

    async def hold(self, key_id: str, call: str, tokens: int, max_used: int) -> list[Entry]:
        arguments = (f"hobgate:tokens:{key_id}", call, tokens, max_used)
        rows = await self._valkey.run(lambda client: client.eval(_HOLD_SCRIPT, 1, *arguments))
        return [Entry(name.decode(), count, milliseconds / 1000) for name, count, milliseconds in rows]

    async def settle(self, key_id: str, call: str, tokens: int) -> None:
        arguments = (f"hobgate:tokens:{key_id}", call, tokens)
        await self._valkey.run(lambda client: client.eval(_SETTLE_SCRIPT, 1, *arguments))
