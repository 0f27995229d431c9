import anthropic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters import jsontext
from adapters.events import Finish, Start, ToolCallDelta, ToolCallStart
from gateway.dialects.anthropic.reply import MessageWriter
from tests.support.dialects import PIXEL, claude_sdk, named_events
from tests.support.openai_wire import call_chunk, chunk, completion, says, stream, tool_call
from tests.support.provider import sse, whole

CLAUDE = "claude:claude-sonnet-4-5"
HELLO = [{"role": "user", "content": "Hello"}]
CACHED = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}}
THOUGHT = [
    {"type": "thinking", "thinking": "First", "signature": "c2ln"},
    {"type": "redacted_thinking", "data": "cmVk"},
    {"type": "text", "text": "Wait"},
    {"type": "thinking", "thinking": "", "signature": "bW9yZQ=="},
]
USE = {"type": "tool_use", "id": "toolu_1", "name": "f", "input": {"n": 1}}


def post(gateway, **fields):
    return gateway.http.post("/v1/messages", json={"model": "lab:m", "max_tokens": 50, "messages": HELLO} | fields)


def claude_says(content, reason="end_turn"):
    counts = {"input_tokens": 5, "output_tokens": 2, "cache_read_input_tokens": 100}
    ending = {"stop_reason": reason, "stop_sequence": "END" if reason == "stop_sequence" else None}
    message = {"id": "msg_1", "model": "claude", "content": content, "usage": counts, **ending}
    events = [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        *({"type": "content_block_start", "index": n, "content_block": block} for n, block in enumerate(content)),
        {"type": "message_delta", "delta": ending},
        {"type": "message_stop"},
    ]
    return lambda asked: sse(*events) if asked.json.get("stream") else whole(message)


def test_a_request_reaches_claude_unchanged(gateway, provider):
    provider.answer(claude_says([{"type": "text", "text": "Hi"}]))
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": [IMAGE], "is_error": True, **CACHED}
    document = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBE"}}
    fields = {
        "max_tokens": 4000,
        "system": [{"type": "text", "text": "Rules", **CACHED}, {"type": "text", "text": "More"}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "See"}, IMAGE | CACHED, document]},
            {"role": "assistant", "content": [*THOUGHT, USE]},
            {"role": "user", "content": [result, {"type": "text", "text": "Go on"}]},
        ],
        "tools": [
            {"name": "f", "input_schema": {"type": "object", "properties": {}}, **CACHED},
            {"type": "bash_20250124", "name": "bash"},
        ],
        "tool_choice": {"type": "auto"},
        "thinking": {"type": "enabled", "budget_tokens": 1234},
        "metadata": {"user_id": "u"},
        "service_tier": "auto",
    }
    response = gateway.http.post(
        "/v1/messages", json={"model": CLAUDE, **fields}, headers={"anthropic-beta": "a-1, b-2"}
    )
    assert "x-hobgate-dropped" not in response.headers
    assert provider.sent == {"model": "claude-sonnet-4-5", **fields}
    assert provider.requests[-1].headers["anthropic-beta"] == "a-1,b-2"


@pytest.mark.parametrize("streams", [False, True])
def test_claudes_signed_thinking_reaches_the_client(gateway, provider, streams):
    provider.answer(claude_says([*THOUGHT, {"type": "text", "text": "Done"}], "stop_sequence"))
    request = {"model": CLAUDE, "max_tokens": 50, "messages": HELLO}
    if streams:
        with claude_sdk(gateway).messages.stream(**request) as events:
            message = events.get_final_message()
    else:
        message = claude_sdk(gateway).messages.create(**request)
    assert [block.model_dump(exclude_none=True) for block in message.content][:4] == THOUGHT
    assert (message.stop_reason, message.stop_sequence) == ("stop_sequence", "END")
    assert (message.usage.input_tokens, message.usage.cache_read_input_tokens) == (5, 100)


def test_another_model_gets_what_it_can_take(gateway, provider):
    provider.answer(whole(completion("Hi", "length", reasoning_content="Hm")))
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "2", **CACHED}
    messages = [
        {"role": "user", "content": [IMAGE]},
        {"role": "assistant", "content": [*THOUGHT, USE]},
        {"role": "user", "content": [result]},
    ]
    fields = {"system": [{"type": "text", "text": "Rules", **CACHED}], "top_k": 3, "stop_sequences": ["END"]}
    response = post(gateway, messages=messages, thinking={"type": "enabled", "budget_tokens": 2000}, **fields)
    assert not {"cache_control", "c2ln", "top_k", "thinking"} & set(provider.requests[-1].body.decode().split('"'))
    assert [message["role"] for message in provider.sent["messages"]] == ["system", "user", "assistant", "tool"]
    assert provider.sent["messages"][1]["content"][0]["image_url"]["url"] == f"data:image/png;base64,{PIXEL}"
    assert (provider.sent["reasoning_effort"], provider.sent["stop"]) == ("low", ["END"])
    assert response.headers["x-hobgate-dropped"] == "top_k, messages.cache_control"
    message = anthropic.types.Message.model_validate(response.json())
    assert (message.stop_reason, message.content[0].thinking, message.content[1].text) == ("max_tokens", "Hm", "Hi")


