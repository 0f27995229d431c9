"""This module converts a Llama-family checkpoint into an int8 model for onnxruntime-genai, without torch."""

import json
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto
from onnx.helper import make_tensor_value_info

from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.config import Config, read_config
from bridges.onnx.convert.graph import WEIGHTS_FILE, Graph
from bridges.onnx.convert.matrices import BlockMatrix, Form, Matrix, fastest_form
from bridges.onnx.signature import FIRST_LOGITS, PADDING, PAST, PRESENT

_END_OF_AXIS = 2**62
"""ONNX's `Slice` clamps this index to the length of the axis."""


def convert(
    source: Path, target: Path, report: Callable[[float], None] = lambda fraction: None, form: Form | None = None
) -> None:
    """Write the graph, its weights and genai_config.json to `target`.

    `report` is called with the fraction of layers done. Raise `ValueError` for an unsupported architecture.
    """
    config = read_config(source)
    with (target / WEIGHTS_FILE).open("wb") as weights:
        graph = Graph(weights)
        _DecoderBuilder(graph, config, Checkpoint(source), form or fastest_form()).build(report)
    graph.save(target / "model.onnx", *_signature(config))
    (target / "genai_config.json").write_text(json.dumps(_genai_config(config), indent=2), encoding="utf-8")


class _DecoderBuilder:
    """This class adds a decoder to a graph. Its methods take and return the names of the graph's values."""

    def __init__(self, graph: Graph, config: Config, checkpoint: Checkpoint, form: Form) -> None:
        self._form = form
        self._graph = graph
        self._config = config
        self._checkpoint = checkpoint
        self._lengths = self._sequence_lengths()
        self._padding = graph.constant(np.zeros(6, np.int64), PADDING)
        self._unpadding = graph.apply("Neg", self._padding)
        self._rotations = self._rotation_tables()

    def build(self, report: Callable[[float], None]) -> None:
        """Add every node from the token ids to the logits."""
        graph = self._graph
        config = self._config
        embeddings = BlockMatrix(graph, self._checkpoint.iter_rows("model.embed_tokens.weight"))
        residual = embeddings.look_up("input_ids")
        update = None
        for layer in range(config.num_hidden_layers):
            prefix = f"model.layers.{layer}"
            normalized, residual = self._add_and_normalize(residual, update, f"{prefix}.input_layernorm")
            update = self._attention(normalized, f"{prefix}.self_attn", layer)
            normalized, residual = self._add_and_normalize(residual, update, f"{prefix}.post_attention_layernorm")
            update = self._feed_forward(normalized, f"{prefix}.mlp")
            report((layer + 1) / config.num_hidden_layers)
        normalized, _ = self._add_and_normalize(residual, update, "model.norm")
        self._add_output_layer(normalized, embeddings)

    def _add_output_layer(self, normalized: str, embeddings: BlockMatrix) -> None:
        """Add the nodes that turn the last hidden states into logits. Tied weights are stored once if they can be."""
        graph = self._graph
        config = self._config
        head: Matrix = embeddings
        if not (config.tie_word_embeddings and self._form is BlockMatrix):
            head = self._matrix("model.embed_tokens" if config.tie_word_embeddings else "lm_head")
        # Reading a prompt needs the logits of its last position only, which saves an eighth of the work.
        first = graph.constant(np.array([0], np.int64), FIRST_LOGITS)
        wanted_states = graph.apply("Slice", normalized, first, graph.integers(_END_OF_AXIS), graph.integers(1))
        graph.node("Identity", [head.multiply(wanted_states)], ["logits"])

    def _add_and_normalize(self, residual: str, update: str | None, name: str) -> tuple[str, str]:
        """Add `update` to the residual stream, and return the RMS-normalized sum and the plain sum."""
        graph = self._graph
        epsilon = self._config.rms_norm_eps
        gain = graph.weight(next(self._checkpoint.iter_rows(f"{name}.weight"))[0])
        if update is None:
            return graph.apply("SimplifiedLayerNormalization", residual, gain, epsilon=epsilon), residual
        normalized = graph.name("normal")
        total = graph.name("residual")
        outputs = [normalized, "", "", total]
        graph.node("SkipSimplifiedLayerNormalization", [residual, update, gain], outputs, epsilon=epsilon)
        return normalized, total

    def _attention(self, vectors: str, prefix: str, layer: int) -> str:
        """Add one layer's self-attention, which also reads and extends that layer's key-value cache."""
        graph = self._graph
        parts = [f"{prefix}.{part}_proj" for part in "qkv"]
        packed = self._matrix(*parts).multiply(vectors)
        if self._config.architecture.has_qkv_bias:
            biases = np.concatenate([next(self._checkpoint.iter_rows(f"{part}.bias"))[0] for part in parts])
            packed = graph.apply("Add", packed, graph.weight(biases))
        padded = graph.apply("Pad", packed, self._padding)
        attended = graph.name("attended")
        graph.node(
            "GroupQueryAttention",
            [padded, "", "", *(name % layer for name in PAST), *self._lengths, *self._rotations],
            [attended, *(name % layer for name in PRESENT)],
            num_heads=self._config.num_attention_heads,
            kv_num_heads=self._config.kv_heads,
            do_rotary=1,
        )
        return self._matrix(f"{prefix}.o_proj").multiply(graph.apply("Pad", attended, self._unpadding))

    def _feed_forward(self, vectors: str, prefix: str) -> str:
        """Add one layer's SwiGLU feed-forward network."""
        graph = self._graph
        gate_and_up = self._matrix(f"{prefix}.gate_proj", f"{prefix}.up_proj").multiply(vectors)
        gate = graph.name("gate")
        up = graph.name("up")
        graph.node("Split", [gate_and_up], [gate, up], axis=-1, num_outputs=2)
        activation = graph.apply("Mul", gate, graph.apply("Sigmoid", gate))
        gated = graph.apply("Mul", activation, up)
        return self._matrix(f"{prefix}.down_proj").multiply(gated)

    def _matrix(self, *names: str) -> Matrix:
        """Stack the named weights into one quantized matrix, so that one product serves them all."""
        return self._form(self._graph, chain(*(self._checkpoint.iter_rows(f"{name}.weight") for name in names)))

    def _sequence_lengths(self) -> tuple[str, str]:
        """Return each sequence's last position and the longest length, which GroupQueryAttention needs."""
        graph = self._graph
        one = graph.integers(1)
        last = graph.apply("Sub", graph.apply("ReduceSum", "attention_mask", one, keepdims=0), one)
        shape = graph.apply("Shape", "attention_mask")
        longest = graph.apply("Gather", shape, graph.constant(np.array(1, np.int64)))
        as_int32 = {"to": TensorProto.INT32}
        return graph.apply("Cast", last, **as_int32), graph.apply("Cast", longest, **as_int32)

    def _rotation_tables(self) -> list[str]:
        """Store the rotary embedding's cosines and sines for every position, and return their names."""
        angles = np.outer(np.arange(self._config.context_tokens + 1), self._config.frequencies())
        return [self._graph.weight(table.astype(np.float32)) for table in (np.cos(angles), np.sin(angles))]


