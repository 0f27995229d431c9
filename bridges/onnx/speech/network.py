"""This module runs Whisper's encoder and decoder in numpy, because an ONNX export would need torch."""

import json
from collections.abc import Generator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from bridges.onnx.convert.checkpoint import Checkpoint

Array: TypeAlias = Any
KVCache: TypeAlias = dict[str, tuple[Array, Array]]
"""The cache holds the keys and values of each attention layer, by head."""


class Network:
    """This class holds Whisper's weights. Its private methods take the name of a layer in the checkpoint."""

    def __init__(self, folder: Path) -> None:
        checkpoint = Checkpoint(folder)
        self._config = json.loads((folder / "config.json").read_bytes())
        self._weights = {name.removeprefix("model."): checkpoint.read_tensor(name) for name in checkpoint.names}

    def encode(self, spectrogram: Array) -> Generator[None, None, KVCache]:
        """Run the encoder on one window, yielding after each layer, and return the decoder's starting cache."""
        states = _gelu(self._convolve(spectrogram, "conv1", stride=1))
        states = _gelu(self._convolve(states, "conv2", stride=2))
        states += self._weights["encoder.embed_positions.weight"]
        for layer in range(self._config["encoder_layers"]):
            states += self._attention(states, f"encoder.layers.{layer}.self_attn", {})
            states += self._feed_forward(states, f"encoder.layers.{layer}")
            yield
        states = self._layer_norm(states, "encoder.layer_norm")
        names = (f"decoder.layers.{layer}.encoder_attn" for layer in range(self._config["decoder_layers"]))
        return {name: self._keys_and_values(states, name) for name in names}

    def logits(self, tokens: list[int], cache: KVCache) -> Array:
        """Return the logits of the token after `tokens`, which follow those in `cache` and are added to it."""
        first_layer = "decoder.layers.0.self_attn"
        past_length = cache[first_layer][0].shape[1] if first_layer in cache else 0
        embeddings = self._weights["decoder.embed_tokens.weight"]
        positions = self._weights["decoder.embed_positions.weight"][past_length : past_length + len(tokens)]
        states = embeddings[tokens] + positions
        for layer in range(self._config["decoder_layers"]):
            states += self._attention(states, f"decoder.layers.{layer}.self_attn", cache)
            states += self._attention(states, f"decoder.layers.{layer}.encoder_attn", cache)
            states += self._feed_forward(states, f"decoder.layers.{layer}")
        return embeddings @ self._layer_norm(states[-1], "decoder.layer_norm")

    def _attention(self, states: Array, name: str, cache: KVCache) -> Array:
        """Apply one attention layer. Self-attention extends the cache, and cross-attention only reads it."""
        states = self._layer_norm(states, f"{name}_layer_norm")
        is_self_attention = name.endswith("self_attn")
        if is_self_attention:
            keys, values = self._keys_and_values(states, name)
            if name in cache:
                past_keys, past_values = cache[name]
                keys = np.concatenate((past_keys, keys), 1)
                values = np.concatenate((past_values, values), 1)
            cache[name] = keys, values
        keys, values = cache[name]
        queries = self._project_heads(states, f"{name}.q_proj")
        scores = (queries * queries.shape[-1] ** -0.5) @ keys.transpose(0, 2, 1)
        if is_self_attention and name.startswith("decoder"):
            # This mask keeps each token from attending to later ones.
            scores += np.triu(np.full(scores.shape[1:], -np.inf, np.float32), keys.shape[1] - len(states) + 1)
        scores -= scores.max(-1, keepdims=True)
        np.exp(scores, out=scores)
        attended = scores @ values / scores.sum(-1, keepdims=True)
        return self._linear(attended.transpose(1, 0, 2).reshape(states.shape), f"{name}.out_proj")

    def _keys_and_values(self, states: Array, name: str) -> tuple[Array, Array]:
        return self._project_heads(states, f"{name}.k_proj"), self._project_heads(states, f"{name}.v_proj")

    def _feed_forward(self, states: Array, layer: str) -> Array:
        widened = self._linear(self._layer_norm(states, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self._linear(_gelu(widened), f"{layer}.fc2")

    def _project_heads(self, states: Array, name: str) -> Array:
        """Apply a linear layer, and return the result with the axes head, position and feature."""
        split = self._linear(states, name).reshape(len(states), self._config["encoder_attention_heads"], -1)
        return np.ascontiguousarray(split.transpose(1, 0, 2))

    def _linear(self, states: Array, name: str) -> Array:
        return states @ self._weights[f"{name}.weight"].T + self._weights.get(f"{name}.bias", 0)

    def _layer_norm(self, states: Array, name: str) -> Array:
        centred = states - states.mean(-1, keepdims=True)
        scaled = centred / np.sqrt(np.square(centred).mean(-1, keepdims=True) + 1e-5)
        return scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]

    def _convolve(self, frames: Array, name: str, stride: int) -> Array:
        """Apply one of the encoder's convolutions over time, which are three frames wide."""
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(frames, ((1, 1), (0, 0))), 3, axis=0)[::stride]
        kernel = self._weights[f"encoder.{name}.weight"]
        return (
            windows.reshape(len(windows), -1) @ kernel.reshape(len(kernel), -1).T
            + self._weights[f"encoder.{name}.bias"]
        )


def _gelu(x: Array) -> Array:
    """Apply the GELU activation, in its tanh approximation."""
    return 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))