def test_a_signature_goes_only_to_its_signer(gateway, provider):
    messages = [
        *HELLO,
        {"role": "assistant", "content": [*THOUGHT, {"type": "thinking", "thinking": "Ours", "signature": ""}]},
        *HELLO,
    ]
    post(gateway, model="gemini:gemini-3-flash", messages=messages)
    assert b"c2ln" not in provider.requests[-1].body
    post(gateway, model=CLAUDE, messages=messages)
    assert provider.sent["messages"][1]["content"] == THOUGHT


def test_the_events_of_a_stream(gateway, provider):
    provider.answer(stream(chunk(content="A"), call_chunk(0, "c", "f", '{"n"'), call_chunk(0, arguments=": 1}")))
    events = named_events(post(gateway, stream=True, tools=[{"name": "f", "input_schema": {"type": "object"}}]))
    names = "message_start start delta stop start delta delta stop message_delta message_stop"
    assert [event["type"].removeprefix("content_block_") for event in events] == names.split()
    assert (events[-2]["delta"]["stop_reason"], events[-2]["usage"]["input_tokens"]) == ("tool_use", 7)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=3), max_size=2), min_size=1, max_size=4),
    st.randoms(),
)
def test_interleaved_calls_become_blocks_in_turn(calls, chance):
    pending = [
        [ToolCallStart(n, f"c{n}", "f"), *(ToolCallDelta(n, c) for c in jsontext.to_text(call))]
        for n, call in enumerate(calls)
    ]
    events = [Start()]
    while any(pending):
        events.append(chance.choice([queue for queue in pending if queue]).pop(0))
    writer, texts, open_block = MessageWriter(streams=True), {}, None
    written = b"".join(map(writer.write, [*events, Finish("tool_calls")])) + writer.end()
    for event in (jsontext.decode(line[6:]) for line in written.split(b"\n") if line.startswith(b"data: ")):
        if event["type"] == "content_block_start":
            assert open_block is None
            open_block, call_id = event["index"], event["content_block"]["id"]
        elif event["type"] == "content_block_delta":
            assert event["index"] == open_block
            texts[call_id] = texts.get(call_id, "") + event["delta"]["partial_json"]
        elif event["type"] == "content_block_stop":
            open_block = None
    assert [jsontext.decode(texts[f"c{n}"]) for n in range(len(calls))] == calls


@pytest.mark.parametrize(
    ("fields", "status", "kind"),
    [
        ({"messages": []}, 400, "invalid_request_error"),
        ({"messages": [{"role": "tool", "content": "x"}]}, 400, "invalid_request_error"),
        ({"model": "nothing"}, 404, "not_found_error"),
        ({}, 429, "rate_limit_error"),
    ],
)
def test_errors_have_anthropics_shape(gateway, provider, fields, status, kind):
    provider.answer(whole({"error": {"message": "Slow down"}}, 429))
    response = post(gateway, **{"model": "lab:limited"} | fields)
    assert (response.status_code, response.json()["type"], response.json()["error"]["type"]) == (status, "error", kind)
    assert response.headers["request-id"] == response.headers["x-request-id"]


def test_a_stream_that_breaks_fails_in_the_sdk(gateway, provider):
    provider.answer(sse(chunk(content="Half")))
    with pytest.raises(anthropic.APIStatusError, match="broke off") as raised:
        list(claude_sdk(gateway).messages.create(model="lab:m", max_tokens=50, messages=HELLO, stream=True))
    assert raised.value.body["error"]["code"] == "network_error"


def test_counting_tokens_asks_no_provider(gateway, provider):
    provider.answer(says("Hi"))
    count = claude_sdk(gateway).messages.count_tokens
    short, long = (count(model=CLAUDE, messages=HELLO, system="word " * n).input_tokens for n in (1, 1000))
    assert 0 < short < 20
    assert 1000 < long < 1500
    assert not provider.requests


@pytest.mark.parametrize("streams", [False, True])
def test_a_call_never_repeats_an_id_of_the_history(gateway, provider, streams):
    calls = [call_chunk(0, "toolu_1", "f", "{}"), call_chunk(1, "fresh", "f", "{}")]
    unstreamed = completion("", "tool_calls", tool_calls=[tool_call("toolu_1", "f"), tool_call("fresh", "f")])
    provider.answer(stream(*calls, finish="tool_calls") if streams else whole(unstreamed))
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Done"}
    history = [*HELLO, {"role": "assistant", "content": [USE]}, {"role": "user", "content": [result]}]
    reply = post(gateway, messages=history, tools=[{"name": "f", "input_schema": {"type": "object"}}], stream=streams)
    assert reply.text.count('"type":"tool_use"') == 2
    assert "fresh" in reply.text
    assert "toolu_1" not in reply.text
