"""The seam between a request's decoding loop and the model. Reuse, speculation and batching all hide behind it."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias, TypeVar

import numpy as np

from bridges.onnx.engine.drafts import draft_tokens
from bridges.onnx.engine.prefix_cache import PrefixCache, common_prefix_length
from bridges.onnx.engine.runner import Cache, Interrupted, Logits, Runner

T = TypeVar("T")
Work: TypeAlias = Generator[None, None, T]
"""Yields before each run of the model, so that other requests get their turn."""

_STEP_SECONDS_ALONE = 1.0
_STEP_SECONDS_SHARED = 0.15
_SHORTEST_CHUNK, _LONGEST_CHUNK = 8, 256
_NO_LOGITS = np.empty((0, 0), np.float32)


class Sequence:
    """One line of tokens, which may be rewound at any time by asking about a shorter or a different list."""

    def __init__(self, engine: "Engine", cache: Cache, reused: int, can_batch: bool) -> None:
        self.cache = cache
        self.reused = reused
        """How many of the first tokens came from an earlier request."""
        self.logits = _NO_LOGITS
        """After each of the last tokens in the cache."""
        self.next_token: int | None = None
        """Set while one token is all that the sequence waits for, so that it can join a batch."""
        self._engine = engine
        self._can_batch = can_batch

    def logits_after(self, tokens: list[int], expected: list[int] | None = None) -> Work[Logits]:
        """Do not write to the result. `expected` are tokens that will be asked about next."""
        while True:
            shared = common_prefix_length(self.cache.tokens, tokens)
            surplus = len(self.cache.tokens) - len(tokens)
            if shared == len(tokens) and surplus < len(self.logits):
                found: Logits = self.logits[-1 - surplus]
                return found
            del self.cache.tokens[min(shared, len(tokens) - 1) :]
            self._engine.runner.make_room(self.cache, len(tokens))
            self.logits = _NO_LOGITS
            joins = self._can_batch and not expected and len(self.cache.tokens) == len(tokens) - 1
            self.next_token = tokens[-1] if joins else None
            yield
            if not len(self.logits):
                self._engine.advance(self, tokens, expected)


class Engine:
    def __init__(self, runner: Runner[Any], context_tokens: int, *, cache_bytes: int, speculate: bool = True) -> None:
        self.runner = runner
        self._context_tokens = context_tokens
        self._speculate = speculate
        self._prefixes = PrefixCache(runner, cache_bytes)
        self._sequences: list[Sequence] = []
        self._tokens_per_second = 50.0

    @contextmanager
    def sequence(self, prompt: list[int], *, can_batch: bool = True) -> Iterator[Sequence]:
        """A batch changes the last bits of the logits, so a request that must repeat exactly stays out of one."""
        cache = self._prefixes.take(prompt)
        reused = min(common_prefix_length(cache.tokens, prompt), len(prompt) - 1)
        self._sequences.append(sequence := Sequence(self, cache, reused, can_batch and self.runner.can_copy_and_batch))
        try:
            yield sequence
        finally:
            self._sequences.remove(sequence)
            self._prefixes.release(cache)

    def advance(self, sequence: Sequence, tokens: list[int], expected: list[int] | None) -> None:
        """Run the model once, to bring `sequence` nearer to `tokens`."""
        waiting = {other: other.next_token for other in self._sequences if other.next_token is not None}
        with suppress(Interrupted):
            if sequence in waiting and len(waiting) > 1:
                logits = self.runner.run_batch([other.cache for other in waiting], list(waiting.values()))
                for other, row in zip(waiting, logits, strict=True):
                    other.logits, other.next_token = row[None], None
            else:
                sequence.next_token = None
                self._run_alone(sequence, tokens, expected)

    def _run_alone(self, sequence: Sequence, tokens: list[int], expected: list[int] | None) -> None:
        missing, size = tokens[len(sequence.cache.tokens) :], self._chunk_size()
        ahead: list[int] = []
        if len(missing) <= size and self.runner.can_copy_and_batch:
            guessed = draft_tokens(tokens) if self._speculate and expected is None else expected or []
            ahead = guessed[: min(max(size, 16), self._context_tokens - len(tokens))]
        chunk, began = missing[:size] + ahead, time.perf_counter()
        sequence.logits = self.runner.run(sequence.cache, chunk, 1 + len(ahead))
        if len(missing) > size:
            sequence.logits = _NO_LOGITS
            self._tokens_per_second = len(chunk) / (time.perf_counter() - began)

    def _chunk_size(self) -> int:
        """Long chunks are quicker, and short ones let other requests and a cancel in."""
        is_alone = len(self._sequences) == 1 and self.runner.can_copy_and_batch
        seconds = _STEP_SECONDS_ALONE if is_alone else _STEP_SECONDS_SHARED
        return min(max(int(self._tokens_per_second * seconds), _SHORTEST_CHUNK), _LONGEST_CHUNK)
