"""Converts a Llama-family checkpoint into an int8 model for onnxruntime-genai, without torch."""

import json
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from onnx import TensorProto, ValueInfoProto
from onnx.helper import make_tensor_value_info

from bridges.onnx.pull.checkpoint import Checkpoint
from bridges.onnx.pull.graph import WEIGHTS_FILE, Graph, Matrix

_PAST = ("past_key_values.%d.key", "past_key_values.%d.value")
_PRESENT = ("present.%d.key", "present.%d.value")


class Config(msgspec.Struct, kw_only=True):
    """The checkpoint's config.json. The narrow types refuse variants that this graph would get wrong."""

    model_type: Literal["llama"]
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    rope_interleaved: Literal[False] = False
    rope_scaling: None = None
    rope_parameters: None = None
    rope_theta: float = 10000
    rms_norm_eps: float = 1e-6
    tie_word_embeddings: bool = False
    vocab_size: int
    hidden_size: int
    head_dim: int | None = None
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    max_position_embeddings: int
    bos_token_id: int
    eos_token_id: int | list[int]

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads


def convert(source: Path, target: Path, report: Callable[[float], None] = lambda fraction: None) -> None:
    """Write the graph, its weights and genai_config.json. Raises `ValueError` for another architecture."""
    try:
        config = msgspec.json.decode((source / "config.json").read_bytes(), type=Config)
    except msgspec.DecodeError as error:
        raise ValueError(f"its config.json is not that of a plain Llama model ({error})") from error
    with (target / WEIGHTS_FILE).open("wb") as weights:
        graph = Graph(weights)
        _Decoder(graph, config, Checkpoint(source / "model.safetensors")).build(report)
    graph.save(target / "model.onnx", *_signature(config))
    (target / "genai_config.json").write_text(json.dumps(_genai_config(config), indent=2), encoding="utf-8")


class _Decoder:
    def __init__(self, graph: Graph, config: Config, checkpoint: Checkpoint) -> None:
        self._graph = graph
        self._config = config
        self._checkpoint = checkpoint
        self._lengths = self._sequence_lengths()
        self._rotations = self._rotation_tables()

    def build(self, report: Callable[[float], None]) -> None:
        graph, config = self._graph, self._config
        embeddings = self._matrix("model.embed_tokens")
        residual, update = graph.look_up("input_ids", embeddings), None
        for layer in range(config.num_hidden_layers):
            prefix = f"model.layers.{layer}"
            normal, residual = self._add_and_normalize(residual, update, f"{prefix}.input_layernorm")
            update = self._attention(normal, f"{prefix}.self_attn", layer)
            normal, residual = self._add_and_normalize(residual, update, f"{prefix}.post_attention_layernorm")
            update = self._feed_forward(normal, f"{prefix}.mlp")
            report((layer + 1) / config.num_hidden_layers)
        normal, _ = self._add_and_normalize(residual, update, "model.norm")
        head = embeddings if config.tie_word_embeddings else self._matrix("lm_head")
        graph.node("Identity", [graph.multiply(normal, head)], ["logits"])

    def _add_and_normalize(self, residual: str, update: str | None, name: str) -> tuple[str, str]:
        """The normalized sum, and the sum."""
        graph, epsilon = self._graph, self._config.rms_norm_eps
        gain = graph.weight(next(self._checkpoint.rows(f"{name}.weight"))[0])
        if update is None:
            return graph.apply("SimplifiedLayerNormalization", residual, gain, epsilon=epsilon), residual
        normal, total = graph.name("normal"), graph.name("residual")
        outputs = [normal, "", "", total]
        graph.node("SkipSimplifiedLayerNormalization", [residual, update, gain], outputs, epsilon=epsilon)
        return normal, total

    def _attention(self, vectors: str, prefix: str, layer: int) -> str:
        graph = self._graph
        packed = graph.multiply(vectors, self._matrix(*(f"{prefix}.{part}_proj" for part in "qkv")))
        attended = graph.name("attended")
        graph.node(
            "GroupQueryAttention",
            [packed, "", "", *(name % layer for name in _PAST), *self._lengths, *self._rotations],
            [attended, *(name % layer for name in _PRESENT)],
            num_heads=self._config.num_attention_heads,
            kv_num_heads=self._config.num_key_value_heads,
            do_rotary=1,
        )
        return graph.multiply(attended, self._matrix(f"{prefix}.o_proj"))

    def _feed_forward(self, vectors: str, prefix: str) -> str:
        graph = self._graph
        gate = graph.multiply(vectors, self._matrix(f"{prefix}.gate_proj"))
        up = graph.multiply(vectors, self._matrix(f"{prefix}.up_proj"))
        gated = graph.apply("Mul", graph.apply("Mul", gate, graph.apply("Sigmoid", gate)), up)
        return graph.multiply(gated, self._matrix(f"{prefix}.down_proj"))

    def _matrix(self, *names: str) -> Matrix:
        """The named weights, one below the other."""
        return self._graph.matrix(chain(*(self._checkpoint.rows(f"{name}.weight") for name in names)))

    def _sequence_lengths(self) -> tuple[str, str]:
        """What GroupQueryAttention wants: each sequence's last position, and the longest length."""
        graph = self._graph
        one = graph.constant(np.array([1], np.int64))
        last = graph.apply("Sub", graph.apply("ReduceSum", "attention_mask", one, keepdims=0), one)
        shape = graph.apply("Shape", "attention_mask")
        longest = graph.apply("Gather", shape, graph.constant(np.array(1, np.int64)))
        as_int32 = {"to": TensorProto.INT32}
        return graph.apply("Cast", last, **as_int32), graph.apply("Cast", longest, **as_int32)

    def _rotation_tables(self) -> list[str]:
        config = self._config
        frequencies = config.rope_theta ** -(np.arange(0, config.head_size, 2) / config.head_size)
        angles = np.outer(np.arange(config.max_position_embeddings), frequencies)
        return [self._graph.weight(table.astype(np.float32)) for table in (np.cos(angles), np.sin(angles))]


