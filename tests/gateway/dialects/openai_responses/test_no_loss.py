"""Between a Responses client and a Responses provider, nothing is lost. RESPONSES_SEEDS=500 makes a longer run."""

import json
import os

import pytest

from tests.contract.wires.responses import call_item, reasoning_item, response, text_item
from tests.support.dialects import named_events
from tests.support.needs import shared
from tests.support.openai_wire import error_of
from tests.support.provider import sse, whole
from tests.support.recorded import Exchange
from tests.support.responses_generator import Generator

SEEDS = range(int(os.environ.get("RESPONSES_SEEDS", 12)))
TOOLS = [{"type": "function", "name": "f", "parameters": {"type": "object"}}]
USER = {"role": "user", "content": "Go"}


@pytest.fixture
def lenient(provider):
    """The provider of a later year, which takes the items that today's rules refuse."""
    provider.strict = False
    return provider


def post(server, body, **fields):
    return server.http.post("/v1/responses", json={"model": "resp:m"} | body | fields)


def final_response(reply):
    assert reply.is_success, reply.text
    assert "x-hobgate-dropped" not in reply.headers
    return named_events(reply)[-1]["response"] if "event-stream" in reply.headers["content-type"] else reply.json()


def assert_has_all_of(received, sent):
    assert {name: received.get(name) for name in sent} == sent


def without(event, *names):
    return {name: value for name, value in event.items() if name not in names}


@pytest.mark.parametrize("stream", [False, True])
def test_each_end_gets_what_the_other_sent(gateway, lenient, stream):
    for seed in SEEDS:
        generator = Generator(seed)
        body = generator.request() | ({"stream": True} if stream else {})
        for _ in range(3):
            answer = generator.response()
            events = generator.events(answer)
            lenient.answer(sse(*events) if stream else whole(answer))
            reply = post(gateway, body)
            assert_has_all_of(final_response(reply), answer)
            assert lenient.sent == body | {"model": "m"}, seed
            if stream:
                received = named_events(reply)
                assert [event.pop("sequence_number") for event in received] == list(range(len(events)))
                assert received[2:-1] == events[2:-1], seed
                assert_has_all_of(received[0]["response"], events[0]["response"])
            body["input"] += answer["output"] + generator.follow_up(answer["output"])


def test_a_stored_response_goes_on_with_the_providers_own_items(gateway, lenient):
    for seed in SEEDS:
        generator = Generator(seed)
        body = generator.request() | {"store": True}
        answer = generator.response()
        lenient.answer(whole(answer))
        first = final_response(post(gateway, body))
        assert gateway.http.get(f"/v1/responses/{first['id']}").json() == first
        more = generator.follow_up(answer["output"])
        expected = body["input"] + answer["output"] + more
        post(gateway, body, input=more, previous_response_id=first["id"])
        assert lenient.sent["input"] == expected, seed
        references = [{"type": "item_reference", "id": item["id"]} for item in answer["output"]]
        post(gateway, body, input=body["input"] + references + more)
        assert lenient.sent["input"] == expected, seed


def assert_served_again(server, exchanges, source):
    for body, answer in exchanges:
        for stream in (False, True):
            reply = post(server, body, stream=stream)
            assert reply.headers["x-hobgate-cache"] == source
            assert_has_all_of(final_response(reply), answer)
            if stream:
                done = [event for event in named_events(reply) if event["type"] == "response.output_item.done"]
                assert [event["item"] for event in sorted(done, key=lambda e: e["output_index"])] == answer["output"]


def serve_once(server, provider):
    exchanges = []
    for seed in SEEDS:
        generator = Generator(seed)
        body, answer, stream = generator.request(), generator.response(), seed % 2 == 0
        provider.answer(sse(*generator.events(answer)) if stream else whole(answer))
        final_response(post(server, body, stream=stream))
        exchanges.append((body, answer))
    return exchanges


def test_the_cache_keeps_everything(start_every_row, lenient):
    server = start_every_row(PROMPTS_CACHE_ENABLED="1")
    assert_served_again(server, serve_once(server, lenient), "hit")


def test_a_recording_keeps_everything(start_gateway, lenient, tmp_path):
    config = f'[providers.resp]\nprotocol = "responses"\nbase_url = "{lenient.url}/v1"\n'
    recorder = start_gateway("--record", str(tmp_path / "recordings"), config=config)
    exchanges = serve_once(recorder, lenient)
    recorder.stop()
    assert_served_again(start_gateway("--replay", str(tmp_path / "recordings")), exchanges, "replay")


