"""What a server that speaks the `openai` protocol receives."""

import pytest

from tests.support.openai_wire import says, tool, tool_call
from tests.support.sdk import complete

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "low", "format": "png"}}
NAMED_G = {"type": "function", "function": {"name": "g"}}


@pytest.fixture(autouse=True)
def answering(provider):
    provider.answer(says("Hi"))


def test_a_full_request_arrives_as_it_was_sent(gateway, provider):
    body = {
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "name": "ann", "content": [{"type": "text", "text": "Look", "mark": 1}, IMAGE, IMAGE]},
            {"role": "assistant", "content": None, "tool_calls": [tool_call("a", "f", '{"n": 1}') | {"sig": "s"}]},
            {"role": "tool", "tool_call_id": "a", "content": "1", "mark": 2},
            {"role": "user", "content": [{"type": "input_audio", "input_audio": {"data": "AA", "format": "wav"}}]},
        ],
        "tools": [tool("f", n="integer") | {"mark": 3}, tool("g"), {"type": "custom", "custom": {"name": "h"}}],
        "tool_choice": NAMED_G,
        "parallel_tool_calls": False,
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "r", "schema": {}, "strict": True, "mark": 4},
        },
        "max_completion_tokens": 9,
        "temperature": 0,
        "top_p": 0.5,
        "seed": 0,
        "stop": ["x"],
        "n": 2,
        "logprobs": True,
        "top_logprobs": 0,
        "presence_penalty": -1,
        "frequency_penalty": 1,
        "reasoning_effort": "low",
        "logit_bias": {"5": 1},
        "top_k": 4,
    }
    assert gateway.chat("lab:org/m:q4", **body).status_code == 200
    assert provider.requests[0].path == "/v1/chat/completions"
    assert provider.sent == body | {"model": "org/m:q4"}


@pytest.mark.parametrize(
    "choice",
    [
        "auto",
        "none",
        "required",
        {"type": "custom", "custom": {"name": "h"}},
        {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [NAMED_G]}},
    ],
)
def test_every_tool_choice_passes(gateway, provider, choice):
    gateway.chat("lab:m", tools=[tool("g"), {"type": "custom", "custom": {"name": "h"}}], tool_choice=choice)
    assert provider.sent["tool_choice"] == choice


@pytest.mark.parametrize("stream", [False, True])
def test_upstream_streams_only_if_the_client_does(gateway, provider, stream):
    complete(gateway, "lab:m", stream=stream)
    assert provider.sent.get("stream", False) is stream


def test_the_providers_key_is_sent_and_the_clients_is_not(gateway, provider):
    for model in ("gpt-4o", "lab:m"):
        gateway.chat(model, headers={"authorization": "Bearer from-client", "cookie": "a=b"})
    assert [asked.headers["authorization"] for asked in provider.requests] == ["Bearer sk-test-openai-key", None]
    assert not any(asked.headers["cookie"] for asked in provider.requests)


@pytest.mark.parametrize(
    ("model", "given", "sent"),
    [
        ("openai:gpt-4o", "max_tokens", "max_completion_tokens"),
        ("lmstudio:m", "max_completion_tokens", "max_tokens"),
        ("lab:m", "max_tokens", "max_tokens"),
    ],
)
def test_the_token_limit_is_spelt_as_the_server_reads_it(gateway, provider, model, given, sent):
    gateway.chat(model, n=1, **{given: 5})
    assert {name: value for name, value in provider.sent.items() if name not in ("model", "messages")} == {sent: 5}


def test_lm_studio_gets_a_named_choice_as_its_only_tool(gateway, provider):
    """Reported fault 11."""
    gateway.chat("lmstudio:m", tools=[tool("f"), tool("g")], tool_choice=NAMED_G)
    assert (provider.sent["tools"], provider.sent["tool_choice"]) == ([tool("g")], "required")


def test_lm_studio_gets_json_object_as_a_schema(gateway, provider):
    gateway.chat("lmstudio:m", response_format={"type": "json_object"})
    assert provider.sent["response_format"]["json_schema"]["schema"] == {"type": "object"}


def test_a_tool_choice_without_tools_is_not_sent(gateway, provider):
    gateway.chat("vllm:m", tools=[], tool_choice="auto", parallel_tool_calls=True)
    assert set(provider.sent) == {"model", "messages"}


def test_history_gets_short_ids_and_json_arguments(gateway, provider):
    """Reported faults 2 and 6."""
    long_id = "a+/=" * 75
    messages = [
        {"role": "user", "content": "Go"},
        {"role": "assistant", "tool_calls": [tool_call(long_id, "f", ""), tool_call(long_id + "2", "f")]},
        {"role": "tool", "tool_call_id": long_id, "content": "1"},
    ]
    gateway.chat("openai:gpt-4o", messages=messages)
    _, assistant, result, _ = provider.sent["messages"]
    first, second = assistant["tool_calls"]
    assert first["function"]["arguments"] == "{}"
    assert first["id"] == result["tool_call_id"] != second["id"]
    assert len(first["id"]) <= 40
