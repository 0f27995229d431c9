"""This module converts the image encoder of an Idefics3 model, such as SmolVLM.

The graph takes one square tile of an image, and gives the states of the tokens that stand for it in a prompt.
"""

from pathlib import Path

import numpy as np
from onnx import TensorProto
from onnx.helper import make_tensor_value_info

from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.config import VisionConfig
from bridges.onnx.convert.graph import Graph
from bridges.onnx.signature import IMAGE_STATES, PIXELS, VISION_GRAPH

_ROOT = "model.vision_model"
_COLOURS = 3


def convert_encoder(checkpoint: Checkpoint, config: VisionConfig, scale_factor: int, target: Path) -> None:
    """Write the encoder's graph and its weights to `target`. A token stands for `scale_factor` squared patches."""
    with (target / f"{VISION_GRAPH}.data").open("wb") as weights:
        graph = Graph(weights)
        _EncoderBuilder(graph, config, checkpoint).build(scale_factor)
    token_count = (config.image_size // config.patch_size // scale_factor) ** 2
    pixels = make_tensor_value_info(PIXELS, TensorProto.FLOAT, [config.image_size, config.image_size, _COLOURS])
    states = make_tensor_value_info(IMAGE_STATES, TensorProto.FLOAT, [1, token_count, "hidden_size"])
    graph.save(target / VISION_GRAPH, [pixels], [states])


class _EncoderBuilder:
    """This class adds a SigLIP encoder to a graph. Its methods take and return the names of the graph's values."""

    def __init__(self, graph: Graph, config: VisionConfig, checkpoint: Checkpoint) -> None:
        self._graph = graph
        self._config = config
        self._checkpoint = checkpoint

    def build(self, scale_factor: int) -> None:
        """Add every node from the pixels to the tokens' states."""
        graph = self._graph
        config = self._config
        # The right and bottom margins are left out where they are too narrow for a patch.
        side = config.image_size - config.image_size % config.patch_size
        pixels = graph.apply("Slice", PIXELS, graph.integers(0, 0), graph.integers(side, side), graph.integers(0, 1))
        patches = self._cut_into_squares(pixels, side, config.patch_size)
        # The checkpoint's kernel has the colour as its first axis, and a patch has it as its last.
        kernel = self._checkpoint.read_tensor(f"{_ROOT}.embeddings.patch_embedding.weight").transpose(2, 3, 1, 0)
        states = graph.apply("MatMul", patches, graph.weight(kernel.reshape(-1, config.hidden_size)))
        states = graph.apply("Add", states, self._weight(f"{_ROOT}.embeddings.patch_embedding.bias"))
        states = graph.apply("Add", states, self._weight(f"{_ROOT}.embeddings.position_embedding.weight"))
        for layer in range(config.num_hidden_layers):
            states = self._add_layer(states, f"{_ROOT}.encoder.layers.{layer}")
        states = self._normalize(states, f"{_ROOT}.post_layernorm")
        groups = self._cut_into_squares(states, config.image_size // config.patch_size, scale_factor)
        graph.node("Identity", [self._multiply(groups, "model.connector.modality_projection.proj")], [IMAGE_STATES])

    def _cut_into_squares(self, grid: str, grid_side: int, square_side: int) -> str:
        """Return one vector for each square of a grid of vectors, row by row."""
        graph = self._graph
        count = grid_side // square_side
        cells = graph.apply("Reshape", grid, graph.integers(count, square_side, count, square_side, -1))
        squares = graph.apply("Transpose", cells, perm=[0, 2, 1, 3, 4])
        return graph.apply("Reshape", squares, graph.integers(1, count * count, -1))

    def _add_layer(self, states: str, prefix: str) -> str:
        graph = self._graph
        normalized = self._normalize(states, f"{prefix}.layer_norm1")
        projections = [self._linear(normalized, f"{prefix}.self_attn.{part}_proj") for part in "qkv"]
        attended = graph.apply("MultiHeadAttention", *projections, num_heads=self._config.num_attention_heads)
        states = graph.apply("Add", states, self._linear(attended, f"{prefix}.self_attn.out_proj"))
        inner = self._linear(self._normalize(states, f"{prefix}.layer_norm2"), f"{prefix}.mlp.fc1")
        return graph.apply("Add", states, self._linear(graph.apply("FastGelu", inner), f"{prefix}.mlp.fc2"))

    def _normalize(self, states: str, name: str) -> str:
        gain = self._weight(f"{name}.weight")
        bias = self._weight(f"{name}.bias")
        return self._graph.apply("LayerNormalization", states, gain, bias, epsilon=self._config.layer_norm_eps)

    def _linear(self, states: str, name: str) -> str:
        return self._graph.apply("Add", self._multiply(states, name), self._weight(f"{name}.bias"))

    def _multiply(self, states: str, name: str) -> str:
        matrix = np.transpose(self._checkpoint.read_tensor(f"{name}.weight"))
        return self._graph.apply("MatMul", states, self._graph.weight(matrix))

    def _weight(self, name: str) -> str:
        return self._graph.weight(self._checkpoint.read_tensor(name))
