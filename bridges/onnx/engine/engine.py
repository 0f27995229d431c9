"""This module is the seam between a request's decoding loop and the model.

Prefix reuse, speculation and batching are all hidden behind `Sequence.logits_after`.
"""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias, TypeVar

import numpy as np

from bridges.onnx.engine.drafts import draft_tokens
from bridges.onnx.engine.prefix_cache import PrefixCache, common_prefix_length
from bridges.onnx.engine.runner import Cache, ImageStates, Interrupted, Logits, Runner
from bridges.onnx.machine import free_memory, require_memory

T = TypeVar("T")
Work: TypeAlias = Generator[None, None, T]
"""Work yields before each run of the model, so that other requests get their turn, and then returns its result."""

MAX_STEP_SECONDS_ALONE = 1.0
MAX_STEP_SECONDS_SHARED = 0.15
MIN_CHUNK_TOKENS = 8
MAX_CHUNK_TOKENS = 256
MIN_LOOKAHEAD_TOKENS = 16
MAX_EXACT_CONTEXT_TOKENS = 1024
"""Exact attention takes over half as long again, which shows in a longer context than this."""
_RESERVED_TOKENS = 512
"""Each check of the free memory allows for this many more tokens."""
_NO_LOGITS = np.empty((0, 0), np.float32)


class Sequence:
    """A sequence is one request's line of tokens. Asking about a shorter or a different list rewinds it."""

    def __init__(self, engine: "Engine", cache: Cache, prompt_length: int, reused: int, can_batch: bool) -> None:
        self.cache = cache
        self.reused = reused
        """This many of the first tokens came from an earlier request."""
        self.logits = _NO_LOGITS
        """This has one row for each of the last tokens in the cache: the logits of the token after it."""
        self.next_token: int | None = None
        """This is set while one token is all that the sequence waits for, so that it can join a batch."""
        self.image_states: ImageStates = {}
        """This must hold the state of each image token that the sequence is asked about."""
        self.reserved_length = 0
        """The free memory was found to be enough for this many tokens."""
        self._engine = engine
        self._can_batch = can_batch
        self._prompt_length = prompt_length

    def logits_after(self, tokens: list[int], expected: list[int] | None = None) -> Work[Logits]:
        """Return the logits of the token that follows `tokens`. The caller must not write to them.

        `expected` holds the tokens that the caller will ask about next. With None, the engine may guess them.
        """
        while True:
            shared = common_prefix_length(self.cache.tokens, tokens)
            tokens_ahead = len(self.cache.tokens) - len(tokens)
            if shared == len(tokens) and tokens_ahead < len(self.logits):
                logits: Logits = self.logits[-1 - tokens_ahead]
                return logits
            # The last token is always run again, because only a run gives its logits.
            del self.cache.tokens[min(shared, len(tokens) - 1) :]
            if len(tokens) > self.reserved_length:
                self._engine.reserve(self, len(tokens))
            self._engine.runner.make_room(self.cache, len(tokens))
            self.logits = _NO_LOGITS
            joins_batch = self._can_batch and not expected and len(self.cache.tokens) == len(tokens) - 1
            self.next_token = tokens[-1] if joins_batch else None
            yield
            if not len(self.logits):  # Another request's step may have run this token in its batch.
                self._engine.advance(self, tokens, expected)

    def must_be_exact(self, length: int) -> bool:
        """Return whether the logits after `length` tokens must not depend on how those were divided into runs."""
        return not self._can_batch or length <= max(self._prompt_length, MAX_EXACT_CONTEXT_TOKENS)


