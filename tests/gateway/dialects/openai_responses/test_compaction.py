"""Compacting a conversation and counting its tokens."""

import json

import pytest

from tests.contract.wires import chat_completions, converse, generate_content, messages, ollama_native, responses
from tests.support.dialects import named_events
from tests.support.openai_wire import completion, error_of, says
from tests.support.provider import whole
from tests.support.recorded import Said
from tests.support.spec import assert_fits_spec

WIRES = [module.WIRE for module in (chat_completions, converse, generate_content, messages, ollama_native, responses)]
TOOLS = [{"type": "function", "name": "f", "parameters": {"type": "object"}}]
HISTORY = [
    {"role": "developer", "content": "Be brief"},
    {"role": "user", "content": "When is high tide?"},
    {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "a", "output": "A long table"},
]


def say(wire, text, stream=False):
    return wire.reply(Said(text=text, finish="stop", usage=(70, 3, 0, 0)), stream)


@pytest.mark.parametrize("index", range(len(WIRES)), ids=[wire.model for wire in WIRES])
def test_one_model_compacts_and_another_goes_on(gateway, provider, index):
    wire, next_wire = WIRES[index], WIRES[index - 1]
    provider.answer(say(wire, "High tide is at 6."), say(next_wire, "Six"))
    compacted = gateway.sdk.responses.compact(model=wire.model, input=HISTORY)
    assert "A long table" in json.dumps(provider.sent)
    assert [item.type for item in compacted.output] == ["message", "message", "compaction"]
    assert (compacted.object, compacted.usage.input_tokens) == ("response.compaction", 70)
    output = compacted.to_dict(warnings=False)["output"]  # The SDK's type for a message here has only the assistant's.
    assert gateway.sdk.responses.create(model=next_wire.model, input=output).output_text == "Six"
    sent = json.dumps(provider.sent)
    assert all(text in sent for text in ("Be brief", "When is high tide?", "High tide is at 6."))
    assert "A long table" not in sent


def test_a_trigger_gets_one_compaction_item_and_shortens_the_stored_conversation(gateway, provider):
    wire = messages.WIRE
    provider.answer(say(wire, "High tide is at 6.", stream=True), says("Six"))
    body = {"model": wire.model, "input": [*HISTORY, {"type": "compaction_trigger"}], "tools": TOOLS, "stream": True}
    events = named_events(gateway.http.post("/v1/responses", json=body))
    for event in events:
        assert_fits_spec(event, "ResponseStreamEvent")
    assert wire.hear(provider.requests[0]).callable == []
    assert [event["item"]["type"] for event in events if event["type"].endswith("item.done")] == ["compaction"]
    gateway.sdk.responses.create(model="lab:m", input="So?", previous_response_id=events[-1]["response"]["id"])
    instructions, question, summary, last = (message["content"] for message in provider.sent["messages"])
    assert (instructions, question, last) == ("Be brief", "When is high tide?", "So?")
    assert summary.endswith("High tide is at 6.")


def test_only_the_latest_of_the_users_messages_are_kept(gateway, provider):
    provider.answer(says("Summary"))
    items = [{"role": "user", "content": text} for text in ("first", "long " * 20_000, "last")]
    kept, _ = gateway.sdk.responses.compact(model="lab:m", input=items).output
    assert kept.content[0].text == "last"


@pytest.mark.parametrize(("text", "finish"), [(" ", "stop"), ("Half a summ", "length")])
def test_a_summary_that_is_not_whole_is_an_error(gateway, provider, text, finish):
    provider.answer(whole(completion(text, finish)))
    reply = gateway.http.post("/v1/responses/compact", json={"model": "lab:m", "input": HISTORY})
    assert error_of(reply) == (502, "parse_error")


def test_a_providers_own_compaction_is_named_and_a_damaged_one_refused(gateway, provider):
    def post(content):
        items = [{"type": "compaction", "encrypted_content": content}, HISTORY[1]]
        return gateway.http.post("/v1/responses", json={"model": "lab:m", "input": items})

    provider.answer(says("Hi"))
    assert post("gAAAA").headers["x-hobgate-dropped"] == "messages.compaction"
    assert post("hobgate.1.a").json()["error"]["param"] == "input[0].encrypted_content"


def test_tokens_are_counted_with_the_stored_conversation_and_no_provider(gateway, provider):
    provider.answer(says("word " * 400))
    first = gateway.sdk.responses.create(model="lab:m", input="Hello")
    count = gateway.sdk.responses.input_tokens.count
    alone = count(model="lab:m", input="Hello")
    continued = count(model="lab:m", input="Hello", previous_response_id=first.id)
    assert (alone.object, len(provider.requests)) == ("response.input_tokens", 1)
    assert 0 < alone.input_tokens < 20
    assert 400 < continued.input_tokens < 600


def test_both_routes_obey_the_gate(start_every_row, provider):
    server = start_every_row(only="lab")
    for route in ("compact", "input_tokens"):
        reply = server.http.post(f"/v1/responses/{route}", json={"model": "claude:claude-sonnet-5", "input": "Hello"})
        assert reply.status_code == 403
    assert not provider.requests
