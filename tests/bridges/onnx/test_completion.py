"""The prompts that the worker builds for text completions."""

import pytest

from bridges.protocol import BridgeError, Complete
from tests.bridges.tiny import add_tokens, loaded, result_of, write_model
from tests.support.needs import require_module

MARKERS = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The tiny model, with three more tokens that mark a gap."""
    folder = tmp_path_factory.mktemp("gap")
    write_model(folder, vocab_size=262)
    add_tokens(folder, MARKERS, special=True)
    return loaded(folder)


def answer(model, **fields):
    """The text, and the number of tokens in the prompt."""
    lines = []
    request = Complete(id=1, max_tokens=6, temperature=0, **fields)
    result_of(require_module("bridges.onnx.worker.completion").complete(model, request, lines.append))
    return "".join(getattr(line, "text", "") for line in lines), lines[-1].prompt_tokens


def test_a_suffix_stands_between_the_models_markers(model):
    tokens = [259, *model.vocabulary.encode("ab"), 260, *model.vocabulary.encode("z"), 261]
    expected = answer(model, prompt=tokens)
    assert answer(model, prompt="ab", suffix="z") == expected
    assert answer(model, prompt="<|fim_prefix|>ab<|fim_suffix|>z<|fim_middle|>") == expected


def test_a_marker_beside_a_suffix_is_plain_text(model):
    assert answer(model, prompt=MARKERS[2], suffix="z")[1] == len(MARKERS[2]) + 4


def test_an_empty_prompt_begins_a_document(model):
    assert answer(model, prompt="")[1] == 1


@pytest.mark.parametrize("token", [-1, 262])
def test_an_unknown_token_is_refused(model, token):
    with pytest.raises(BridgeError, match="from 0 to 261"):
        answer(model, prompt=[token])


def test_a_model_with_no_markers_refuses_a_suffix(tmp_path):
    write_model(tmp_path)
    with pytest.raises(BridgeError, match="no markers for a `suffix`"):
        answer(loaded(tmp_path), prompt="a", suffix="z")


@pytest.mark.timeout(20)
def test_a_suffix_of_many_empty_lines_is_soon_refused(model):
    with pytest.raises(BridgeError, match="400004 tokens"):
        answer(model, prompt="a", suffix="\n" * 400_000)
