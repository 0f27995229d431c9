"""A request's body is read in any usual encoding, within the limits on its size and depth."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.errors import GatewayError
from gateway.api.body import MAX_DEPTH, parse_body
from tests.support.openai_wire import error_of, says

CHAT = "/v1/chat/completions"
BODY = {"model": "lab:m", "messages": [{"role": "user", "content": "Café"}]}
TRICKY_TEXT = st.text('[]{}"\\ a', max_size=6)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TRICKY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY_TEXT, inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_bodies_as_curl_and_windows_send_them(gateway, provider, encoding):
    provider.answer(says("Hi"))
    nulls = dict.fromkeys(["stream", "tools", "tool_choice", "n", "stop", "stream_options", "response_format", "user"])
    content = json.dumps(BODY | nulls, ensure_ascii=False, indent=1).encode(encoding)
    response = gateway.http.post(CHAT, content=content, headers={"content-type": "application/x-www-form-urlencoded"})
    assert (response.status_code, provider.sent) == (200, BODY | {"model": "m"})


def test_half_an_emoji_is_replaced(gateway, provider):
    provider.answer(says("Hi"))
    gateway.http.post(CHAT, content=json.dumps(BODY).replace("Caf", "\\ud83d"))
    assert provider.sent["messages"][0]["content"] == "\ufffdé"


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"null", b"\xff\xfe\xfd", b'{"model": "\xe9"}', b"[" * 10**6])
def test_a_body_that_is_no_request(gateway, content):
    assert error_of(gateway.http.post(CHAT, content=content)) == (400, "invalid_input")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit(gateway, chunked):
    pieces = [b" " * 1024 * 1024] * 33
    assert error_of(gateway.http.post(CHAT, content=iter(pieces) if chunked else b"".join(pieces))) == (
        413,
        "invalid_input",
    )


def test_a_body_with_too_many_parts(gateway):
    assert error_of(gateway.chat("lab:m", messages=BODY["messages"] * 100_000)) == (413, "invalid_input")


def depth_of(value):
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if children is None else 1 + max(map(depth_of, children), default=0)


@given(JSON, TRICKY_TEXT, st.integers(MAX_DEPTH - 3, MAX_DEPTH + 1))
def test_the_depth_limit_is_exact_whatever_the_strings_hold(value, key, levels):
    for level in range(levels):
        value = {key: value} if level % 2 else [key, value]
    if depth_of(value) <= MAX_DEPTH:
        assert parse_body(json.dumps(value).encode()) == value
    else:
        with pytest.raises(GatewayError, match="deeper than 128"):
            parse_body(json.dumps(value).encode())
