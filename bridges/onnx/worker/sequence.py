"""One request's tokens and their KV cache."""

from typing import Any

import numpy as np
import onnxruntime_genai as og
from numpy.typing import NDArray

_CHUNK = 64
"""A call into the model holds the GIL and cannot be interrupted, so a prompt goes in by pieces."""
_HEADROOM = 1024


class Sequence:
    """A generator fills its whole cache with zeros at once, so the cache starts small.

    When it is full, a larger one is made and the tokens are read again.
    """

    def __init__(self, network: Any, prompt: list[int], longest: int) -> None:
        self._network = network
        self._tokens = list(prompt)
        self._prompt_length = len(prompt)
        self._prompt_logits: NDArray[np.float32] | None = None
        self._longest = longest
        self._generator: Any = None
        self._capacity = 0
        self._cached = 0

    def append(self, token: int) -> None:
        self._tokens.append(token)

    def rewind(self) -> None:
        """Keep only the prompt."""
        del self._tokens[self._prompt_length :]
        if self._cached > self._prompt_length:
            self._cached = self._prompt_length
            self._generator.rewind_to(self._cached)

    def advance(self) -> NDArray[np.float32] | None:
        """Run the model once. Returns the next token's logits, or None while there is more to read."""
        at_prompt = len(self._tokens) == self._prompt_length
        if at_prompt and self._prompt_logits is not None:
            return self._prompt_logits
        if len(self._tokens) >= self._capacity:
            self._grow()
        chunk = self._tokens[self._cached : self._cached + _CHUNK]
        self._generator.append_tokens(np.array(chunk, np.int32))
        self._cached += len(chunk)
        if self._cached < len(self._tokens):
            return None
        logits = np.array(self._generator.get_logits(), np.float32).reshape(-1)
        if at_prompt:
            self._prompt_logits = logits
        return logits

    def _grow(self) -> None:
        self._generator = None  # Free the old cache first.
        self._capacity = min(self._longest, max(len(self._tokens) + _HEADROOM, 2 * self._capacity))
        self._cached = 0
        options = og.GeneratorParams(self._network)
        options.set_search_options(max_length=self._capacity)
        self._generator = og.Generator(self._network, options)
