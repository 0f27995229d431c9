"""This module reads a checkpoint's config.json. Its narrow types refuse variants that our graph would get wrong."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from bridges.onnx.convert.architectures import ARCHITECTURES, Architecture
from bridges.onnx.convert.rope import Rope

# msgspec refuses a name that has no row in the table. mypy cannot read a computed `Literal`, so it sees a string.
if TYPE_CHECKING:
    ModelType = str
else:
    ModelType = Literal[tuple(ARCHITECTURES)]


class VisionConfig(msgspec.Struct, kw_only=True):
    """This class holds the settings of an Idefics3 model's image encoder, which is a SigLIP."""

    hidden_act: Literal["gelu_pytorch_tanh"] = "gelu_pytorch_tanh"
    hidden_size: int = 1152
    num_hidden_layers: int = 12
    num_attention_heads: int = 16
    image_size: int = 224
    patch_size: int = 32
    layer_norm_eps: float = 1e-6


class Config(msgspec.Struct, kw_only=True):
    """This class holds the fields of config.json that shape the graph, under the names that transformers uses."""

    model_type: ModelType
    vocab_size: int
    hidden_size: int
    head_dim: int | None = None
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int | None = None
    max_position_embeddings: int
    bos_token_id: int | None = None
    eos_token_id: int | list[int]
    rms_norm_eps: float = 1e-6
    tie_word_embeddings: bool = False
    hidden_activation: Literal["silu", "gelu_pytorch_tanh"] = "silu"

    # The graph has none of these features.
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    rope_interleaved: Literal[False] = False
    use_bidirectional_attention: Literal[False] | None = None
    num_local_experts: Literal[0] = 0
    position_embedding_type: Literal["rope"] = "rope"
    quantization_config: None = None
    attn_logit_softcapping: None = None
    final_logit_softcapping: None = None

    rope_scaling: Rope | None = None
    rope_parameters: Rope | None = None
    rope_theta: float = 10000
    rope_local_base_freq: float | None = None
    partial_rotary_factor: float = 1
    original_max_position_embeddings: int | None = None
    no_rope_layers: list[int] | None = None
    """Despite its name, this holds 1 for each layer that does rotate."""

    layer_types: list[Literal["attention", "full_attention", "sliding_attention"]] | None = None
    sliding_window: int | None = None
    use_sliding_window: bool = True
    sliding_window_pattern: int | None = None
    max_window_layers: int = 0

    query_pre_attn_scalar: float | None = None
    attention_multiplier: float | None = None
    embedding_multiplier: float = 1
    residual_multiplier: float = 1
    logits_scaling: float = 1

    vision_config: VisionConfig | None = None
    scale_factor: int = 2
    """An image's token stands for a square with this many patches on each side."""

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
        """Return the context size.

        Past its trained context, LongRoPE rotates every earlier position anew, which a cache cannot follow.
        """
        if self._rope.kind == "longrope":
            return self._trained_tokens
        return self.max_position_embeddings

    @property
    def end_tokens(self) -> list[int]:
        return self.eos_token_id if isinstance(self.eos_token_id, list) else [self.eos_token_id]

    @property
    def embedding_scale(self) -> float:
        if self.architecture.scales_embeddings:
            return float(self.hidden_size**0.5)
        return self.embedding_multiplier

    @property
    def attention_scale(self) -> float:
        """Return the number by which the product of a query and a key is multiplied."""
        return self.attention_multiplier or float((self.query_pre_attn_scalar or self.head_size) ** -0.5)

    def window_tokens(self, layer: int) -> int | None:
        """Return how many of the latest tokens a layer attends to, or None if it attends to all."""
        if self.layer_types:
            is_sliding = self.layer_types[layer] == "sliding_attention"
        elif self.sliding_window_pattern:
            is_sliding = (layer + 1) % self.sliding_window_pattern != 0
        else:
            is_sliding = self.use_sliding_window and layer >= self.max_window_layers
        return self.sliding_window if is_sliding else None

    def rotates(self, layer: int) -> bool:
        return not self.no_rope_layers or self.no_rope_layers[layer] == 1

    def rotation_tables(self, *, is_sliding: bool) -> list[NDArray[np.float32]]:
        """Return the rotary embedding's cosines and sines, with a row for each position and one to spare."""
        rope = self._rope.full_attention or self._rope
        if is_sliding and self.rope_local_base_freq:
            rope = self._rope.sliding_attention or Rope(rope_theta=self.rope_local_base_freq)
        size = int(self.head_size * (rope.partial_rotary_factor or self.partial_rotary_factor))
        unscaled = (rope.rope_theta or self.rope_theta) ** -(np.arange(0, size, 2) / size)
        angles = np.outer(np.arange(self.context_tokens + 1), rope.scale_frequencies(unscaled, self._trained_tokens))
        magnitude = rope.magnitude(self._trained_tokens, self.max_position_embeddings)
        return [(magnitude * table).astype(np.float32) for table in (np.cos(angles), np.sin(angles))]

    @property
    def _rope(self) -> Rope:
        return self.rope_parameters or self.rope_scaling or Rope()

    @property
    def _trained_tokens(self) -> int:
        """Return the size that the context had before it was extended."""
        stated = self.original_max_position_embeddings or self._rope.original_max_position_embeddings
        return stated or self.max_position_embeddings


def read_config(folder: Path) -> Config:
    """Read the folder's config.json, or raise `ValueError` if Hobgate cannot convert such a model."""
    try:
        fields = _read_fields(folder / "config.json")
        if fields.get("model_type") == "idefics3":
            outer_names = ("vision_config", "scale_factor", "tie_word_embeddings")
            fields = fields["text_config"] | {name: fields[name] for name in outer_names if name in fields}
        # A chat model's turn may end with a token that only this file names. The file is optional.
        with suppress(FileNotFoundError, ValueError):
            end_tokens = _read_fields(folder / "generation_config.json").get("eos_token_id")
            if end_tokens not in (None, []):
                fields["eos_token_id"] = end_tokens
        architecture = ARCHITECTURES.get(str(fields.get("model_type")), Architecture())
        return msgspec.convert(architecture.defaults | fields, Config)
    except (msgspec.DecodeError, json.JSONDecodeError) as error:
        raise ValueError(f"its config.json is not that of an architecture that Hobgate converts ({error})") from error


def _read_fields(path: Path) -> dict[str, Any]:
    """Read a JSON object as transformers does, which allows `Infinity` and `NaN`."""
    return msgspec.convert(json.loads(path.read_bytes()), dict[str, Any])
