import json

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_tensor_value_info

from bridges.onnx.convert.config import read_config
from bridges.onnx.convert.graph import Graph
from bridges.onnx.convert.llama import convert
from bridges.onnx.convert.matrices import BlockMatrix, RowMatrix, fastest_form
from bridges.onnx.options import Options
from tests.bridges.reference import reference_logits
from tests.bridges.tiny import loaded, result_of, write_checkpoint, write_model
from tests.support.needs import require_module

GenaiRunner = require_module("bridges.onnx.engine.genai").GenaiRunner
open_cpu_session = require_module("bridges.onnx.cpu_session").open_cpu_session

LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 128}


def assert_close(logits, expected):
    """Eight bits cost 3% on average and 7% at worst. A mistake such as a wrong rotation costs 50%."""
    assert np.linalg.norm(logits - expected) < 0.15 * np.linalg.norm(expected)


@pytest.mark.parametrize("form", [BlockMatrix, RowMatrix])
@pytest.mark.parametrize(
    ("changes", "on_genai"),
    [
        ({"tie_word_embeddings": True}, False),
        ({}, True),
        ({"rope_scaling": LLAMA3}, False),
        ({"model_type": "qwen2", "shards": 2}, False),
    ],
    ids=["tied", "on onnxruntime-genai", "llama 3", "qwen 2 in shards"],
)
def test_logits_match_a_plain_llama_through_prefill_growth_and_rewind(tmp_path, monkeypatch, form, changes, on_genai):
    config, weights = write_model(tmp_path, form, **changes)
    tokens = np.random.default_rng(1).integers(0, config["vocab_size"], 1200).tolist()
    tokens[5] = tokens[80] = config["eos_token_id"]  # It is the padding token too, and must not be masked.
    expected = reference_logits(config, weights, tokens)
    if on_genai:
        monkeypatch.setattr("bridges.onnx.llm.model.is_our_graph", lambda path: False)
    engine = loaded(tmp_path).engine
    assert isinstance(engine.runner, GenaiRunner) == on_genai
    with engine.sequence(tokens[:70]) as sequence:
        for position in [*range(70, 100), *range(100, 1200, 37), *range(70, 90)]:
            assert_close(result_of(sequence.logits_after(tokens[:position])), expected[position - 1])


@pytest.mark.parametrize(
    "change",
    [
        {"model_type": "gpt2"},
        {"attention_bias": True},
        {"rope_scaling": {"rope_type": "yarn"}},
        {"rope_scaling": {"type": "linear"}},
        {"layer_types": ["mamba", "attention"]},
        {"num_local_experts": 8},
    ],
)
def test_another_architecture_is_refused_by_name(tmp_path, change):
    write_checkpoint(tmp_path, **change)
    with pytest.raises(ValueError, match=next(iter(change))):
        convert(tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("flags", "form"), [("avx2", RowMatrix), ("avx2 avx_vnni", BlockMatrix), ("asimddp", BlockMatrix)]
)
def test_the_form_of_the_weights_suits_the_cpu(tmp_path, flags, form):
    (tmp_path / "cpuinfo").write_text(f"flags : fpu {flags}")
    assert fastest_form(tmp_path / "cpuinfo") is form


def test_no_sum_of_the_row_form_is_clipped(tmp_path):
    """After their rotation, the weights and the vector are all at their largest, which is the worst case on AVX2."""
    row = np.zeros((1, 128), np.float32)
    row[:, ::64] = 1
    with (tmp_path / "weights").open("wb") as weights:
        graph = Graph(weights)
        graph.node("Identity", [RowMatrix(graph, [row]).multiply("vectors")], ["product"])
    vectors, product = (make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("vectors", "product"))
    graph.save(tmp_path / "model.onnx", [vectors], [product])
    (found,) = open_cpu_session(tmp_path / "model.onnx", Options(threads=1)).run(None, {"vectors": row[None]})
    assert found.item() == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    ("text", "end_tokens"),
    [('{"eos_token_id": [2, 0], "max_time": Infinity}', [2, 0]), ('\ufeff{"eos_token_id": 0}', [0]), ("", [2])],
)
def test_the_generation_settings_name_the_end_tokens_if_they_can_be_read(tmp_path, text, end_tokens):
    write_checkpoint(tmp_path)
    (tmp_path / "generation_config.json").write_text(text, encoding="utf-8")
    assert read_config(tmp_path).end_tokens == end_tokens


def test_a_missing_tensor_is_named(tmp_path):
    config, _ = write_checkpoint(tmp_path, tie_word_embeddings=True)
    (tmp_path / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": False}))
    with pytest.raises(ValueError, match=r"lack the tensor lm_head\.weight"):
        convert(tmp_path, tmp_path)
