"""This module defines what the engine needs from an inference runtime."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Logits: TypeAlias = NDArray[np.float32]
ImageStates: TypeAlias = dict[int, NDArray[np.float32]]
"""This maps each token that stands for a part of an image, whose id is negative, to its state."""


class Cache(Protocol):
    """A cache holds the attention keys and values of some tokens. To rewind it, shorten `tokens`."""

    tokens: list[int]

    @property
    def size(self) -> int:
        """Return the bytes of memory that the cache holds."""


AnyCache = TypeVar("AnyCache", bound=Cache)


def cache_bytes_per_token(decoder: dict[str, int]) -> int:
    """Return the size of one token's keys and values in float32, given the `decoder` of a genai_config.json."""
    return 8 * decoder["num_hidden_layers"] * decoder["num_key_value_heads"] * decoder["head_size"]


class Interrupted(Exception):
    """The run was given up, and every cache is as it was."""


class Runner(Protocol[AnyCache]):
    """A runner runs one model's graph, and owns the format of its caches."""

    can_copy_and_batch: bool
    """This is true if the runner can copy a cache, return several positions' logits, batch, and be interrupted."""
    token_bytes: int

    def new_cache(self, source: AnyCache | None = None, length: int = 0) -> AnyCache:
        """Return a cache with the first `length` tokens of `source`, or an empty one if the runner cannot copy."""

    def make_room(self, cache: AnyCache, length: int) -> None:
        """Prepare for `length` tokens. That may empty the cache."""

    def run(
        self, cache: AnyCache, tokens: list[int], positions: int, image_states: ImageStates, *, is_exact: bool = True
    ) -> Logits:
        """Add `tokens`, and return the logits after each of the last `positions` of them.

        Unless `is_exact`, the last bits of a single token's logits may differ from those that a longer run gives it.
        """

    def run_batch(self, caches: Sequence[AnyCache], tokens: list[int]) -> Logits:
        """Add one token to each cache, and return each one's logits."""

    def release(self, cache: AnyCache) -> None:
        """Free whatever the cache shares with others, since its request has ended."""

    def interrupt(self) -> None:
        """End the current run, or else the next, with `Interrupted`. Any thread may call this."""
