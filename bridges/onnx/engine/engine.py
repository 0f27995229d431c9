"""The seam between a request's decoding loop and the model."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnxruntime_genai as og
from numpy.typing import NDArray

from bridges.protocol import Reply

_CHUNK = 64
_HEADROOM = 1024


class Sequence:
    def __init__(self, network: Any, context_tokens: int) -> None:
        self._network = network
        self._context_tokens = context_tokens
        self._generator: Any = None
        self._capacity = 0
        self._cached: list[int] = []
        self.reused = 0
        """How many tokens of the first list came from the cache."""

    def logits_after(self, tokens: list[int]) -> Generator[list[Reply], None, NDArray[np.float32]]:
        """The logits of the token that follows `tokens`, the whole list so far. Do not write to them."""
        if len(tokens) >= self._capacity:
            self._grow(len(tokens))
        limit = min(len(self._cached), len(tokens) - 1)
        kept = next((n for n in range(limit) if self._cached[n] != tokens[n]), limit)
        if kept < len(self._cached):
            self._generator.rewind_to(kept)
            del self._cached[kept:]
        while chunk := tokens[len(self._cached) : len(self._cached) + _CHUNK]:
            yield []
            self._generator.append_tokens(np.array(chunk, np.int32))
            self._cached += chunk
        return np.array(self._generator.get_logits(), np.float32).reshape(-1)

    def _grow(self, length: int) -> None:
        self._generator, self._cached = None, []
        self._capacity = min(self._context_tokens, max(length + _HEADROOM, 2 * self._capacity))
        options = og.GeneratorParams(self._network)
        options.set_search_options(max_length=self._capacity)
        self._generator = og.Generator(self._network, options)


class Engine:
    def __init__(self, network: Any, context_tokens: int) -> None:
        self._network = network
        self._context_tokens = context_tokens

    @contextmanager
    def sequence(self) -> Iterator[Sequence]:
        yield Sequence(self._network, self._context_tokens)
