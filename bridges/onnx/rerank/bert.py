"""This module writes the checkpoint of a BERT cross-encoder as an ONNX graph, which scores one sequence of tokens.

The graph takes no batch, so no padding is computed, and a document's score cannot depend on its neighbours.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.graph import WEIGHTS_FILE, Graph


def convert_cross_encoder(source: Path, folder: Path) -> None:
    """Write the model of the checkpoint in `source` into `folder`. Raise `KeyError` if it has other tensors."""
    config = json.loads((source / "config.json").read_bytes())
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["tokens"]) for name in ("ids", "types", "places")]
    output = helper.make_tensor_value_info("score", TensorProto.FLOAT, [1, 1])
    with (folder / WEIGHTS_FILE).open("wb") as weights:
        graph = Graph(weights)
        _CrossEncoder(graph, Checkpoint(source), config).build()
        graph.save(folder / "model.onnx", inputs, [output])
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(source / name, folder / name)


class _CrossEncoder:
    """This class adds the network to a graph. Its private methods take the name of a layer in the checkpoint."""

    def __init__(self, graph: Graph, checkpoint: Checkpoint, config: dict[str, Any]) -> None:
        self._graph = graph
        self._checkpoint = checkpoint
        self._config = config

    def build(self) -> None:
        graph = self._graph
        states = self._embed()
        *early_layers, last_layer = [f"bert.encoder.layer.{n}" for n in range(self._config["num_hidden_layers"])]
        for name in early_layers:
            states = self._layer(states, states, name)
        # The score is read from the first token alone, so the last layer leaves the others out.
        first_token = graph.apply("Gather", states, graph.integers(0))
        first_token = self._layer(first_token, states, last_layer)
        pooled = graph.apply("Tanh", self._linear(first_token, "bert.pooler.dense"))
        graph.node("Sigmoid", [self._linear(pooled, "classifier")], ["score"])

    def _embed(self) -> str:
        graph = self._graph
        words = graph.apply("Gather", self._weight("bert.embeddings.word_embeddings.weight"), "ids")
        types = graph.apply("Gather", self._weight("bert.embeddings.token_type_embeddings.weight"), "types")
        places = graph.apply("Gather", self._weight("bert.embeddings.position_embeddings.weight"), "places")
        return self._add_and_normalize(graph.apply("Add", words, types), places, "bert.embeddings.LayerNorm")

    def _layer(self, states: str, context: str, name: str) -> str:
        """Return the next states of some tokens, which attend to all the tokens of `context`."""
        attended = self._attend(states, context, f"{name}.attention.self")
        attended = self._linear(attended, f"{name}.attention.output.dense")
        states = self._add_and_normalize(attended, states, f"{name}.attention.output.LayerNorm")
        widened = self._graph.apply("Gelu", self._linear(states, f"{name}.intermediate.dense"))
        narrowed = self._linear(widened, f"{name}.output.dense")
        return self._add_and_normalize(narrowed, states, f"{name}.output.LayerNorm")

    def _attend(self, states: str, context: str, name: str) -> str:
        graph = self._graph
        width = self._config["hidden_size"]
        heads = self._config["num_attention_heads"]
        head_size = width // heads

        def split_heads(values: str, order: list[int]) -> str:
            by_head = graph.apply("Reshape", values, graph.integers(-1, heads, head_size))
            return graph.apply("Transpose", by_head, perm=order)

        queries = split_heads(self._linear(states, f"{name}.query", scale=head_size**-0.5), [1, 0, 2])
        keys = split_heads(self._linear(context, f"{name}.key"), [1, 2, 0])
        values = split_heads(self._linear(context, f"{name}.value"), [1, 0, 2])
        attention = graph.apply("Softmax", graph.apply("MatMul", queries, keys))
        by_token = graph.apply("Transpose", graph.apply("MatMul", attention, values), perm=[1, 0, 2])
        return graph.apply("Reshape", by_token, graph.integers(-1, width))

    def _linear(self, states: str, name: str, scale: float = 1) -> str:
        weight = self._weight(f"{name}.weight", scale)
        bias = self._weight(f"{name}.bias", scale)
        return self._graph.apply("Gemm", states, weight, bias, transB=1)

    def _add_and_normalize(self, states: str, residual: str, name: str) -> str:
        weight = self._weight(f"{name}.weight")
        bias = self._weight(f"{name}.bias")
        total = self._graph.apply("Add", states, residual)
        return self._graph.apply("LayerNormalization", total, weight, bias, epsilon=self._config["layer_norm_eps"])

    def _weight(self, name: str, scale: float = 1) -> str:
        return self._graph.weight(self._checkpoint.read_tensor(name) * np.float32(scale))
