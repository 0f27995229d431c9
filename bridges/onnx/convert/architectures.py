"""This module lists the architectures that Hobgate converts itself. Each is a variant of the Llama decoder.

To add one, add a row, and a case in tests/bridges/architectures/cases.py. If it differs in a new way, add a field to
`Architecture`, and read that field in decoder.py. What varies within a family is read from config.json by config.py.

The converter has no Mamba layers and no experts.
"""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """This class holds the ways in which an architecture differs from plain Llama."""

    qkv_names: tuple[str, ...] = ("q_proj", "k_proj", "v_proj")
    """Stacked in this order, these weights of a layer's attention give the queries, the keys and the values."""
    gate_and_up_names: tuple[str, ...] = ("mlp.gate_proj", "mlp.up_proj")
    down_name: str = "mlp.down_proj"
    has_qkv_bias: bool = False
    """This is true if the query, key and value projections each add a bias."""
    has_qk_norm: bool = False
    """This is true if each head's query and key are normalized before they are rotated."""
    has_output_norms: bool = False
    """This is true if the attention and the feed-forward network normalize their outputs as well as their inputs."""
    norm_gain_offset: float = 0
    """This number is added to the stored gains of every normalization."""
    scales_embeddings: bool = False
    """This is true if the embeddings are multiplied by the square root of their size."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """transformers assumes these values for the fields that a config.json leaves out."""


ARCHITECTURES = {
    "gemma3_text": Architecture(
        has_qk_norm=True,
        has_output_norms=True,
        norm_gain_offset=1,
        scales_embeddings=True,
        defaults={
            "hidden_activation": "gelu_pytorch_tanh",
            "rope_local_base_freq": 10_000,
            "rope_theta": 1_000_000,
            "sliding_window_pattern": 6,
            "tie_word_embeddings": True,
        },
    ),
    "granite": Architecture(),
    "granitemoehybrid": Architecture(
        gate_and_up_names=("shared_mlp.input_linear",), down_name="shared_mlp.output_linear"
    ),
    "llama": Architecture(),
    "mistral": Architecture(),
    "phi3": Architecture(qkv_names=("qkv_proj",), gate_and_up_names=("mlp.gate_up_proj",)),
    "qwen2": Architecture(has_qkv_bias=True, defaults={"use_sliding_window": False}),
    "qwen3": Architecture(has_qk_norm=True, defaults={"use_sliding_window": False}),
    "smollm3": Architecture(defaults={"use_sliding_window": False, "tie_word_embeddings": True}),
}
"""The keys are the values of `model_type` in a checkpoint's config.json. Phi-4 is a `phi3`."""
