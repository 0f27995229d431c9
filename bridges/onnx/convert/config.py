"""This module reads a checkpoint's config.json. Its narrow types refuse variants that our graph would get wrong."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from bridges.onnx.convert.architectures import ARCHITECTURES, Architecture

# msgspec refuses a name that has no row in the table. mypy cannot read a computed `Literal`, so it sees a string.
if TYPE_CHECKING:
    ModelType = str
else:
    ModelType = Literal[tuple(ARCHITECTURES)]


class Rope(msgspec.Struct, kw_only=True):
    """This class holds the settings of the rotary position embedding (RoPE)."""

    rope_type: Literal["default", "llama3"]
    rope_theta: float | None = None
    factor: float = 1
    low_freq_factor: float = 1
    high_freq_factor: float = 4
    original_max_position_embeddings: int = 8192


class Config(msgspec.Struct, kw_only=True):
    """This class holds the fields of config.json that shape the graph, under the names that transformers uses."""

    model_type: ModelType
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    rope_interleaved: Literal[False] = False
    quantization_config: None = None
    rope_scaling: Rope | None = None
    rope_parameters: Rope | None = None
    rope_theta: float = 10000
    rms_norm_eps: float = 1e-6
    tie_word_embeddings: bool = False
    sliding_window: int | None = None
    vocab_size: int
    hidden_size: int
    head_dim: int | None = None
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int | None = None
    max_position_embeddings: int
    bos_token_id: int | None = None
    eos_token_id: int | list[int]

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.model_type]

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads

    @property
    def kv_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def context_tokens(self) -> int:
        """Return the context size. It ends at any sliding window, within which attention is plain attention."""
        return min(self.max_position_embeddings, self.sliding_window or self.max_position_embeddings)

    @property
    def end_tokens(self) -> list[int]:
        return self.eos_token_id if isinstance(self.eos_token_id, list) else [self.eos_token_id]

    def frequencies(self) -> NDArray[np.float64]:
        """Return the frequencies of the rotary embedding.

        Llama 3 divides the low frequencies by `factor`, keeps the high ones, and blends those in between.
        """
        rope = self.rope_parameters or self.rope_scaling or Rope(rope_type="default")
        theta = rope.rope_theta or self.rope_theta
        unscaled = theta ** -(np.arange(0, self.head_size, 2) / self.head_size)
        rotations_in_context = rope.original_max_position_embeddings * unscaled / math.tau
        blend_range = rope.high_freq_factor - rope.low_freq_factor
        unscaled_share = np.clip((rotations_in_context - rope.low_freq_factor) / blend_range, 0, 1)
        return np.asarray(unscaled * (unscaled_share + (1 - unscaled_share) / rope.factor))


def read_config(folder: Path) -> Config:
    """Read the folder's config.json, or raise `ValueError` if Hobgate cannot convert such a model."""
    try:
        return msgspec.json.decode((folder / "config.json").read_bytes(), type=Config)
    except msgspec.DecodeError as error:
        raise ValueError(f"its config.json is not that of a plain Llama model ({error})") from error
