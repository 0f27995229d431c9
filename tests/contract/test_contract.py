"""What holds for every protocol. The official SDK asks, and the protocol's wire plays the provider."""

import re
from dataclasses import replace
from itertools import pairwise

import openai
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.openai_wire import error_of, events_of, message_of, tool, tool_call
from tests.support.provider import HANG, Reply
from tests.support.recorded import Said
from tests.support.sdk import HELLO, complete

USAGE = (904, 16, 900, 6)
TEXT = Said(text="Héllo\u2028wörld 😀", finish="stop", usage=USAGE)
CALLS = Said(calls=[("f", {"n": 1}), ("f", {"n": 2}), ("g", {})], finish="tool_calls", usage=USAGE)
TOOLS = [tool("f", n="integer"), {"type": "function", "function": {"name": "g"}}]
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
JPEG = "/9j/4AAQSkZJRgABAQ=="


def named(name):
    return {"type": "function", "function": {"name": name}}


@pytest.fixture
def ask(gateway, provider, wire):
    """Sends a request, and returns what the provider heard."""

    def ask(stream=False, **fields):
        provider.answer(wire.reply(TEXT, stream))
        complete(gateway, wire.model, stream=stream, **fields)
        return wire.hear(provider.requests[-1])

    return ask


@pytest.mark.parametrize(
    "said",
    [
        pytest.param(TEXT, id="text"),
        pytest.param(replace(TEXT, reasoning="Let me think."), id="reasoning"),
        pytest.param(replace(TEXT, finish="length"), id="cut"),
        pytest.param(replace(TEXT, text="", finish="length"), id="cut before any text"),
        pytest.param(replace(CALLS, calls=CALLS.calls[:1]), id="one call"),
        pytest.param(replace(CALLS, text="On it.", reasoning="Three calls."), id="parallel calls"),
    ],
)
def test_a_reply_arrives_intact(gateway, provider, wire, stream, said):
    """Reported faults 1, 2, 5, 12, 13, 15 and 17."""
    provider.answer(wire.reply(said, stream))
    reply = complete(gateway, wire.model, stream=stream, tools=TOOLS, validate=True)
    assert Said.in_reply(reply) == replace(said, usage=wire.reported(USAGE))
    assert reply.usage.total_tokens == 920
    ids = {call.id for call in reply.choices[0].message.tool_calls or []}
    assert len({name for name in ids if re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name)}) == len(said.calls)


def test_a_stream_has_one_finish_then_usage_if_asked(gateway, provider, wire):
    """Reported faults 12 and 14."""
    provider.answer(wire.reply(CALLS, True))
    *chunks, usage, done = events_of(gateway.chat(wire.model, stream=True, stream_options={"include_usage": True}))
    assert [chunk["choices"][0]["finish_reason"] for chunk in chunks] == [None] * (len(chunks) - 1) + ["tool_calls"]
    assert (usage["choices"], usage["usage"]["total_tokens"], done) == ([], 920, "[DONE]")
    assert all(chunk["choices"] for chunk in events_of(gateway.chat(wire.model, stream=True))[:-1])


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=st.lists(st.floats(0, 1), min_size=1, max_size=25))
def test_no_split_of_a_streams_bytes_changes_the_result(gateway, provider, wire, cuts):
    said = replace(CALLS, text=TEXT.text, reasoning="Hm…")
    reply = wire.reply(said, True)
    data = b"".join(reply.pieces)
    edges = [0, *sorted(int(cut * len(data)) for cut in cuts), len(data)]
    # The pauses keep the pieces from being joined again on their way.
    reply.pieces = [piece for start, end in pairwise(edges) for piece in (data[start:end], 0.001)]
    provider.answer(reply)
    assert Said.in_reply(complete(gateway, wire.model, stream=True)) == replace(said, usage=wire.reported(USAGE))


def test_a_conversation_is_heard(ask, stream):
    images = [
        {"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{data}"}}
        for kind, data in (("png", PNG), ("jpeg", JPEG))
    ]
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "developer", "content": [{"type": "text", "text": "Be kind."}]},
        {"role": "user", "content": "One"},
        {"role": "assistant", "content": "Two", "refusal": None, "annotations": []},
        {"role": "user", "content": [{"type": "text", "text": "Three"}, *images]},
    ]
    heard = ask(stream, messages=messages, max_tokens=77)
    assert re.fullmatch(r"Be brief\.\s*Be kind\.", heard.system)
    assert heard.texts == [("user", "One"), ("assistant", "Two"), ("user", "Three")]
    assert (heard.images, heard.max_tokens, heard.streams) == ([PNG, JPEG], 77, stream)
    assert "unused" not in heard.key


@pytest.mark.parametrize("tools", [TOOLS, openai.omit], ids=["tools", "tools left out"])
def test_a_tool_loop_begun_with_another_vendor_goes_on(ask, tools):
    """Reported faults 2, 3, 4 and 6."""
    first, second = "a+/=" * 75, "functions.g:1"
    messages = [
        *HELLO,
        {
            "role": "assistant",
            "content": "",
            "reasoning_content": "Another vendor's thoughts.",
            "tool_calls": [tool_call(first, "f", '{"n": 1}'), tool_call(second, "g", "")],
        },
        {"role": "tool", "tool_call_id": first, "content": "one"},
        {"role": "tool", "tool_call_id": second, "content": [{"type": "text", "text": "two"}]},
    ]
    heard = ask(messages=messages, tools=tools, reasoning_effort="low")
    if heard.calls:
        assert [call[1:] for call in heard.calls] == [("f", {"n": 1}), ("g", {})]
        assert heard.results == [(heard.calls[0][0], "one"), (heard.calls[1][0], "two")]
        assert heard.calls[0][0] != heard.calls[1][0]
    else:
        assert tools is openai.omit
        assert all(word in str(heard.texts) for word in ("one", "two"))


