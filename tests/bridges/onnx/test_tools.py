"""A model with random weights writes noise, so whatever is valid here is valid by construction."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from bridges.onnx.llm.formats import FORMATS
from bridges.onnx.tools.grounding import is_grounded
from bridges.protocol import BridgeError, Call, Chat, Done, Finish, Function, Invocation, Text, Turn
from tests.bridges.tiny import loaded, result_of, write_model
from tests.support.needs import require_module

answer = require_module("bridges.onnx.worker.generation").answer
CallDecoder = require_module("bridges.onnx.tools.calling").CallDecoder
Decoder = require_module("bridges.onnx.llm.decoding").Decoder
Offer = require_module("bridges.onnx.tools.offer").Offer

NAMES = st.sampled_from(["a", "b", "name", 'é"\\', "type", "}"])
LEAVES = st.one_of(
    st.sampled_from([{"type": "boolean"}, {"type": "null"}, {"type": "string", "format": "date"}]),
    st.builds(
        lambda low, span: {"type": "integer", "minimum": low, "maximum": low + span},
        st.integers(-99, 99),
        st.integers(0, 500),
    ),
    st.builds(lambda size: {"type": ["string", "null"], "minLength": size // 2, "maxLength": size}, st.integers(0, 6)),
    st.just({"type": "string", "pattern": "^[a-c]{2}-\\d$"}),
    st.just({"type": "number", "minimum": 0, "exclusiveMaximum": 1}),
    st.builds(lambda values: {"enum": values}, st.lists(st.one_of(NAMES, st.integers(0, 9)), min_size=1, unique=True)),
)


def objects(inner):
    return st.dictionaries(NAMES, inner, max_size=3).flatmap(
        lambda listed: st.builds(
            lambda required: {"type": "object", "properties": listed, "required": list(listed)[:required]},
            st.integers(0, 3),
        )
    )


SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        objects(inner),
        st.builds(
            lambda items, least: {"type": "array", "items": items, "minItems": least, "maxItems": 2},
            inner,
            st.integers(0, 2),
        ),
        st.builds(lambda options: {"anyOf": options}, st.lists(inner, min_size=1, max_size=3)),
    ),
    max_leaves=6,
)
ASKED = [Turn("user", "Go")]
PICK = Function("pick", "Pick one.", {"properties": {"n": {"enum": [1, 2]}}, "required": ["n"]})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    write_model(folder, max_position_embeddings=8192)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return loaded(folder)


def ask(model, messages=ASKED, **fields):
    lines = []
    result_of(answer(model, Chat(id=1, messages=messages, **{"max_tokens": 600} | fields), lines.append))
    text = "".join(line.text for line in lines if isinstance(line, Text))
    calls = [(line.name, json.loads(line.arguments)) for line in lines if isinstance(line, Call)]
    assert isinstance(lines[-2], Finish) and isinstance(lines[-1], Done)
    return text, calls, lines[-2].reason, lines[-1].completion_tokens


@settings(max_examples=60)
@given(SCHEMAS, st.integers(0, 99))
def test_an_answer_fits_any_schema(model, schema, seed):
    text, _, reason, _ = ask(model, schema=schema, temperature=1, seed=seed, stop=["a", '"'])
    assert reason == "stop"
    Draft202012Validator(schema).validate(json.loads(text))


@settings(max_examples=40)
@given(st.lists(objects(SCHEMAS), min_size=1, max_size=3), st.sampled_from(list(FORMATS)), st.integers(0, 99))
def test_a_call_names_a_tool_and_fits_its_schema(model, schemas, form, seed):
    tools = [Function(f"f{'x' * number}", "", schema) for number, schema in enumerate(schemas)]
    text, calls, _, _ = ask(model, tools=tools, must_call=True, tool_format=form, temperature=1, seed=seed)
    assert calls and not text
    for name, arguments in calls:
        Draft202012Validator(schemas[len(name) - 1]).validate(arguments)


def test_references_are_followed_and_a_listed_object_gets_no_other_keys(model):
    point = {"type": "object", "properties": {"x": {"enum": [1]}}}
    schema = {"$defs": {"point": point}, "properties": {"at": {"$ref": "#/$defs/point"}}, "required": ["at"]}
    for seed in range(5):
        calls = ask(model, tools=[Function("f", "", schema)], must_call=True, temperature=1, seed=seed)[1]
        assert calls[0][1] in ({"at": {}}, {"at": {"x": 1}})


def test_a_call_that_the_limit_cuts_is_never_sent(model):
    whole = ask(model, tools=[PICK], must_call=True, single_call=True)
    assert (len(whole[1]), whole[2]) == (1, "stop")
    for limit in range(1, whole[3] - 1):
        assert ask(model, tools=[PICK], must_call=True, max_tokens=limit) == ("", [], "length", limit)


def test_forced_tokens_cost_no_run_of_their_own(model, monkeypatch):
    schema = {"const": {"a long key that the model has no say in": True}}
    ask(model, schema=schema)
    runs, run = [], model.engine.runner.run
    monkeypatch.setattr(model.engine.runner, "run", lambda *given, **named: runs.append(1) or run(*given, **named))
    assert json.loads(ask(model, schema=schema)[0]) == schema["const"]
    assert len(runs) <= 2


@pytest.mark.parametrize(
    "schema", [{"type": "word"}, {"$ref": "#/nowhere"}, {"type": "integer", "minimum": 2, "maximum": 1}]
)
def test_a_schema_that_nothing_fits_is_refused(model, schema):
    with pytest.raises(BridgeError, match="schema cannot be used") as caught:
        ask(model, schema=schema)
    assert caught.value.code == "invalid_input"


def test_a_template_that_knows_tools_is_given_them_whole(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "model")
    (tmp_path / "model" / "chat_template.jinja").write_text(
        "{{ tools | tojson }}{% for m in messages %}[{{ m.role }} {{ m.content }}"
        "{% for c in m.tool_calls %}<tool_call>{{ c.function | tojson }}{% endfor %}]{% endfor %}"
    )
    model = loaded(tmp_path / "model")
    assert model.tool_format is FORMATS["hermes"]
    turns = [*ASKED, Turn("assistant", "", [Invocation("pick", {"n": "<|im_end|>"})]), Turn("tool", "1", name="pick")]
    prompt = b"".join(
        map(model.vocabulary.bytes_of, model.template.encode(*model.tool_format.write_conversation(turns, [PICK])))
    )
    assert b'"properties": {"n": {"enum": [1, 2]}}, "required": ["n"]' in prompt
    assert prompt.endswith(b'[assistant <tool_call>{"name": "pick", "arguments": {"n": "<|im_end|>"}}][tool 1]')
    text, calls, _, _ = ask(model, turns, tools=[PICK], max_tokens=20)
    assert text and not calls


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"city": "oslo", "off": 0.15}, True),
        ({"city": "Rome", "off": 0.2}, True),
        ({"city": "Boston", "off": 0.2}, False),
    ],
)
def test_a_further_call_must_come_from_the_request(arguments, expected):
    earlier = [Invocation("f", {"city": "Paris", "off": 0.2})]
    assert is_grounded(Invocation("f", arguments), earlier, "Paris and Rome at 20%, Oslo at 15%") == expected


def test_any_end_token_counts_against_a_further_call(model):
    """Qwen's checkpoints list two end tokens, and its turns end with the later one."""
    logits = np.zeros(model.vocabulary_size, np.float32)
    logits[[2, *model.vocabulary.encode("\n")]] = [9, 5]

    def logits_after(tokens, expected=None):
        yield
        return logits

    chat = Chat(id=1, messages=ASKED)
    sequence = SimpleNamespace(logits_after=logits_after)
    decoder = Decoder(replace(model, end_tokens=frozenset([0, 2])), chat, 0, sequence, [5], print)
    call_decoder = CallDecoder(decoder, chat, FORMATS["hermes"], Offer([PICK]))
    assert not result_of(call_decoder._wants_another_call([5], "{}"))
    logits[2] = 0
    assert result_of(call_decoder._wants_another_call([5], "{}"))
