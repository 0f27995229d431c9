"""Ollama's `/api/chat` and `/api/generate`, called with Ollama's own SDK."""

import base64
import json

import ollama
import pytest

from tests.contract.conftest import stream, wire  # noqa: F401
from tests.contract.wires.ollama_native import line
from tests.gateway.dialects.test_completions import continues
from tests.support.dialects import PIXEL
from tests.support.openai_wire import call_chunk, chunk, completion, says, tool, tool_call
from tests.support.openai_wire import stream as openai_stream
from tests.support.provider import RESET, ndjson, sse, whole
from tests.support.recorded import Said

HELLO = [{"role": "user", "content": "Hello"}]
WEATHER = tool("weather", city="string")
DONE = {"done": True, "done_reason": "stop"}


def chat(client, *, stream, **fields):  # noqa: F811
    """Return the reply's last line, with the messages of all its lines joined."""
    if not stream:
        return client.chat(**fields)
    lines = list(client.chat(stream=True, **fields))
    assert [part.done for part in lines] == [False] * (len(lines) - 1) + [True]
    lines[-1].message = ollama.Message(
        role="assistant",
        content="".join(part.message.content for part in lines),
        thinking="".join(part.message.thinking or "" for part in lines),
        tool_calls=[call for part in lines for call in part.message.tool_calls or ()],
    )
    return lines[-1]


def post(gateway, path="/api/chat", **fields):
    return gateway.http.post(path, json={"model": "lab:m", "messages": HELLO, "stream": False} | fields)


def calls(*names):
    return {"role": "assistant", "tool_calls": [{"function": {"name": name, "arguments": {}}} for name in names]}


def test_a_tool_loop_with_thinking_and_an_image_works_on_every_protocol(client, provider, wire, stream):  # noqa: F811
    asked_calls = [("weather", {"city": "Oslo"}), ("weather", {"city": "Lima"})]
    said = Said(
        text="Let me look.", reasoning="Two cities.", calls=asked_calls, finish="tool_calls", usage=(7, 3, 0, 0)
    )
    provider.answer(wire.reply(said, stream), wire.reply(Said(text="Cold.", finish="stop", usage=(9, 1, 0, 0)), stream))
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where?", "images": [PIXEL]}]
    fields = {"model": wire.model, "tools": [WEATHER], "think": True, "stream": stream}

    reply = chat(client, messages=messages, **fields)
    assert (reply.message.content, reply.message.thinking) == ("Let me look.", "Two cities.")
    assert [(call.function.name, call.function.arguments) for call in reply.message.tool_calls] == asked_calls
    assert (reply.model, reply.done_reason, reply.prompt_eval_count, reply.eval_count) == (wire.model, "stop", 7, 3)
    heard = wire.hear(provider.requests[-1])
    assert (heard.system, heard.images, heard.callable, heard.reasons) == ("Be brief.", [PIXEL], ["weather"], True)

    messages += [reply.message, {"role": "tool", "content": "-5"}, {"role": "tool", "content": "20"}]
    assert chat(client, messages=messages, **fields).message.content == "Cold."
    heard = wire.hear(provider.requests[-1])
    results = dict(heard.results)
    assert [(arguments["city"], results[call_id]) for call_id, _, arguments in heard.calls] == [
        ("Oslo", "-5"),
        ("Lima", "20"),
    ]


def test_a_schema_and_a_limit_reach_every_protocol(client, provider, wire):  # noqa: F811
    schema = {
        "type": "object",
        "properties": {"n": {"type": "integer"}},
        "required": ["n"],
        "additionalProperties": False,
    }
    provider.answer(wire.reply(Said(text='{"n": 1}', finish="length", usage=(7, 3, 0, 0)), False))
    reply = client.generate(wire.model, "Count.", system="Be brief.", format=schema, options={"num_predict": 5000})
    assert (reply.response, reply.done_reason) == ('{"n": 1}', "length")
    heard = wire.hear(provider.requests[-1])
    assert (heard.system, heard.texts, heard.schema) == ("Be brief.", [("user", "Count.")], schema)
    assert heard.max_tokens == 5000


def test_a_stream_is_the_default_and_every_line_is_whole(gateway, provider):
    provider.answer(says("a\u2028b"))
    reply = gateway.http.post("/api/generate", json={"model": "lab:m", "prompt": "Hello"})
    assert reply.headers["content-type"] == "application/x-ndjson"
    assert reply.text.endswith("\n")  # Continue loses a last line that has no newline.
    lines = [json.loads(text) for text in reply.text.splitlines()]
    assert "".join(part["response"] for part in lines) == "a\u2028b"
    durations = [lines[-1][f"{name}_duration"] for name in ("total", "prompt_eval", "eval")]
    assert all(type(duration) is int and duration > 0 for duration in durations)


