"""This module adds the layers of a BERT encoder to an ONNX graph. The states have one row for each token."""

from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.graph import Graph
from bridges.onnx.convert.matrices import Form


def token_inputs() -> list[ValueInfoProto]:
    """Describe the graph's inputs: each token's id, its segment's number, and its position."""
    return [helper.make_tensor_value_info(name, TensorProto.INT64, ["tokens"]) for name in ("ids", "types", "places")]


class BertEncoder:
    """This class adds the network to a graph. Its methods take the name of a layer in the checkpoint.

    With a `form`, the encoder's matrices are stored in that form. `mask` names a square matrix that is added to the
    attention scores.
    """

    def __init__(
        self, graph: Graph, checkpoint: Checkpoint, config: dict[str, Any], *, form: Form | None = None, mask: str = ""
    ) -> None:
        self.layer_names = [f"bert.encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
        self._graph = graph
        self._checkpoint = checkpoint
        self._config = config
        self._form = form
        self._mask = mask

    def embed(self) -> str:
        """Return the first states of the tokens, from the graph's inputs that `token_inputs` describes."""
        graph = self._graph
        words = graph.apply("Gather", self._weight("bert.embeddings.word_embeddings.weight"), "ids")
        types = graph.apply("Gather", self._weight("bert.embeddings.token_type_embeddings.weight"), "types")
        places = graph.apply("Gather", self._weight("bert.embeddings.position_embeddings.weight"), "places")
        return self._add_and_normalize(graph.apply("Add", words, types), places, "bert.embeddings.LayerNorm")

    def layer(self, states: str, context: str, name: str) -> str:
        """Return the next states of some tokens, which attend to all the tokens of `context`."""
        attended = self._attend(states, context, f"{name}.attention.self")
        attended = self._project(attended, f"{name}.attention.output.dense")
        states = self._add_and_normalize(attended, states, f"{name}.attention.output.LayerNorm")
        widened = self._graph.apply("Gelu", self._project(states, f"{name}.intermediate.dense"))
        narrowed = self._project(widened, f"{name}.output.dense")
        return self._add_and_normalize(narrowed, states, f"{name}.output.LayerNorm")

    def linear(self, states: str, name: str, scale: float = 1) -> str:
        """Return the output of a linear layer in float32."""
        weight = self._weight(f"{name}.weight", scale)
        bias = self._weight(f"{name}.bias", scale)
        return self._graph.apply("Gemm", states, weight, bias, transB=1)

    def _attend(self, states: str, context: str, name: str) -> str:
        graph = self._graph
        width = self._config["hidden_size"]
        heads = self._config["num_attention_heads"]
        head_size = width // heads

        def split_heads(values: str, order: list[int]) -> str:
            by_head = graph.apply("Reshape", values, graph.integers(-1, heads, head_size))
            return graph.apply("Transpose", by_head, perm=order)

        queries = split_heads(self._project(states, f"{name}.query", scale=head_size**-0.5), [1, 0, 2])
        keys = split_heads(self._project(context, f"{name}.key"), [1, 2, 0])
        values = split_heads(self._project(context, f"{name}.value"), [1, 0, 2])
        scores = graph.apply("MatMul", queries, keys)
        if self._mask:
            scores = graph.apply("Add", scores, self._mask)
        attention = graph.apply("Softmax", scores)
        by_token = graph.apply("Transpose", graph.apply("MatMul", attention, values), perm=[1, 0, 2])
        return graph.apply("Reshape", by_token, graph.integers(-1, width))

    def _project(self, states: str, name: str, scale: float = 1) -> str:
        """Return the output of a linear layer inside the encoder, whose matrix is rounded if there is a form."""
        if not self._form:
            return self.linear(states, name, scale)
        graph = self._graph
        rows = (chunk * np.float32(scale) for chunk in self._checkpoint.iter_rows(f"{name}.weight"))
        batch = graph.apply("Unsqueeze", states, graph.integers(0))
        product = graph.apply("Squeeze", self._form(graph, rows).multiply(batch), graph.integers(0))
        return graph.apply("Add", product, self._weight(f"{name}.bias", scale))

    def _add_and_normalize(self, states: str, residual: str, name: str) -> str:
        weight = self._weight(f"{name}.weight")
        bias = self._weight(f"{name}.bias")
        total = self._graph.apply("Add", states, residual)
        return self._graph.apply("LayerNormalization", total, weight, bias, epsilon=self._config["layer_norm_eps"])

    def _weight(self, name: str, scale: float = 1) -> str:
        return self._graph.weight(self._checkpoint.read_tensor(name) * np.float32(scale))