@pytest.mark.parametrize(
    ("choice", "free", "forced"),
    [
        (openai.omit, ["f", "g"], False),
        ("auto", ["f", "g"], False),
        ("none", [], False),
        ("required", ["f", "g"], True),
        (named("g"), ["g"], True),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [named("f")]}}, ["f"], False),
    ],
    ids=["left out", "auto", "none", "required", "named", "allowed"],
)
def test_every_tool_choice(ask, wire, choice, free, forced):
    """Reported fault 11."""
    heard = ask(tools=TOOLS, tool_choice=choice)
    assert (heard.callable, heard.forced) == (free, forced and wire.can_force)


def test_structured_output(ask):
    """Reported fault 10."""
    schema = {"type": "object", "$comment": "x", "properties": {"title": {"type": "string"}}, "required": ["title"]}
    heard = ask(response_format={"type": "json_schema", "json_schema": {"name": "book", "schema": schema}})
    assert (heard.schema["properties"], heard.schema["required"]) == (schema["properties"], ["title"])


def test_reasoning_effort_is_heard(ask):
    assert ask(reasoning_effort="high").reasons


@pytest.mark.parametrize(
    ("status", "message", "expected"),
    [
        (400, "Something is wrong with it", (400, "invalid_input")),
        (401, "Who are you", (401, "permission_denied")),
        (404, "Never heard of it", (404, "unavailable_model")),
        (503, "Come back later", (502, "network_error")),
    ],
)
def test_errors_are_statuses_with_our_codes(gateway, provider, wire, stream, status, message, expected):
    """Reported fault 18."""
    provider.answer(wire.failure(status, message))
    response = gateway.chat(wire.model, stream=stream)
    assert error_of(response) == expected
    assert message in message_of(response)
    assert len(provider.requests) == 1, "the SDK's own retries must be off"


def test_a_prompt_that_is_too_long_says_so(gateway, provider, wire):
    provider.answer(wire.failure(400, "prompt is too long: 300000 tokens > 200000 maximum"))
    assert gateway.chat(wire.model).json()["error"]["type"] == "context_length_exceeded"


def test_a_providers_word_not_to_retry_reaches_the_client(gateway, provider, wire):
    reply = wire.failure(500, "This will fail again.")
    reply.headers = reply.headers | {"x-should-retry": "false"}
    provider.answer(reply)
    response = gateway.chat(wire.model)
    assert (response.headers["x-should-retry"], response.json()["error"]["retryable"]) == ("false", False)


def test_retry_after_and_rate_limits_reach_the_client(gateway, provider, wire, stream):
    """Reported fault 19."""
    limits = {"x-ratelimit-remaining-requests": "0"}
    answer = wire.reply(TEXT, stream)
    answer.headers |= limits
    provider.answer(wire.failure(429, "Slow down", {"Retry-After": "7", **limits}), answer)
    refused, served = gateway.chat(wire.model, stream=stream), gateway.chat(wire.model, stream=stream)
    assert (*error_of(refused), refused.headers["retry-after"]) == (429, "rate_limited", "7")
    assert all(limits.items() <= response.headers.items() for response in (refused, served))


@pytest.mark.parametrize("error", [False, True], ids=["stops", "error event"])
def test_a_stream_that_breaks_never_ends_cleanly(gateway, provider, wire, error):
    provider.answer(wire.broken("Hi", error))
    *chunks, last = events_of(gateway.chat(wire.model, stream=True))
    assert "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks) == "Hi"
    assert last["error"]["retryable"]


@pytest.mark.parametrize("body", [b"<html>Hello</html>", b"[3]", b""])
def test_rubbish_is_a_retryable_error(gateway, provider, wire, stream, body):
    provider.answer(Reply([body]))
    assert gateway.chat(wire.model, stream=stream).status_code == 502


def test_a_redirect_is_not_followed(gateway, provider, second_provider, wire, stream):
    provider.answer(Reply([b"{}"], 307, headers={"location": second_provider.url}))
    assert error_of(gateway.chat(wire.model, stream=stream)) == (502, "network_error")
    assert not second_provider.requests


def test_a_client_that_leaves_ends_the_call(gateway, provider, wire):
    reply = wire.broken("Hi", False)
    reply.pieces.append(HANG)
    provider.answer(reply)
    with gateway.sdk.chat.completions.create(model=wire.model, messages=HELLO, stream=True) as chunks:
        next(chunks)
    assert provider.caller_left.wait(10)


def test_models_are_listed_to_the_last_page(start_every_row, provider, wire):
    names = [f"model-{number}" for number in range(5)]
    provider.listing = wire.listing(names)
    prefix = wire.model.partition(":")[0]
    gateway = start_every_row(only=prefix)
    assert [m.id for m in gateway.sdk.models.list() if m.owned_by == prefix] == [f"{prefix}:{name}" for name in names]