def test_options_are_translated_or_named(gateway, provider):
    provider.answer(says("{}"))
    options = {"temperature": 0.5, "top_p": 1, "seed": 3, "stop": ["x"], "num_predict": -1, "top_k": 5, "num_ctx": 99}
    reply = post(gateway, options=options, format="json", keep_alive="5m", novel=1)
    assert provider.sent == {
        "model": "m",
        "messages": HELLO,
        "response_format": {"type": "json_object"},
        "temperature": 0.5,
        "top_p": 1,
        "seed": 3,
        "stop": ["x"],
    }
    assert reply.headers["x-hobgate-dropped"] == "keep_alive, novel, options.top_k, options.num_ctx"


def test_nothing_is_lost_between_two_ends_that_speak_ollama(gateway, provider):
    provider.answer(whole(line(content="Hi", novel="n") | DONE | {"load_duration": 5, "novel": 1}))
    sound = base64.b64encode(b"RIFF0000WAVE").decode()
    messages = [{"role": "user", "content": "Hello", "images": [PIXEL, sound], "novel": 2}]
    fields = {
        "messages": messages,
        "options": {"temperature": 3, "num_predict": -2, "seed": -1, "num_ctx": 99, "mirostat": 1},
        "think": "high",
        "keep_alive": -1,
        "truncate": True,
        "novel": 3,
    }
    reply = post(gateway, model="ollama:m", **fields)
    assert {name: provider.sent[name] for name in fields} == fields
    assert "x-hobgate-dropped" not in reply.headers
    assert (reply.json()["message"]["novel"], reply.json()["novel"], reply.json()["load_duration"]) == ("n", 1, 5)


def test_fields_of_generate_that_no_chat_has_are_named_even_for_ollama(gateway, provider):
    provider.answer(whole(line(content="Hi") | DONE))
    reply = post(gateway, "/api/generate", model="ollama:m", messages=[], prompt="Hello", context=[1], template="")
    assert reply.headers["x-hobgate-dropped"] == "context"
    assert provider.sent["messages"] == HELLO


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([calls("a", "b"), {"content": "1"}, {"content": "2"}], {"a": "1", "b": "2"}),
        ([calls("a", "b"), {"content": "2", "tool_name": "b"}, {"content": "1"}], {"a": "1", "b": "2"}),
        ([calls("a", "b"), {"content": "1"}, {"content": "2", "tool_call_id": "lost"}], {"a": "1", "b": "2"}),
        ([calls("a"), calls("b"), {"content": "1"}, {"content": "2"}], {"a": "1", "b": "2"}),
        ([calls("a"), {"content": "1"}, calls("b"), {"content": "2"}], {"a": "1", "b": "2"}),
    ],
)
def test_results_with_no_id_find_their_calls(gateway, provider, history, expected):
    provider.answer(says("Hi"))
    assert post(gateway, messages=HELLO + [{"role": "tool"} | message for message in history]).status_code == 200
    sent = provider.sent["messages"]
    names = {call["id"]: call["function"]["name"] for message in sent for call in message.get("tool_calls", ())}
    assert {
        names[message["tool_call_id"]]: message["content"] for message in sent if message["role"] == "tool"
    } == expected


def test_a_call_that_was_cut_off_is_never_given_as_whole(client, provider):
    provider.answer(openai_stream(call_chunk(0, "c", "weather", '{"ci'), finish="length"))
    reply = chat(client, model="lab:m", messages=HELLO, tools=[WEATHER], stream=True)
    assert (reply.message.tool_calls, reply.done_reason) == ([], "length")
    provider.answer(whole(completion(None, "tool_calls", tool_calls=[tool_call("c", "weather", "[1")])))
    with pytest.raises(ollama.ResponseError, match="not a JSON object"):
        client.chat("lab:m", HELLO, tools=[WEATHER])


