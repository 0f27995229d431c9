"""Keeps the caches of requests that have ended, for later ones that begin the same way."""

from typing import Generic

from bridges.onnx.engine.runner import AnyCache, Runner

_MOST_CACHES = 32
_CHEAP_TO_READ_AGAIN = 32


def common_prefix_length(first: list[int], second: list[int]) -> int:
    length = min(len(first), len(second))
    if first[:length] == second[:length]:
        return length
    return next(position for position in range(length) if first[position] != second[position])


class PrefixCache(Generic[AnyCache]):
    """The least recently used go first, also to make room for a new prompt. The newest stays whatever its size.

    A `max_bytes` of 0 keeps nothing.
    """

    def __init__(self, runner: Runner[AnyCache], max_bytes: int) -> None:
        self._runner = runner
        self._max_bytes = max_bytes
        self._idle: dict[AnyCache, int] = {}
        self._busy: list[AnyCache] = []

    def take(self, tokens: list[int]) -> AnyCache:
        """A cache that holds as much of the start of `tokens` as any does, and perhaps other tokens after that."""
        can_copy = self._runner.can_copy_and_batch and self._max_bytes > 0
        candidates = [*reversed(self._idle), *(self._busy if can_copy else ())]
        lengths = [common_prefix_length(cache.tokens, tokens) for cache in candidates]
        shared = max(lengths, default=0)
        best = candidates[lengths.index(shared)] if shared else None
        if best and best in self._idle and len(best.tokens) - shared <= (_CHEAP_TO_READ_AGAIN if can_copy else shared):
            del self._idle[best]
            cache = best
        else:
            cache = self._runner.new_cache(best, shared)
        self._busy.append(cache)
        self._trim(self._max_bytes - len(tokens) * self._runner.token_bytes)
        return cache

    def release(self, cache: AnyCache) -> None:
        self._busy.remove(cache)
        self._runner.release(cache)
        if self._max_bytes:
            self._idle[cache] = cache.size
        self._trim(self._max_bytes)

    def _trim(self, room: int) -> None:
        while len(self._idle) > 1 and (len(self._idle) > _MOST_CACHES or sum(self._idle.values()) > room):
            del self._idle[next(iter(self._idle))]
