"""This module writes the checkpoint of a BERT token classifier as an ONNX graph with 8-bit matrices.

The graph reads several texts as one sequence, so no padding is computed. Its input `mask` keeps them apart.
"""

import json
import shutil
from pathlib import Path

from onnx import TensorProto, helper

from bridges.onnx.convert.bert import BertEncoder, token_inputs
from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.graph import WEIGHTS_FILE, Graph
from bridges.onnx.convert.matrices import RowMatrix


def convert_token_classifier(source: Path, folder: Path) -> None:
    """Write the model of the checkpoint in `source` into `folder`. Raise `ValueError` if it has other tensors."""
    config = json.loads((source / "config.json").read_bytes())
    mask = helper.make_tensor_value_info("mask", TensorProto.FLOAT, ["tokens", "tokens"])
    output = helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["tokens", len(config["id2label"])])
    with (folder / WEIGHTS_FILE).open("wb") as weights:
        graph = Graph(weights)
        # For many tokens at once, this form is quicker than blocks even on a CPU with VNNI.
        encoder = BertEncoder(graph, Checkpoint(source), config, form=RowMatrix, mask=mask.name)
        states = encoder.embed()
        for name in encoder.layer_names:
            states = encoder.layer(states, states, name)
        graph.node("Softmax", [encoder.linear(states, "classifier")], [output.name])
        graph.save(folder / "model.onnx", [*token_inputs(), mask], [output])
    for name in ("config.json", "vocab.txt"):
        shutil.copyfile(source / name, folder / name)