class Engine:
    """The engine runs the model for all of its open sequences."""

    def __init__(self, runner: Runner[Any], context_tokens: int, *, cache_bytes: int, speculate: bool = True) -> None:
        self.runner = runner
        self._context_tokens = context_tokens
        self._speculate = speculate
        self._prefix_cache = PrefixCache(runner, cache_bytes)
        self._sequences: list[Sequence] = []
        self._tokens_per_second = 50.0

    @contextmanager
    def sequence(self, prompt: list[int], *, can_batch: bool = True) -> Iterator[Sequence]:
        """Open a sequence that reuses the longest cached start of `prompt`.

        A batch changes the last bits of the logits, so a request that must repeat exactly passes `can_batch=False`.
        """
        cache = self._prefix_cache.take(prompt)
        reused = min(common_prefix_length(cache.tokens, prompt), len(prompt) - 1)
        sequence = Sequence(self, cache, len(prompt), reused, can_batch and self.runner.can_copy_and_batch)
        self._sequences.append(sequence)
        try:
            yield sequence
        finally:
            self._sequences.remove(sequence)
            self._prefix_cache.release(cache)

    def reserve(self, sequence: Sequence, length: int) -> None:
        """Raise `BridgeError` unless the free memory can hold `length` tokens, and what other sequences still lack."""
        sequence.reserved_length = length + _RESERVED_TOKENS
        missing_tokens = sum(max(0, other.reserved_length - len(other.cache.tokens)) for other in self._sequences)
        needed = missing_tokens * self.runner.token_bytes
        if needed > free_memory():
            self._prefix_cache.clear()
            company = ", with the others under way," if len(self._sequences) > 1 else ""
            require_memory(f"A conversation of {length} tokens{company}", needed, "shorten it")

    def advance(self, sequence: Sequence, tokens: list[int], expected: list[int] | None) -> None:
        """Run the model once, to bring `sequence` nearer to `tokens`. Sequences that lack one token share a run."""
        waiting = {other: other.next_token for other in self._sequences if other.next_token is not None}
        with suppress(Interrupted):
            if sequence in waiting and len(waiting) > 1:
                logits = self.runner.run_batch([other.cache for other in waiting], list(waiting.values()))
                for other, row in zip(waiting, logits, strict=True):
                    other.logits = row[None]
                    other.next_token = None
            else:
                sequence.next_token = None
                self._run_alone(sequence, tokens, expected)

    def _run_alone(self, sequence: Sequence, tokens: list[int], expected: list[int] | None) -> None:
        """Run the next chunk of the tokens that the cache lacks. The last chunk also runs some tokens ahead."""
        missing = tokens[len(sequence.cache.tokens) :]
        chunk_size = self._choose_chunk_size()
        is_last_chunk = len(missing) <= chunk_size
        lookahead = []
        if is_last_chunk and self.runner.can_copy_and_batch:
            max_lookahead = min(max(chunk_size, MIN_LOOKAHEAD_TOKENS), self._context_tokens - len(tokens))
            lookahead = self._predict_tokens(tokens, expected)[:max_lookahead]
        chunk = missing[:chunk_size] + lookahead
        is_exact = sequence.must_be_exact(len(tokens))
        began = time.perf_counter()
        sequence.logits = self.runner.run(
            sequence.cache, chunk, 1 + len(lookahead), sequence.image_states, is_exact=is_exact
        )
        if not is_last_chunk:
            sequence.logits = _NO_LOGITS
            self._tokens_per_second = len(chunk) / (time.perf_counter() - began)

    def _predict_tokens(self, tokens: list[int], expected: list[int] | None) -> list[int]:
        if expected is not None:
            return expected
        return draft_tokens(tokens) if self._speculate else []

    def _choose_chunk_size(self) -> int:
        """Return how many tokens to run at once. Long chunks are quicker, but keep other requests waiting."""
        # A runner that can batch can also be interrupted, so a long step does not delay a cancel.
        is_alone = len(self._sequences) == 1 and self.runner.can_copy_and_batch
        seconds = MAX_STEP_SECONDS_ALONE if is_alone else MAX_STEP_SECONDS_SHARED
        return min(max(int(self._tokens_per_second * seconds), MIN_CHUNK_TOKENS), MAX_CHUNK_TOKENS)
