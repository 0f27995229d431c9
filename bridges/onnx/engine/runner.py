"""What the engine asks of a runtime."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Logits: TypeAlias = NDArray[np.float32]


class Cache(Protocol):
    """The keys and values of some tokens. To rewind it, shorten `tokens`."""

    tokens: list[int]

    @property
    def size(self) -> int:
        """The bytes of memory that it holds."""


AnyCache = TypeVar("AnyCache", bound=Cache)


def cache_bytes_per_token(decoder: dict[str, int]) -> int:
    """Keys and values in float32, for the `decoder` of a genai_config.json."""
    return 8 * decoder["num_hidden_layers"] * decoder["num_key_value_heads"] * decoder["head_size"]


class Interrupted(Exception):
    """The run was given up, and every cache is as it was."""


class Runner(Protocol[AnyCache]):
    can_copy_and_batch: bool
    """Whether it can copy a cache, give several positions' logits, batch, and be interrupted."""
    token_bytes: int

    def new_cache(self, source: AnyCache | None = None, length: int = 0) -> AnyCache:
        """An empty cache or, if nimble, one with the first `length` tokens of `source`."""

    def make_room(self, cache: AnyCache, length: int) -> None:
        """Prepare for `length` tokens. That may empty the cache."""

    def run(self, cache: AnyCache, tokens: list[int], positions: int) -> Logits:
        """Add `tokens`, and give the logits after each of the last `positions` of them."""

    def run_batch(self, caches: Sequence[AnyCache], tokens: list[int]) -> Logits:
        """Add one token to each cache, and give each one's logits."""

    def release(self, cache: AnyCache) -> None:
        """The cache's request has ended."""

    def interrupt(self) -> None:
        """From any thread: end the current run, or else the next, with `Interrupted`."""
