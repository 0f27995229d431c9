import json
from pathlib import Path

import numpy as np
import pytest

from bridges.onnx.convert.architectures import ARCHITECTURES
from bridges.onnx.convert.llama import convert
from bridges.onnx.convert.matrices import BlockMatrix, FourBitMatrix, RowMatrix
from bridges.onnx.options import Options
from bridges.onnx.signature import VISION_GRAPH
from tests.bridges.architectures.cases import CONFIGS, PIXELS, POSITIONS, TOKENS, make_weights
from tests.bridges.tiny import loaded, result_of, to_safetensors, write_tokenizer
from tests.support.needs import require_module

open_cpu_session = require_module("bridges.onnx.cpu_session").open_cpu_session


class FloatMatrix:
    """This form rounds nothing, so that rounding cannot hide a mistake in an architecture."""

    def __init__(self, graph, chunks):
        self._graph = graph
        self._values = graph.weight(np.concatenate(list(chunks)).T)

    def multiply(self, vectors):
        return self._graph.apply("MatMul", vectors, self._values)


def install(name, folder, form, **changes):
    """Convert a case's weights, and return what transformers computed with them."""
    recorded = dict(np.load(Path(__file__).with_name("recorded") / f"{name}.npz"))
    (folder / "config.json").write_text(json.dumps(CONFIGS[name] | changes))
    (folder / "model.safetensors").write_bytes(to_safetensors(make_weights(json.loads(str(recorded["shapes"])))))
    write_tokenizer(folder)
    convert(folder, folder, form=form)
    return recorded


def relative_error(found, recorded):
    expected = recorded.astype(np.float32)
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def error_of_logits(name, folder, form):
    recorded = install(name, folder, form)
    with loaded(folder).engine.sequence(TOKENS) as sequence:
        logits = [result_of(sequence.logits_after(TOKENS[: position + 1])) for position in POSITIONS]
    return relative_error(np.array(logits), recorded["logits"])


@pytest.mark.parametrize("name", CONFIGS)
def test_logits_are_those_of_transformers(tmp_path, name):
    assert error_of_logits(name, tmp_path, FloatMatrix) < 0.001


@pytest.mark.parametrize(("form", "max_error"), [(BlockMatrix, 0.05), (RowMatrix, 0.05), (FourBitMatrix, 0.3)])
def test_rounded_weights_stay_near_transformers(tmp_path, form, max_error):
    assert error_of_logits("smollm3", tmp_path, form) < max_error


@pytest.mark.parametrize("margin", [0, 3])
def test_an_image_has_the_states_that_transformers_gives_it(tmp_path, margin):
    """A margin that is too narrow for a patch is left out, as it is in the largest SmolVLM."""
    pixels = np.pad(PIXELS, [(0, margin), (0, margin), (0, 0)])
    vision_config = CONFIGS["smolvlm"]["vision_config"] | {"image_size": len(pixels)}
    recorded = install("smolvlm", tmp_path, RowMatrix, vision_config=vision_config)
    (states,) = open_cpu_session(tmp_path / VISION_GRAPH, Options(threads=1)).run(None, {"pixels": pixels})
    assert relative_error(states, recorded["image_states"]) < 0.002


def test_every_architecture_has_a_case():
    assert {config["model_type"] for config in CONFIGS.values()} >= set(ARCHITECTURES)
