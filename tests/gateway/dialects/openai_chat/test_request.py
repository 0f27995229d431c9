"""A bad Chat Completions request is refused with an error that names its field."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.errors import GatewayError
from adapters.request import CallOptions
from gateway.dialects.openai_chat.request import read_request
from tests.support.openai_wire import error_of, tool, tool_call

CHAT = "/v1/chat/completions"
BODY = {"model": "lab:m", "messages": [{"role": "user", "content": "Café"}]}
TRICKY_TEXT = st.text('[]{}"\\ a', max_size=6)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TRICKY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY_TEXT, inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"model": None}, "model"),
        ({"messages": []}, "messages"),
        ({"messages": ["Hi"]}, "messages[0]"),
        ({"messages": [{"role": "robot", "content": "Hi"}]}, "messages[0].role"),
        ({"messages": [{"role": "user"}]}, "messages[0].content"),
        ({"messages": [{"role": "user", "content": [{"type": "text"}]}]}, "messages[0].content[0].text"),
        ({"messages": [{"role": "tool", "content": "1"}]}, "messages[0].tool_call_id"),
        ({"temperature": "hot"}, "temperature"),
        ({"temperature": float("nan")}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"n": True}, "n"),
        ({"stream": "true"}, "stream"),
        ({"stop": [1]}, "stop"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tools": [tool("f")], "tool_choice": {"type": "function", "function": {"name": "g"}}}, "tool_choice"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema"),
    ],
)
def test_a_mistake_names_its_field(gateway, fields, param):
    response = gateway.http.post(CHAT, content=json.dumps(BODY | fields))
    assert (*error_of(response), response.json()["error"]["param"]) == (400, "invalid_input", param)


FULL = {
    "model": "m",
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "image_url", "image_url": {"url": "u"}}]},
        {"role": "assistant", "tool_calls": [tool_call("a", "f")]},
        {"role": "tool", "tool_call_id": "a", "content": "1"},
    ],
    "tools": [tool("f")],
    "tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [tool("f")]}},
    "response_format": {"type": "json_schema", "json_schema": {"name": "r", "schema": {}}},
    "stream_options": {"include_usage": True},
    "temperature": 1,
    "seed": 1,
    "stop": ["x"],
}


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(child)


@settings(max_examples=600)
@given(st.integers(0, len(list(places(FULL))) - 1), JSON)
def test_any_value_anywhere_is_read_or_refused_as_input(place, value):
    body = copy.deepcopy(FULL)
    node, key = list(places(body))[place]
    node[key] = value
    try:
        assert read_request(body, CallOptions())[0].messages
    except GatewayError as error:
        assert error.code == "invalid_input"
