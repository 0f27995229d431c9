"""This module adds a decoder of the Llama family to a graph, from the token ids to the logits."""

from collections.abc import Callable
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.config import Config
from bridges.onnx.convert.graph import Graph
from bridges.onnx.convert.matrices import BlockMatrix, Form, FourBitMatrix, Matrix, fastest_form
from bridges.onnx.signature import FIRST_LOGITS, IMAGE_STATES, PADDING, PAST, PRESENT

_END_OF_AXIS = 2**62
"""ONNX's `Slice` clamps this index to the length of the axis."""


class DecoderBuilder:
    """This class adds a decoder to a graph. Its methods take and return the names of the graph's values."""

    def __init__(self, graph: Graph, config: Config, checkpoint: Checkpoint, form: Form) -> None:
        self._form = form
        self._graph = graph
        self._config = config
        self._architecture = config.architecture
        self._checkpoint = checkpoint
        self._root = "model.text_model" if config.vision_config else "model"
        self._lengths = self._sequence_lengths()
        self._padding = graph.constant(np.zeros(6, np.int64), PADDING)
        self._unpadding = graph.apply("Neg", self._padding)
        self._rotations: dict[bool, list[str]] = {}

    def build(self, report: Callable[[float], None]) -> None:
        """Add every node from the token ids to the logits."""
        config = self._config
        embeddings = BlockMatrix(self._graph, self._checkpoint.iter_rows(f"{self._root}.embed_tokens.weight"))
        residual = self._embed(embeddings)
        update = None
        for layer in range(config.num_hidden_layers):
            residual, update = self._add_layer(residual, update, layer)
            report((layer + 1) / config.num_hidden_layers)
        gain = self._read_gain(f"{self._root}.norm") / np.float32(config.logits_scaling)
        normalized, _ = self._add_and_normalize(residual, update, gain)
        self._add_output_layer(normalized, embeddings)

    def _embed(self, embeddings: BlockMatrix) -> str:
        """Add the look-up of each token's embedding. For a negative id, the caller gives the state of an image."""
        graph = self._graph
        config = self._config
        states = embeddings.look_up("input_ids")
        if config.embedding_scale != 1:
            states = graph.apply("Mul", states, graph.constant(np.array(config.embedding_scale, np.float32)))
        if not config.vision_config:
            return states
        image_states = graph.constant(np.zeros((1, 1, config.hidden_size), np.float32), IMAGE_STATES)
        is_image = graph.apply("Unsqueeze", graph.apply("Less", "input_ids", graph.integers(0)), graph.integers(-1))
        return graph.apply("Where", is_image, image_states, states)

    def _add_layer(self, residual: str, update: str | None, layer: int) -> tuple[str, str]:
        """Add one layer, and return the residual stream and the update that is still to be added to it."""
        prefix = f"{self._root}.layers.{layer}"
        normalized, residual = self._add_and_normalize(residual, update, self._read_gain(f"{prefix}.input_layernorm"))
        update = self._attention(normalized, f"{prefix}.self_attn", layer)
        gain = self._read_gain(f"{prefix}.post_attention_layernorm")
        if self._architecture.has_output_norms:
            update = self._normalize(update, gain)
            gain = self._read_gain(f"{prefix}.pre_feedforward_layernorm")
        normalized, residual = self._add_and_normalize(residual, update, gain)
        update = self._feed_forward(normalized, prefix)
        if self._architecture.has_output_norms:
            update = self._normalize(update, self._read_gain(f"{prefix}.post_feedforward_layernorm"))
        return residual, update

    def _add_output_layer(self, normalized: str, embeddings: BlockMatrix) -> None:
        """Add the nodes that turn the last hidden states into logits. Tied weights are stored once if they can be."""
        graph = self._graph
        config = self._config
        head: Matrix = embeddings
        # The output layer suffers most from rounding, so it always has 8 bits.
        form = fastest_form() if self._form is FourBitMatrix else self._form
        if not (config.tie_word_embeddings and form is BlockMatrix):
            name = f"{self._root}.embed_tokens" if config.tie_word_embeddings else "lm_head"
            head = form(graph, self._checkpoint.iter_rows(f"{name}.weight"))
        # Reading a prompt needs the logits of its last position only, which saves an eighth of the work or more.
        first = graph.constant(np.array([0], np.int64), FIRST_LOGITS)
        wanted_states = graph.apply("Slice", normalized, first, graph.integers(_END_OF_AXIS), graph.integers(1))
        graph.node("Identity", [head.multiply(wanted_states)], ["logits"])

    def _read_gain(self, name: str) -> NDArray[np.float32]:
        return self._checkpoint.read_tensor(f"{name}.weight") + np.float32(self._architecture.norm_gain_offset)

    def _normalize(self, vectors: str, gain: NDArray[np.float32]) -> str:
        """Add an RMS normalization along the last axis."""
        graph = self._graph
        epsilon = self._config.rms_norm_eps
        return graph.apply("SimplifiedLayerNormalization", vectors, graph.weight(gain), epsilon=epsilon)

    def _add_and_normalize(self, residual: str, update: str | None, gain: NDArray[np.float32]) -> tuple[str, str]:
        """Add `update` to the residual stream, and return the normalized sum and the plain sum."""
        if update is None:
            return self._normalize(residual, gain), residual
        graph = self._graph
        inputs = [residual, update, graph.weight(gain)]
        normalized = graph.name("normal")
        total = graph.name("residual")
        outputs = [normalized, "", "", total]
        graph.node("SkipSimplifiedLayerNormalization", inputs, outputs, epsilon=self._config.rms_norm_eps)
        return normalized, total

    def _attention(self, vectors: str, prefix: str, layer: int) -> str:
        """Add one layer's self-attention, which also reads and extends that layer's key-value cache."""
        graph = self._graph
        config = self._config
        padded = graph.apply("Pad", self._project_qkv(vectors, prefix), self._padding)
        window = config.window_tokens(layer)
        rotations = self._rotation_tables(is_sliding=window is not None) if config.rotates(layer) else []
        attended = graph.name("attended")
        graph.node(
            "GroupQueryAttention",
            [padded, "", "", *(name % layer for name in PAST), *self._lengths, *rotations],
            [attended, *(name % layer for name in PRESENT)],
            num_heads=config.num_attention_heads,
            kv_num_heads=config.kv_heads,
            scale=config.attention_scale,
            local_window_size=window or -1,
            do_rotary=int(config.rotates(layer)),
        )
        output = self._matrix(f"{prefix}.o_proj", scale=config.residual_multiplier)
        return output.multiply(graph.apply("Pad", attended, self._unpadding))

    def _project_qkv(self, vectors: str, prefix: str) -> str:
        """Add the projection to each position's queries, keys and values, which lie side by side."""
        graph = self._graph
        parts = [f"{prefix}.{name}" for name in self._architecture.qkv_names]
        packed = self._matrix(*parts).multiply(vectors)
        if self._architecture.has_qkv_bias:
            biases = np.concatenate([self._checkpoint.read_tensor(f"{part}.bias") for part in parts])
            packed = graph.apply("Add", packed, graph.weight(biases))
        if self._architecture.has_qk_norm:
            packed = self._normalize_heads(packed, prefix)
        return packed

    def _normalize_heads(self, packed: str, prefix: str) -> str:
        """Add the normalization of each head's query and key."""
        graph = self._graph
        config = self._config
        heads = graph.apply("Reshape", packed, graph.integers(0, 0, -1, config.head_size))
        head_counts = graph.integers(config.num_attention_heads, config.kv_heads, config.kv_heads)
        queries, keys, values = (graph.name(label) for label in ("queries", "keys", "values"))
        graph.node("Split", [heads, head_counts], [queries, keys, values], axis=2)
        queries = self._normalize(queries, self._read_gain(f"{prefix}.q_norm"))
        keys = self._normalize(keys, self._read_gain(f"{prefix}.k_norm"))
        return graph.apply("Reshape", graph.apply("Concat", queries, keys, values, axis=2), graph.integers(0, 0, -1))

    def _feed_forward(self, vectors: str, prefix: str) -> str:
        """Add one layer's gated feed-forward network."""
        graph = self._graph
        names = [f"{prefix}.{name}" for name in self._architecture.gate_and_up_names]
        gate_and_up = self._matrix(*names).multiply(vectors)
        gate = graph.name("gate")
        up = graph.name("up")
        graph.node("Split", [gate_and_up], [gate, up], axis=-1, num_outputs=2)
        if self._config.hidden_activation == "silu":
            activation = graph.apply("Mul", gate, graph.apply("Sigmoid", gate))
        else:
            activation = graph.apply("FastGelu", gate)
        down = self._matrix(f"{prefix}.{self._architecture.down_name}", scale=self._config.residual_multiplier)
        return down.multiply(graph.apply("Mul", activation, up))

    def _matrix(self, *names: str, scale: float = 1) -> Matrix:
        """Stack the named weights, times `scale`, into one quantized matrix, so that one product serves them all."""
        chunks = chain(*(self._checkpoint.iter_rows(f"{name}.weight") for name in names))
        return self._form(self._graph, (chunk * np.float32(scale) for chunk in chunks))

    def _sequence_lengths(self) -> tuple[str, str]:
        """Return each sequence's last position and the longest length, which GroupQueryAttention needs."""
        graph = self._graph
        one = graph.integers(1)
        last = graph.apply("Sub", graph.apply("ReduceSum", "attention_mask", one, keepdims=0), one)
        shape = graph.apply("Shape", "attention_mask")
        longest = graph.apply("Gather", shape, graph.constant(np.array(1, np.int64)))
        as_int32 = {"to": TensorProto.INT32}
        return graph.apply("Cast", last, **as_int32), graph.apply("Cast", longest, **as_int32)

    def _rotation_tables(self, *, is_sliding: bool) -> list[str]:
        """Return the names of the rotary embedding's cosines and sines, which the layers of one type share."""
        if is_sliding not in self._rotations:
            tables = self._config.rotation_tables(is_sliding=is_sliding)
            self._rotations[is_sliding] = [self._graph.weight(table) for table in tables]
        return self._rotations[is_sliding]
