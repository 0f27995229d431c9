"""This module lists the architectures that Hobgate converts itself. Each is a variant of the Llama decoder.

To add one, add a row. If it differs in a new way, add a field to `Architecture`, and read that field in llama.py.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """This class holds the ways in which an architecture differs from plain Llama."""

    has_qkv_bias: bool = False
    """This is true if the query, key and value projections each add a bias."""


ARCHITECTURES = {
    "llama": Architecture(),
    "mistral": Architecture(),
    "qwen2": Architecture(has_qkv_bias=True),
}
"""The keys are the values of `model_type` in a checkpoint's config.json."""