def test_errors_make_the_sdk_raise(client, provider):
    with pytest.raises(ollama.ResponseError, match=r"not found.*ollama:llama3:8b") as raised:
        client.chat("llama3:8b", HELLO)
    assert raised.value.status_code == 404
    provider.answer(whole({"error": {"message": "Slow down"}}, 429))
    with pytest.raises(ollama.ResponseError, match="Slow down") as raised:
        list(client.chat("lab:m", HELLO, stream=True))
    assert raised.value.status_code == 429
    provider.answer(sse(chunk(content="Hi"), RESET))
    lines = client.chat("lab:m", HELLO, stream=True)
    assert next(lines).message.content == "Hi"
    with pytest.raises(ollama.ResponseError):
        next(lines)


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"model": ""}, "model"),
        ({"messages": [{"role": "robot"}]}, "messages[0].role"),
        ({"messages": [{"role": "user", "content": []}]}, "messages[0].content"),
        ({"messages": [{"role": "user", "images": ["photo.png"]}]}, "messages[0].images[0]"),
        ({"tools": [{"function": {}}]}, "tools[0].function.name"),
        ({"options": {"temperature": "hot"}}, "options.temperature"),
        ({"format": "xml"}, "format"),
        ({"think": "hard"}, "think"),
        ({"keep_alive": "5 minutes"}, "keep_alive"),
    ],
)
def test_a_bad_field_is_named(gateway, fields, name):
    reply = post(gateway, **fields)
    assert reply.status_code == 400
    assert f"`{name}`" in reply.json()["error"]


def test_an_empty_request_loads_or_unloads(client, provider):
    provider.listing = lambda asked: whole({"data": [{"id": "m"}]} if asked.path == "/v1/models" else {"models": []})
    assert client.generate("lab:m").done_reason == "load"
    assert client.chat("lab:m", keep_alive=0).done_reason == "unload"
    assert not provider.requests
    provider.answer(whole(line() | {"done": True, "done_reason": "unload"}))
    assert client.generate("ollama:m", keep_alive="0s").done_reason == "unload"
    assert (provider.sent["messages"], provider.sent["keep_alive"]) == ([], "0s")


def test_a_stream_from_ollama_keeps_its_durations(client, provider):
    provider.answer(ndjson(line(content="Hi"), line() | DONE | {"eval_duration": 12345}))
    assert chat(client, model="ollama:m", messages=HELLO, stream=True).eval_duration == 12345


def test_a_model_gets_its_reasoning_back_although_the_sdk_drops_the_ids_of_calls(client, provider):
    def ask(question, *history):
        messages = [{"role": "user", "content": question}, *history]
        return client.chat("deepseek:deepseek-v4-pro", messages, tools=[WEATHER]).message

    for question in ("First", "Second"):
        made_calls = [tool_call("own_id", "weather", '{"days": 1, "city": "Oslo"}')]
        provider.answer(whole(completion(None, reasoning_content=f"About {question}", tool_calls=made_calls)))
        ask(question)
    provider.answer(says("Cold."))
    call = {"function": {"name": "weather", "arguments": {"city": "Oslo", "days": 1}}}
    for question, reasoning in (("First", "About First"), ("Second", "About Second"), ("Third", "")):
        ask(question, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "-5"})
        _, assistant, result = provider.sent["messages"]
        assert assistant["reasoning_content"] == reasoning
        assert (result["tool_call_id"] == "own_id") == bool(reasoning)


@pytest.mark.parametrize("think", [False, True])
@pytest.mark.parametrize(
    "model", ["openai:gpt-4.1", "openai:gpt-5", "mistral:mistral-large-latest", "groq:llama-3.3-70b"]
)
def test_think_is_fitted_to_a_model_that_cannot_switch_its_reasoning(client, provider, model, think):
    """Home Assistant and other apps send `think` to every model, and the fake refuses what these vendors refuse."""
    provider.answer(says("Hi"))
    assert client.chat(model, HELLO, think=think).message.content == "Hi"


def test_a_raw_prompt_is_a_completion(gateway, client, provider):
    provider.answer(continues("Paris"))
    reply = client.generate("lab:m", "The capital is", raw=True, system="", options={"stop": ["."]})
    assert (reply.response, reply.eval_count, provider.requests[-1].path) == ("Paris", 3, "/v1/completions")
    assert provider.sent == {"model": "m", "prompt": "The capital is", "stop": ["."]}
    fields = {"prompt": "The capital is", "raw": True, "format": "json", "images": [PIXEL], "keep_alive": "1m"}
    assert post(gateway, "/api/generate", messages=None, model="ollama:m", **fields).json()["response"] == "Paris"
    assert {name: provider.sent[name] for name in fields} == fields
    assert "`format`" in post(gateway, "/api/generate", messages=None, **fields).json()["error"]
    with pytest.raises(ollama.ResponseError, match="claude:m"):
        client.generate("claude:m", "The capital is", raw=True)
