import pytest

from tests.contract.wires.responses import HEAD, WIRE, call_item, item_events, reasoning_item, response, text_item
from tests.support.openai_wire import error_of, says
from tests.support.provider import sse
from tests.support.sdk import calls_of, complete, reasoning_of
from tests.support.tool_loop import TOOLS, two_turns

HI = [text_item("Hi")]


@pytest.mark.parametrize("stream", [False, True])
def test_encrypted_reasoning_goes_back_before_its_call(gateway, provider, stream):
    thought = reasoning_item("One.", "Two.", encrypted_content="sealed")
    provider.answer(response([thought, call_item("call_1", "f", "{}")], stream), response(HI, stream))
    assert two_turns(gateway, "gpt-5.6", stream).reasoning_content == "One.\n\nTwo."
    assert WIRE.hear(provider.requests[-1]).results == [("call_1", "from f")]
    assert (provider.sent["input"][1], provider.sent["include"]) == (thought, ["reasoning.encrypted_content"])


@pytest.mark.parametrize(
    ("model", "fields", "route"),
    [
        ("gpt-4o", {"tools": TOOLS}, "chat/completions"),
        ("gpt-5.4", {"tools": TOOLS}, "chat/completions"),
        ("gpt-5.4", {"tools": TOOLS, "reasoning_effort": "low"}, "responses"),
        ("gpt-5.6", {}, "chat/completions"),
        ("gpt-5.6", {"tools": TOOLS}, "responses"),
        ("gpt-5.6", {"tools": TOOLS, "reasoning_effort": "none"}, "chat/completions"),
        ("gpt-6-astra", {"tools": TOOLS, "reasoning_effort": "none"}, "responses"),
        ("gpt-5.2-pro", {}, "responses"),
    ],
)
def test_openais_models_take_this_route_only_when_they_need_it(gateway, provider, model, fields, route):
    provider.answer(response(HI, False) if route == "responses" else says("Hi"))
    assert gateway.chat(model, **fields).is_success
    assert provider.requests[0].path == f"/v1/{route}"


def test_sampling_is_dropped_only_while_the_model_reasons(gateway, provider):
    provider.answer(says("Hi"))
    assert gateway.chat("gpt-5.6", temperature=0).headers["x-hobgate-dropped"] == "temperature"
    gateway.chat("gpt-5.6", temperature=0, reasoning_effort="none")
    assert provider.sent["temperature"] == 0


def test_grok_gets_only_what_it_takes(gateway, provider):
    provider.answer(response(HI, False))
    answer = gateway.chat("grok:grok-4-0709", tools=TOOLS, stop="x", reasoning_effort="low", temperature=0)
    assert set(answer.headers["x-hobgate-dropped"].split(", ")) == {"stop", "reasoning_effort"}
    assert (WIRE.hear(provider.requests[0]).key, provider.sent["temperature"]) == ("Bearer test-xai-key", 0)
    assert provider.sent["tools"][0]["strict"] is False


@pytest.mark.parametrize("kept", [(".added", ".delta"), (".done",), ()], ids=["pieces", "done items", "final only"])
def test_an_item_is_read_once_whichever_events_tell_it(gateway, provider, kept):
    items = [reasoning_item("Hm"), *HI, call_item("call_1", "f", '{"n": 1}')]
    events = [e for place, item in enumerate(items) for e in item_events(place, item) if e["type"].endswith(kept)]
    provider.answer(sse(*events, {"type": "response.completed", "response": HEAD | {"output": items}}))
    reply = complete(gateway, WIRE.model, stream=True)
    assert (reasoning_of(reply), reply.choices[0].message.content, calls_of(reply)) == ("Hm", "Hi", [("f", '{"n": 1}')])


def test_a_refusal_stays_one(gateway, provider):
    provider.answer(response([{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}], False))
    assert complete(gateway, WIRE.model, stream=False).choices[0].message.refusal == "No."


def test_an_error_event_before_any_output_is_a_status(gateway, provider):
    error = {"type": "error", "code": "rate_limit_exceeded", "message": "Slow down"}
    provider.answer(sse({"type": "response.created", "response": HEAD}, error))
    assert error_of(gateway.chat(WIRE.model, stream=True)) == (429, "rate_limited")