def _signature(config: Config) -> tuple[list[ValueInfoProto], list[ValueInfoProto]]:
    """Return the declarations of the graph's inputs and of its outputs."""

    def caches(names: tuple[str, str], length: str) -> list[ValueInfoProto]:
        shape: list[str | int] = ["batch_size", config.kv_heads, length, config.head_size]
        layers = range(config.num_hidden_layers)
        return [make_tensor_value_info(name % layer, TensorProto.FLOAT, shape) for layer in layers for name in names]

    ids = make_tensor_value_info("input_ids", TensorProto.INT64, ["batch_size", "sequence_length"])
    mask = make_tensor_value_info("attention_mask", TensorProto.INT64, ["batch_size", "total_length"])
    first = make_tensor_value_info(FIRST_LOGITS, TensorProto.INT64, [1])
    padding = make_tensor_value_info(PADDING, TensorProto.INT64, [6])
    logits = make_tensor_value_info("logits", TensorProto.FLOAT, ["batch_size", "positions", config.vocab_size])
    return [ids, mask, first, padding, *caches(PAST, "past_length")], [logits, *caches(PRESENT, "total_length")]


def _genai_config(config: Config) -> dict[str, Any]:
    """Return the contents of genai_config.json, which tells onnxruntime-genai how to run the graph."""
    end_tokens = config.end_tokens
    return {
        "model": {
            "type": "llama",
            "vocab_size": config.vocab_size,
            "context_length": config.context_tokens,
            "bos_token_id": config.bos_token_id or 0,
            "eos_token_id": end_tokens,
            "pad_token_id": end_tokens[0],
            "decoder": {
                "filename": "model.onnx",
                "session_options": {"provider_options": []},
                "hidden_size": config.hidden_size,
                "head_size": config.head_size,
                "num_hidden_layers": config.num_hidden_layers,
                "num_attention_heads": config.num_attention_heads,
                "num_key_value_heads": config.kv_heads,
                "inputs": {
                    "input_ids": "input_ids",
                    "attention_mask": "attention_mask",
                    "past_key_names": PAST[0],
                    "past_value_names": PAST[1],
                },
                "outputs": {
                    "logits": "logits",
                    "present_key_names": PRESENT[0],
                    "present_value_names": PRESENT[1],
                },
            },
        },
        "search": {"max_length": config.context_tokens, "past_present_share_buffer": True},
    }
