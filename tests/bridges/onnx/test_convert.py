import numpy as np
import pytest

from bridges.onnx.pull.llama import convert
from bridges.onnx.worker.model import load
from tests.bridges.reference import reference_logits
from tests.bridges.tiny import write_checkpoint, write_model


def next_logits(sequence, tokens):
    steps = sequence.logits_after(tokens)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def assert_close(logits, expected):
    """Eight bits cost 3% on average and 7% at worst. A mistake such as a wrong rotation costs 50%."""
    assert np.linalg.norm(logits - expected) < 0.15 * np.linalg.norm(expected)


@pytest.mark.parametrize("tied", [True, False])
def test_logits_match_a_plain_llama_through_prefill_growth_and_rewind(tmp_path, tied):
    config, weights = write_model(tmp_path, tie_word_embeddings=tied)
    tokens = np.random.default_rng(1).integers(0, config["vocab_size"], 1200).tolist()
    tokens[5] = tokens[80] = config["eos_token_id"]  # It is the padding token too, and must not be masked.
    expected = reference_logits(config, weights, tokens)
    with load(tmp_path).engine.sequence() as sequence:
        for end in (len(tokens), 90):
            for position in range(70, end):
                assert_close(next_logits(sequence, tokens[:position]), expected[position - 1])


@pytest.mark.parametrize("change", [{"model_type": "gpt2"}, {"attention_bias": True}, {"rope_scaling": {"factor": 8}}])
def test_another_architecture_is_refused_by_name(tmp_path, change):
    write_checkpoint(tmp_path, **change)
    with pytest.raises(ValueError, match=next(iter(change))):
        convert(tmp_path, tmp_path)
