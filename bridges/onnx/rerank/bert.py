"""This module writes the checkpoint of a BERT cross-encoder as an ONNX graph, which scores one sequence of tokens.

The graph takes no batch, so no padding is computed, and a document's score cannot depend on its neighbours.
"""

import json
import shutil
from pathlib import Path

from onnx import TensorProto, helper

from bridges.onnx.convert.bert import BertEncoder, token_inputs
from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.graph import WEIGHTS_FILE, Graph


def convert_cross_encoder(source: Path, folder: Path) -> None:
    """Write the model of the checkpoint in `source` into `folder`. Raise `KeyError` if it has other tensors."""
    config = json.loads((source / "config.json").read_bytes())
    output = helper.make_tensor_value_info("score", TensorProto.FLOAT, [1, 1])
    with (folder / WEIGHTS_FILE).open("wb") as weights:
        graph = Graph(weights)
        _add_network(graph, BertEncoder(graph, Checkpoint(source), config))
        graph.save(folder / "model.onnx", token_inputs(), [output])
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(source / name, folder / name)


def _add_network(graph: Graph, encoder: BertEncoder) -> None:
    states = encoder.embed()
    *early_layers, last_layer = encoder.layer_names
    for name in early_layers:
        states = encoder.layer(states, states, name)
    # The score is read from the first token alone, so the last layer leaves the others out.
    first_token = graph.apply("Gather", states, graph.integers(0))
    first_token = encoder.layer(first_token, states, last_layer)
    pooled = graph.apply("Tanh", encoder.linear(first_token, "bert.pooler.dense"))
    graph.node("Sigmoid", [encoder.linear(pooled, "classifier")], ["score"])
