"""What a client receives from a server that speaks the `openai` protocol, well or badly."""

import json
import re
import threading

import openai
import pytest

from tests.support.openai_wire import (
    HEAD,
    USAGE,
    call_chunk,
    chunk,
    completion,
    error_of,
    events_of,
    says,
    stream,
    tool_call,
)
from tests.support.provider import RESET, Reply, sse, whole
from tests.support.sdk import HELLO, calls_of, complete, reasoning_of

LOGPROB = {"token": "Hi", "logprob": -0.5, "bytes": [72, 105], "top_logprobs": []}


def test_unknown_fields_come_back_at_every_level(gateway, provider):
    reply = completion("Hi", annotations=[{"a": 1}], tool_calls=[tool_call("a", "f") | {"sig": "s"}])
    reply["choices"][0] |= {"stop_reason": 7}
    reply |= {"citations": ["x"], "usage": USAGE | {"cost": 0.1, "prompt_tokens_details": {"audio_tokens": 2}}}
    provider.answer(whole(reply))
    ours = gateway.chat("lab:m").json()
    choice = ours["choices"][0]
    assert (ours["citations"], ours["usage"], choice["stop_reason"]) == (["x"], reply["usage"], 7)
    assert choice["message"] == reply["choices"][0]["message"] | {"refusal": None}


def test_unknown_fields_come_back_in_a_stream(gateway, provider):
    late = {**HEAD, "choices": [], "timings": {"ms": 3}}
    provider.answer(sse(chunk(content="Hi", mood="glad") | {"tier": "a"}, chunk("stop"), late, "[DONE]"))
    *chunks, _ = events_of(gateway.chat("lab:m", stream=True))
    assert chunks[0]["tier"] == "a"
    assert {"mood": "glad"} in [item["choices"][0]["delta"] for item in chunks]
    assert chunks[-1]["timings"] == {"ms": 3}


def test_several_choices_with_logprobs_stream_apart(gateway, provider):
    first = chunk(content="Hi")
    first["choices"][0]["logprobs"] = {"content": [LOGPROB]}
    provider.answer(stream(first, chunk(index=1, content="Yo"), chunk("length", index=1)))
    one, two = complete(gateway, "lab:m", stream=True, n=2, logprobs=True, validate=True).choices
    assert (one.message.content, one.finish_reason, one.logprobs.content[0].to_dict()) == ("Hi", "stop", LOGPROB)
    assert (two.message.content, two.message.role, two.finish_reason) == ("Yo", "assistant", "length")


def test_tokens_are_passed_on_as_they_come(gateway, provider):
    go_on = threading.Event()
    provider.answer(stream(chunk(content="A"), go_on, chunk(content="B")))
    chunks = gateway.sdk.chat.completions.create(model="lab:m", messages=HELLO, stream=True, timeout=10)
    assert next(chunks).choices[0].delta.content == "A"
    go_on.set()
    assert next(chunks).choices[0].delta.content == "B"


@pytest.mark.parametrize(
    "pieces",
    [
        pytest.param([(0, "a", "f", '{"n":1}'), (0, "b", "f", '{"n":2}')], id="reported fault 1: one index"),
        pytest.param([(None, "a", "f", '{"n"'), (None, None, None, ":1}"), (None, "b", "f", '{"n":2}')], id="no index"),
        pytest.param([(0, "", "f", '{"n":1}'), (0, "", "f", '{"n":2}')], id="no ids"),
        pytest.param([(0, "a", "f", '{"n":1}'), (1, "a", "f", '{"n":2}')], id="one id"),
        pytest.param([(3, "a", "f", '{"n":'), (5, "b", "f", '{"n":2}'), (3, None, None, "1}")], id="interleaved"),
        pytest.param([(0, "a", "f", '{"n":'), (0, "a", "f", "1}"), (1, "b", "f", {"n": 2})], id="repeats, object"),
        pytest.param([(0, "a", None, '{"n":'), (0, None, "f", "1}"), (1, "b", "f", '{"n":2}')], id="late name"),
    ],
)
def test_streamed_calls_stay_apart(gateway, provider, pieces):
    provider.answer(stream(*(call_chunk(*piece) for piece in pieces)))
    reply = complete(gateway, "lab:m", stream=True, validate=True)
    ids = {call.id for call in reply.choices[0].message.tool_calls}
    assert calls_of(reply) == [("f", '{"n":1}'), ("f", '{"n":2}')]
    assert reply.choices[0].finish_reason == "tool_calls"
    assert len(ids) == 2
    assert all(re.fullmatch(r"[\w-]{1,40}", call_id) for call_id in ids)


@pytest.mark.parametrize(("finish", "arguments"), [("tool_calls", "{}"), ("length", "")])
def test_empty_arguments_become_json_unless_the_call_was_cut(gateway, provider, finish, arguments):
    """Reported fault 2."""
    provider.answer(stream(call_chunk(0, "a", "f"), finish=finish))
    reply = complete(gateway, "lab:m", stream=True)
    assert (calls_of(reply), reply.choices[0].finish_reason) == ([("f", arguments)], finish)


