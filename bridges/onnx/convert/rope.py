"""This module computes the tables of the rotary position embedding (RoPE), with its scaled variants."""

import math
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

RopeType: TypeAlias = Literal["default", "llama3", "longrope"]


class Rope(msgspec.Struct, kw_only=True):
    """This class holds `rope_parameters` of a config.json, which was `rope_scaling` before transformers 5."""

    rope_type: RopeType | None = None
    type: RopeType | None = None
    """This is the older name of `rope_type`."""
    rope_theta: float | None = None
    partial_rotary_factor: float | None = None
    factor: float | None = None
    low_freq_factor: float = 1
    high_freq_factor: float = 4
    original_max_position_embeddings: int | None = None
    short_factor: list[float] | None = None
    attention_factor: float | None = None
    full_attention: "Rope | None" = None
    sliding_attention: "Rope | None" = None
    """A model with two types of layer has settings for each."""

    @property
    def kind(self) -> RopeType:
        return self.rope_type or self.type or "default"

    def scale_frequencies(self, unscaled: NDArray[np.float64], trained_tokens: int) -> NDArray[np.float64]:
        """Return the frequencies for a model whose context was extended from `trained_tokens`."""
        if self.kind == "longrope":
            return unscaled / np.array(self.short_factor, np.float64)
        if self.kind == "llama3":
            # Llama 3 divides the low frequencies by `factor`, keeps the high ones, and blends those in between.
            rotations_in_context = trained_tokens * unscaled / math.tau
            blend_range = self.high_freq_factor - self.low_freq_factor
            unscaled_share = np.clip((rotations_in_context - self.low_freq_factor) / blend_range, 0, 1)
            return np.asarray(unscaled * (unscaled_share + (1 - unscaled_share) / (self.factor or 1)))
        return unscaled

    def magnitude(self, trained_tokens: int, extended_tokens: int) -> float:
        """Return the number by which the cosines and sines are multiplied."""
        if self.kind != "longrope":
            return 1
        extension = max(1, self.factor or extended_tokens / trained_tokens)
        return self.attention_factor or math.sqrt(1 + math.log(extension) / math.log(trained_tokens))
