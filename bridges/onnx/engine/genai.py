"""This module runs any onnxruntime-genai build, on any execution provider, one sequence at a time."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime_genai as og

from bridges.onnx.engine.runner import ImageStates, Logits, cache_bytes_per_token

_HEADROOM_TOKENS = 1024


@dataclass(eq=False)
class GenaiCache:
    tokens: list[int] = field(default_factory=list)
    generator: Any = None
    capacity: int = 0
    size: int = 0
    generator_length: int = 0
    """The generator holds this many tokens. It is rewound only when it next runs."""


class GenaiRunner:
    """This `Runner` gives each cache a generator of onnxruntime-genai."""

    can_copy_and_batch = False

    def __init__(self, folder: Path, model_config: dict[str, Any], threads: int, provider: str | None) -> None:
        config = og.Config(str(folder))
        config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
        if provider:
            config.clear_providers()
        if provider and provider != "cpu":
            config.append_provider(provider)
        self._network = og.Model(config)
        self._context_tokens = model_config["context_length"]
        self.token_bytes = cache_bytes_per_token(model_config["decoder"])

    def new_cache(self, source: GenaiCache | None = None, length: int = 0) -> GenaiCache:
        return GenaiCache()

    def run(
        self, cache: GenaiCache, tokens: list[int], positions: int, image_states: ImageStates, *, is_exact: bool = True
    ) -> Logits:
        if len(cache.tokens) < cache.generator_length:
            cache.generator.rewind_to(len(cache.tokens))
            cache.generator_length = len(cache.tokens)
        cache.tokens += tokens
        cache.generator.append_tokens(np.array(cache.tokens[cache.generator_length :], np.int32))
        cache.generator_length = len(cache.tokens)
        return np.array(cache.generator.get_logits(), np.float32).reshape(1, -1)

    def run_batch(self, caches: Sequence[GenaiCache], tokens: list[int]) -> Logits:
        return np.concatenate([self.run(cache, [token], 1, {}) for cache, token in zip(caches, tokens, strict=True)])

    def release(self, cache: GenaiCache) -> None:
        """Do nothing, since a cache shares nothing with the others."""

    def interrupt(self) -> None:
        """Do nothing. A step holds the GIL, so none is under way when this runs."""

    def make_room(self, cache: GenaiCache, length: int) -> None:
        """Replace a generator that is too small, since it cannot grow. The engine then runs the tokens again."""
        if length < cache.capacity:
            return
        cache.generator = None  # The old generator's memory is freed before the new one takes its own.
        cache.generator_length = 0
        cache.tokens = []
        cache.capacity = min(self._context_tokens, max(length + _HEADROOM_TOKENS, 2 * cache.capacity))
        cache.size = cache.capacity * self.token_bytes
        options = og.GeneratorParams(self._network)
        options.set_search_options(max_length=cache.capacity)
        cache.generator = og.Generator(self._network, options)