def test_the_usage_chunk_has_no_choice_and_comes_only_if_asked(gateway, provider):
    """Reported fault 14."""
    provider.answer(sse(chunk(content="Hi"), chunk("stop") | {"usage": USAGE}, chunk() | {"usage": USAGE}, "[DONE]"))
    *_, finish, usage, done = events_of(gateway.chat("lab:m", stream=True, stream_options={"include_usage": True}))
    assert (finish["choices"][0]["finish_reason"], finish["usage"]) == ("stop", None)
    assert (usage["choices"], usage["usage"], done) == ([], USAGE, "[DONE]")
    *chunks, _ = events_of(gateway.chat("lab:m", stream=True))
    assert all(item["choices"] and "usage" not in item for item in chunks)


def test_unicode_separators_are_not_line_ends_coming_or_going(gateway, provider):
    """Reported fault 17."""
    text = "a\u2028b\u2029c\x85d"
    provider.answer(stream(chunk(content=text)))
    first_line = gateway.chat("lab:m", stream=True).text.splitlines()[0]
    assert json.loads(first_line.removeprefix("data: "))["choices"][0]["delta"]["content"] == text


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_has_one_name(gateway, provider, field):
    provider.answer(stream(chunk(**{field: "Hm"}), chunk(content="Hi")))
    assert reasoning_of(complete(gateway, "vllm:m", stream=True)) == "Hm"


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(whole(completion("Hi")), id="a whole reply"),
        pytest.param(sse(chunk(content="Hi"), chunk("stop")), id="no DONE"),
        pytest.param(sse(chunk(content="Hi"), "[DONE]"), id="no finish reason"),
        pytest.param(stream({"id": "", "choices": []}, b": ping\n\n", chunk(content="Hi")), id="empty chunks"),
        pytest.param(stream({"choices": [{"delta": {"content": "Hi"}}]}, {"choices": [{"index": 0}]}), id="bare"),
        pytest.param(stream(chunk(content=[{"type": "text", "text": "Hi"}])), id="content in parts"),
    ],
)
def test_loose_streams_become_strict_ones(gateway, provider, reply):
    provider.answer(reply)
    choice = complete(gateway, "lab:m", stream=True, validate=True).choices[0]
    assert (choice.message.content, choice.finish_reason) == ("Hi", "stop")


@pytest.mark.parametrize(
    "ending",
    [[], [RESET], [{"error": {"message": "Overloaded"}}, "[DONE]"], ["{not json"], [chunk("error"), "[DONE]"]],
    ids=["stops", "resets", "error event", "rubbish", "finish reason"],
)
def test_a_stream_that_breaks_never_ends_cleanly(gateway, provider, ending):
    provider.answer(sse(chunk(content="Hi"), *ending))
    first, last = events_of(gateway.chat("lab:m", stream=True))
    assert (first["choices"][0]["delta"]["content"], last["error"]["retryable"]) == ("Hi", True)
    with pytest.raises(openai.APIError):
        complete(gateway, "lab:m", stream=True)


def test_an_error_before_the_first_token_is_a_status(gateway, provider):
    """Reported fault 18."""
    overflow = {"error": {"code": 400, "message": "the request exceeds the available context size"}}
    provider.answer(sse(chunk(role="assistant", content="") | {"tier": "a"}, overflow))
    response = gateway.chat("lab:m", stream=True)
    assert error_of(response) == (400, "invalid_input")
    assert response.json()["error"]["type"] == "context_length_exceeded"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("body", [b"<html>Hello</html>", b"[]", b"{}", b'{"choices": [3]}', b'{"choices": [{}]}', b""])
def test_rubbish_is_a_parse_error(gateway, provider, body, streamed):
    provider.answer(Reply([body]))
    assert error_of(gateway.chat("lab:m", stream=streamed)) == (502, "parse_error")


def test_the_headers_say_who_answered(gateway, provider):
    provider.answer(says("Hi"))
    response = gateway.chat("lab:mé\r\nx: y")
    assert response.headers["x-hobgate-model"] == "lab:m%C3%A9%0D%0Ax:%20y"
    assert response.json()["model"] == HEAD["model"]


def test_impossible_tokens_have_a_number_for_a_logprob(gateway, provider):
    reply = completion()
    others = [{"token": "a", "logprob": None}, {"token": "b", "logprob": float("-inf")}]
    reply["choices"][0]["logprobs"] = {"content": [LOGPROB | {"top_logprobs": others}]}
    provider.answer(whole(reply))
    token = complete(gateway, "lab:m", stream=False, validate=True).choices[0].logprobs.content[0]
    assert [other.logprob for other in token.top_logprobs] == [-9999, -9999]


def test_a_stream_with_no_output_and_no_finish_is_broken(gateway, provider):
    provider.answer(sse(chunk(role="assistant", content=""), "[DONE]"))
    assert error_of(gateway.chat("lab:m", stream=True)) == (502, "network_error")
