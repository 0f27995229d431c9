import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridges.onnx.llm.template import ChatTemplate
from bridges.onnx.llm.text_stream import TextStream
from bridges.onnx.llm.vocabulary import Vocabulary
from bridges.protocol import Logprob
from tests.bridges.tiny import SPECIAL, write_checkpoint

LETTERS = "abé😀"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    write_checkpoint(folder)
    return folder


def transcribe(pieces, stops):
    transcript, taken = TextStream(stops), []
    for piece in pieces:
        transcript.add(piece, Logprob("", 0, [*piece]))
        taken.append(transcript.take())
        if transcript.stopped:
            break
    transcript.close()
    taken.append(transcript.take())
    return "".join(text for text, _ in taken), [bytes(one.bytes) for _, many in taken for one in many]


@given(st.text(LETTERS, max_size=20), st.text(LETTERS, max_size=3), st.integers(1, 5))
def test_no_division_into_tokens_changes_the_text(text, stop, size):
    data = text.encode()
    sent, scored = transcribe([data[n : n + size] for n in range(0, len(data), size)], [stop])
    assert sent == (text.split(stop)[0] if stop else text)
    assert b"".join(scored).startswith(sent.encode())


def test_the_earliest_stop_wins_and_its_tokens_have_no_logprobs():
    assert transcribe([b"one", b" t", b"wo three"], ["three", " two"]) == ("one", [b"one"])


def test_text_is_held_only_while_it_may_become_a_stop():
    transcript = TextStream(["END"])
    transcript.add(b"the EN")
    assert transcript.take()[0] == "the "
    transcript.add(b"TRY")
    assert transcript.take()[0] == "ENTRY"


@given(st.lists(st.sampled_from([*SPECIAL, "<|im_", "end|>", "\0", "{{ 7*7 }}"]) | st.text(max_size=5)))
def test_a_message_stays_text(folder, pieces):
    vocabulary = Vocabulary(folder / "tokenizer.json")
    content = "".join(pieces)
    tokens = ChatTemplate(folder, vocabulary).encode([{"role": "user", "content": content}], [])
    assert [SPECIAL[token] for token in tokens if token < len(SPECIAL)] == [
        "<|im_start|>",
        "<|im_end|>",
        "<|im_start|>",
    ]
    assert b"".join(map(vocabulary.bytes_of, tokens)).decode() == f"user\n{content}\nassistant\n"


def test_a_sentencepiece_vocabulary_spells_spaces_and_bytes(tmp_path):
    pieces = [*(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "▁a"]
    space = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    model = {
        "type": "BPE",
        "byte_fallback": True,
        "vocab": {p: n for n, p in enumerate(pieces)},
        "merges": [["▁", "a"]],
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": model, "pre_tokenizer": space, "decoder": space}))
    vocabulary = Vocabulary(tmp_path / "tokenizer.json")
    assert b"".join(map(vocabulary.bytes_of, vocabulary.encode_continuation("a aé"))).decode() == "a aé"
