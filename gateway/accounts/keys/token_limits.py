"""This module enforces each key's limit on tokens a minute."""

import asyncio
import secrets
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from adapters.errors import ErrorCode
from gateway.accounts.keys.key import Key, OverLimit
from gateway.accounts.keys.rate_store import WINDOW_SECONDS, RateFile
from gateway.accounts.keys.token_windows import (
    CALL_PREFIX,
    Entry,
    FileWindows,
    MemoryWindows,
    ValkeyWindows,
    sum_tokens,
)

if TYPE_CHECKING:
    from gateway.storage.kv.valkey import Valkey

_RENEWAL_INTERVAL_SECONDS = WINDOW_SECONDS / 3
_RETRY_AFTER_CALLS_SECONDS = 5
"""A client that only calls in flight keep out is told to wait this long, since nobody knows when those will end."""
_ANY_USE = 2**53
"""No window holds more tokens than this, so an entry with this as its `max_used` is always written."""


class TokenLimiter:
    """This class counts tokens in Valkey if there is one, or else in a file that all processes on this home share.

    Each process counts for itself too, so that a limit still holds on each while the shared count cannot be used.
    """

    def __init__(self, valkey: "Valkey | None", file: RateFile) -> None:
        self._valkey_windows = ValkeyWindows(valkey) if valkey else None
        self._file = file
        self._file_windows = FileWindows(file.store)
        self._own_windows = MemoryWindows()
        self._renewals: dict[str, asyncio.Task[None]] = {}
        self._settlements: set[asyncio.Task[None]] = set()

    async def hold(self, key: Key, limit: int, minimum: int, maximum: int) -> str:
        """Set `maximum` tokens aside if at least `minimum` are free, or raise. Return the call's name for `settle`."""
        call = CALL_PREFIX + secrets.token_hex(8)
        max_used = limit - minimum
        try:
            others = await self._hold_shared(key.id, call, maximum, max_used)
        except asyncio.CancelledError:
            self.settle(key, call, 0)
            raise
        if others is None:
            others = self._own_windows.hold(key.id, call, maximum, max_used)
        if sum_tokens(others) > max_used:
            raise _limit_error(key, limit, minimum, others)
        self._own_windows.hold(key.id, call, maximum, _ANY_USE)
        self._renewals[call] = asyncio.create_task(self._renew(key.id, call, maximum))
        return call

    def settle(self, key: Key, call: str, tokens: int) -> asyncio.Task[None]:
        """Count the tokens that a call used in place of those set aside. The task ends when all processes see that."""
        renewal = self._renewals.pop(call, None)
        if renewal:
            renewal.cancel()
        self._own_windows.settle(key.id, call, tokens)
        settlement = asyncio.create_task(self._settle_shared(key.id, call, tokens))
        self._settlements.add(settlement)
        settlement.add_done_callback(self._settlements.discard)
        return settlement

    async def _renew(self, key_id: str, call: str, tokens: int) -> None:
        """Keep a long call's entry from ending. That of a dead process is not renewed, and ends within a minute."""
        while True:
            await asyncio.sleep(_RENEWAL_INTERVAL_SECONDS)
            self._own_windows.hold(key_id, call, tokens, _ANY_USE)
            await self._hold_shared(key_id, call, tokens, _ANY_USE)

    async def _hold_shared(self, key_id: str, call: str, tokens: int, max_used: int) -> list[Entry] | None:
        """Hold tokens in the shared window and return its other entries, or return None if it cannot be used."""
        if self._valkey_windows is None:
            return await self._file.run(partial(self._file_windows.hold, key_id, call, tokens, max_used))
        try:
            return await self._valkey_windows.hold(key_id, call, tokens, max_used)
        except ConnectionError:
            return None

    async def _settle_shared(self, key_id: str, call: str, tokens: int) -> None:
        if self._valkey_windows is None:
            await self._file.run(partial(self._file_windows.settle, key_id, call, tokens))
            return
        with suppress(ConnectionError):
            await self._valkey_windows.settle(key_id, call, tokens)


def _limit_error(key: Key, limit: int, needed: int, entries: list[Entry]) -> OverLimit:
    ended_calls = [entry for entry in entries if not entry.name.startswith(CALL_PREFIX)]
    used = sum_tokens(ended_calls)
    set_aside = sum_tokens(entries) - used
    wait_seconds: float = _RETRY_AFTER_CALLS_SECONDS
    excess = used + needed - limit
    for entry in sorted(ended_calls, key=lambda entry: entry.seconds_left):
        if excess > 0:
            excess -= entry.tokens
            wait_seconds = entry.seconds_left
    message = (
        f"The key '{key.name}' has reached its limit of {limit} tokens a minute: {used} are used, {set_aside} are set "
        f"aside for its requests in flight, and this request needs about {needed}. Try again shortly."
    )
    return OverLimit(ErrorCode.RATE_LIMITED, message, retry_after=wait_seconds)
