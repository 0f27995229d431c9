"""This module keeps the caches of requests that have ended, for later ones that begin the same way."""

from typing import Generic

from bridges.onnx.engine.runner import AnyCache, Runner

MAX_IDLE_CACHES = 32
MAX_OVERWRITTEN_TOKENS = 32


def common_prefix_length(first: list[int], second: list[int]) -> int:
    length = min(len(first), len(second))
    if first[:length] == second[:length]:
        return length
    return next(position for position in range(length) if first[position] != second[position])


class PrefixCache(Generic[AnyCache]):
    """This class lends out caches, and keeps those that come back within `max_bytes`, or none if that is 0.

    The least recently used are dropped first, also to make room for a new prompt. The newest stays whatever its size.
    """

    def __init__(self, runner: Runner[AnyCache], max_bytes: int) -> None:
        self._runner = runner
        self._max_bytes = max_bytes
        self._idle: dict[AnyCache, int] = {}
        self._busy: list[AnyCache] = []

    def take(self, tokens: list[int]) -> AnyCache:
        """Return a cache that holds as much of the start of `tokens` as any does, and perhaps more after it."""
        can_copy = self._runner.can_copy_and_batch and self._max_bytes > 0
        candidates = list(reversed(self._idle))
        if can_copy:
            candidates += self._busy
        lengths = [common_prefix_length(cache.tokens, tokens) for cache in candidates]
        shared = max(lengths, default=0)
        best = candidates[lengths.index(shared)] if shared else None
        # Taking a cache over overwrites its other tokens. Where copying is possible, that is worth it for only a few.
        max_overwritten = MAX_OVERWRITTEN_TOKENS if can_copy else shared
        if best and best in self._idle and len(best.tokens) - shared <= max_overwritten:
            del self._idle[best]
            cache = best
        else:
            cache = self._runner.new_cache(best, shared)
        self._busy.append(cache)
        self._trim(self._max_bytes - len(tokens) * self._runner.token_bytes)
        return cache

    def release(self, cache: AnyCache) -> None:
        """Take back the cache of a request that has ended."""
        self._busy.remove(cache)
        self._runner.release(cache)
        if self._max_bytes:
            self._idle[cache] = cache.size
        self._trim(self._max_bytes)

    def clear(self) -> None:
        """Drop every idle cache, to free its memory."""
        self._idle.clear()

    def _trim(self, room: int) -> None:
        """Drop the oldest idle caches until the rest fit in `room` bytes."""
        while len(self._idle) > 1 and (len(self._idle) > MAX_IDLE_CACHES or sum(self._idle.values()) > room):
            del self._idle[next(iter(self._idle))]