def _signature(config: Config) -> tuple[list[ValueInfoProto], list[ValueInfoProto]]:
    def caches(names: tuple[str, str], length: str) -> list[ValueInfoProto]:
        shape: list[str | int] = ["batch_size", config.num_key_value_heads, length, config.head_size]
        layers = range(config.num_hidden_layers)
        return [make_tensor_value_info(name % n, TensorProto.FLOAT, shape) for n in layers for name in names]

    ids = make_tensor_value_info("input_ids", TensorProto.INT64, ["batch_size", "sequence_length"])
    mask = make_tensor_value_info("attention_mask", TensorProto.INT64, ["batch_size", "total_length"])
    logits = make_tensor_value_info("logits", TensorProto.FLOAT, ["batch_size", "sequence_length", config.vocab_size])
    return [ids, mask, *caches(_PAST, "past_length")], [logits, *caches(_PRESENT, "total_length")]


def _genai_config(config: Config) -> dict[str, Any]:
    end_tokens = config.eos_token_id if isinstance(config.eos_token_id, list) else [config.eos_token_id]
    return {
        "model": {
            "type": "llama",
            "vocab_size": config.vocab_size,
            "context_length": config.max_position_embeddings,
            "bos_token_id": config.bos_token_id,
            "eos_token_id": end_tokens,
            "pad_token_id": end_tokens[0],
            "decoder": {
                "filename": "model.onnx",
                "session_options": {"provider_options": []},
                "hidden_size": config.hidden_size,
                "head_size": config.head_size,
                "num_hidden_layers": config.num_hidden_layers,
                "num_attention_heads": config.num_attention_heads,
                "num_key_value_heads": config.num_key_value_heads,
                "inputs": {
                    "input_ids": "input_ids",
                    "attention_mask": "attention_mask",
                    "past_key_names": _PAST[0],
                    "past_value_names": _PAST[1],
                },
                "outputs": {
                    "logits": "logits",
                    "present_key_names": _PRESENT[0],
                    "present_value_names": _PRESENT[1],
                },
            },
        },
        "search": {"max_length": config.max_position_embeddings, "past_present_share_buffer": True},
    }