def test_real_exchanges_pass_unchanged(gateway, lenient):
    entries = json.loads(shared("recorded/xai/index.json").read_bytes())
    exchanges = [Exchange("xai", entry) for entry in entries if entry["status"] == 200]
    assert exchanges
    for exchange in exchanges:
        lenient.answer(exchange.reply())
        reply = post(gateway, exchange.request, model=f"resp:{exchange.request['model']}")
        assert reply.is_success, reply.text
        documents = exchange.documents
        answer = documents[-1]["response"] if exchange.streamed else documents[0]
        received = named_events(reply)[-1]["response"] if exchange.streamed else reply.json()
        answer["usage"]["input_tokens_details"].setdefault("cache_write_tokens", 0)
        assert_has_all_of(received, without(answer, "id", "store", "tools", "tool_choice", "metadata"))
        assert lenient.sent == exchange.request | {"store": False}, exchange.entry["request"]
        if exchange.streamed:
            received_events = [without(event, "sequence_number") for event in named_events(reply)]
            for sent, got in zip(documents[2:-1], received_events[2:-1], strict=True):
                assert_has_all_of(got, without(sent, "sequence_number"))


def test_reasoning_that_the_client_drops_is_restored_and_the_call_keeps_its_id(gateway, provider):
    thought = reasoning_item("Hm", encrypted_content="sealed")
    provider.answer(response([thought, call_item("call_kept", "f", "{}")], False), response([text_item("Hi")], False))
    call = post(gateway, {"model": "openai:gpt-5.6", "input": [USER], "tools": TOOLS}).json()["output"][1]
    result = {"type": "function_call_output", "call_id": "call_kept", "output": "1"}
    assert post(gateway, {"model": "openai:gpt-5.6", "input": [USER, call, result], "tools": TOOLS}).is_success
    assert provider.sent["input"] == [USER, thought, call_item("call_kept", "f", "{}"), result]


def test_another_vendors_reasoning_is_left_out_when_it_is_refused(gateway, provider):
    refusal = {"message": "The encrypted content could not be verified.", "code": "invalid_encrypted_content"}
    provider.answer(whole({"error": refusal}, 400), response([text_item("Hi")], False))
    earlier = {"type": "message", "role": "assistant", "content": "Before"}
    items = [USER, reasoning_item(encrypted_content="foreign"), earlier | {"id": "msg_1"}, USER]
    reply = post(gateway, {"input": items})
    assert (reply.headers["x-hobgate-dropped"], provider.sent["input"]) == ("messages.reasoning", [USER, earlier, USER])


def test_a_failure_after_an_empty_opening_is_still_a_status(gateway, provider):
    opening = {"type": "response.output_item.added", "output_index": 0, "item": reasoning_item()}
    provider.answer(sse(opening, {"type": "error", "code": "rate_limit_exceeded", "message": "Slow down"}))
    assert error_of(post(gateway, {"input": "Go", "stream": True})) == (429, "rate_limited")


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_that_is_checked_and_asked_for_again_comes_once(gateway, provider, stream):
    wrong, right = call_item("call_a", "missing", "{}"), call_item("call_b", "f", "{}")
    provider.answer(response([text_item("One"), wrong], stream), response([text_item("Two"), right], stream))
    body = {"model": "resp:m", "input": "Go", "tools": TOOLS, "stream": stream}
    *texts, call = final_response(gateway.http.post("/v1/responses", json=body, headers={"x-hobgate-repair": "1"}))[
        "output"
    ]
    assert [item["content"][0]["text"] for item in texts] == (["One", "Two"] if stream else ["Two"])
    assert_has_all_of(call, right)


def test_a_malformed_event_is_the_providers_fault(gateway, provider):
    provider.answer(sse({"type": "response.output_text.delta", "delta": "Hi", "content_index": "first"}))
    assert error_of(post(gateway, {"input": "Go", "stream": True})) == (502, "parse_error")


def test_a_hosted_tools_credentials_are_sent_but_not_stored(gateway, provider):
    tool = {"type": "mcp", "server_label": "s", "server_url": "https://example.com", "authorization": "private"}
    provider.answer(response([text_item("Hi")], False))
    reply = post(gateway, {"input": "Go", "tools": [tool]})
    assert provider.sent["tools"] == [tool]
    assert "private" not in gateway.http.get(f"/v1/responses/{reply.json()['id']}").text
