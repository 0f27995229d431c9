"""The tools and items that Codex sends, with a provider of every protocol."""

import json

import pytest

from tests.contract.wires import chat_completions, converse, generate_content, messages, ollama_native, responses
from tests.support.dialects import PIXEL, named_events
from tests.support.needs import shared
from tests.support.openai_wire import says
from tests.support.recorded import Said
from tests.support.spec import assert_fits_spec

FLAT_TARGETS = {
    wire.model: wire
    for wire in (chat_completions.WIRE, converse.WIRE, generate_content.WIRE, messages.WIRE, ollama_native.WIRE)
} | {"grok:grok-4": responses.WIRE}
EVERY_TARGET = FLAT_TARGETS | {"openai:gpt-5.6": responses.WIRE}
OBJECT = {"type": "object", "properties": {"q": {"type": "string"}}}
GRAMMAR = {"type": "grammar", "syntax": "lark", "definition": "start: /.+/"}
SEARCH = {"type": "tool_search", "execution": "client", "description": "Find tools", "parameters": OBJECT}
WEB = {"type": "web_search", "external_web_access": False}
USER = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Go"}]}
USAGE = (7, 3, 0, 0)


def function(name, **fields):
    return {"type": "function", "name": name, "description": "d", "strict": False, "parameters": OBJECT} | fields


def namespace(name, *tools):
    return {"type": "namespace", "name": name, "description": f"All of {name}", "tools": list(tools)}


def ask(gateway, model, items, tools, /, **fields):
    body = {"model": model, "input": items, "tools": tools, "stream": True, "store": False} | fields
    reply = gateway.http.post("/v1/responses", json=body)
    assert reply.is_success, reply.text
    events = named_events(reply)
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    assert done == events[-1]["response"]["output"]
    return done, reply.headers.get("x-hobgate-dropped", "").split(", ")


@pytest.mark.parametrize("model", FLAT_TARGETS)
def test_each_kind_of_tool_is_called_in_its_own_form(gateway, provider, model):
    wire = FLAT_TARGETS[model]
    patch = {"type": "custom", "name": "patch", "format": GRAMMAR}
    declared = {"type": "additional_tools", "role": "developer", "tools": [namespace("functions", patch)]}
    tools = [function("open"), namespace("mcp__files__", function("open")), SEARCH, WEB]
    calls = [("mcp__files__open", {"q": "a"}), ("patch", {"input": "+x"}), ("tool_search", {"q": "mail"})]
    provider.answer(wire.reply(Said(calls=calls, finish="tool_calls", usage=USAGE), True))
    (opened, patched, searched), dropped = ask(gateway, model, [declared, USER], tools)
    assert wire.hear(provider.requests[-1]).callable == ["open", "mcp__files__open", "tool_search", "patch"]
    assert {"tools.web_search", "tools.format"} <= set(dropped)
    assert "All of mcp__files__" in json.dumps(provider.sent) and GRAMMAR["definition"] in json.dumps(provider.sent)
    assert (opened["type"], opened["namespace"], opened["name"]) == ("function_call", "mcp__files__", "open")
    assert (patched["type"], patched["namespace"], patched["input"]) == ("custom_tool_call", "functions", "+x")
    assert (searched["type"], searched["execution"]) == ("tool_search_call", "client")
    assert searched["arguments"] == {"q": "mail"}
    for item in (opened, patched, searched):
        assert_fits_spec(item, "OutputItem")

    image = {"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}"}
    found = namespace("mail", function("send", defer_loading=True))
    results = [
        {"type": "function_call_output", "call_id": opened["call_id"], "output": [image]},
        {"type": "custom_tool_call_output", "call_id": patched["call_id"], "output": "Patched"},
        {"type": "tool_search_output", "call_id": searched["call_id"], "execution": "client", "tools": [found]},
        {"role": "developer", "content": "Be careful"},
    ]
    provider.answer(wire.reply(Said(calls=[("mail__send", {"q": "b"})], finish="tool_calls", usage=USAGE), True))
    (sent,), _ = ask(gateway, model, [declared, USER, opened, patched, searched, *results], tools)
    assert (sent["namespace"], sent["name"], json.loads(sent["arguments"])) == ("mail", "send", {"q": "b"})
    body = json.dumps(provider.sent)
    assert all(text in body for text in (PIXEL, "Patched", "these tools: mail__send", "Be careful", "+x"))


@pytest.mark.parametrize("model", EVERY_TARGET)
@pytest.mark.parametrize("name", ["codex", "codex-gpt55", "codex-gpt6"])
def test_the_real_first_requests_are_served(gateway, provider, model, name):
    body = json.loads(shared(f"client-requests/{name}.json").read_bytes())["body"]
    for item in body["input"]:
        del item["id"]  # The file has a placeholder there.
    provider.answer(EVERY_TARGET[model].reply(Said(text="Hi", finish="stop", usage=USAGE), True))
    (message,), _ = ask(gateway, model, body["input"], body.get("tools"), **body | {"model": model})
    assert message["content"][0]["text"] == "Hi"


def test_names_that_would_collide_stay_apart(gateway, provider):
    wire = chat_completions.WIRE
    tools = [function("a__b"), namespace("a", function("b")), namespace("n" * 60, function("long" * 10))]
    provider.answer(wire.reply(Said(text="Hi", finish="stop", usage=USAGE), True))
    ask(gateway, "openai:gpt-4.1", [USER], tools)
    names = [tool["function"]["name"] for tool in provider.sent["tools"]]
    provider.answer(wire.reply(Said(calls=[(name, {}) for name in names], finish="tool_calls", usage=USAGE), True))
    calls, _ = ask(gateway, "openai:gpt-4.1", [USER], tools)
    found = [(call.get("namespace"), call["name"]) for call in calls]
    assert found == [(None, "a__b"), ("a", "b"), ("n" * 60, "long" * 10)]


def test_items_that_only_responses_has_are_left_out_and_named(gateway, provider):
    old = [
        {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "q"}},
        {"type": "never_heard_of", "secret": 1},
        {"role": "assistant", "content": "Found", "phase": "final_answer"},
    ]
    note = {"type": "agent_message", "author": "lead", "content": [{"type": "input_text", "text": "Hurry"}]}
    provider.answer(says("Hi"))
    reply = gateway.http.post("/v1/responses", json={"model": "lab:m", "input": [USER, *old, note]})
    texts = [message["content"] for message in provider.sent["messages"]]
    assert texts == ["Go", "Found", "A message from the agent lead:\nHurry"]
    dropped = set(reply.headers["x-hobgate-dropped"].split(", "))
    assert dropped == {"messages.web_search_call", "messages.never_heard_of", "messages.phase"}


def test_a_file_is_a_document_in_a_message_and_in_a_result(gateway, provider):
    file = {"type": "input_file", "filename": "tides.pdf", "file_data": "data:application/pdf;base64,JVBERi0x"}
    items = [
        {"role": "user", "content": [file]},
        {"type": "function_call", "call_id": "a", "name": "open", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": [file]},
    ]
    provider.answer(messages.WIRE.reply(Said(text="Hi", finish="stop", usage=USAGE), True))
    ask(gateway, messages.WIRE.model, items, [function("open")])
    first, _, last = provider.sent["messages"]
    for block in (first["content"][0], last["content"][0]["content"][0]):
        assert (block["type"], block["source"]["data"]) == ("document", "JVBERi0x")


@pytest.mark.parametrize("model", FLAT_TARGETS)
def test_a_function_with_the_flat_name_of_a_namespaces_member_stays_apart_from_it(gateway, provider, model):
    wire = FLAT_TARGETS[model]
    provider.answer(wire.reply(Said(calls=[("b__f", {})], finish="tool_calls", usage=USAGE), True))
    (call,), _ = ask(gateway, model, [USER], [namespace("b", function("f")), function("b__f")])
    assert (call["namespace"], call["name"]) == ("b", "f")


def test_reasoning_is_not_restored_to_another_conversation_whose_call_has_the_same_number(gateway, provider):
    said = Said(reasoning="About the tides", calls=[("open", {})], finish="tool_calls", usage=USAGE)
    provider.answer(responses.WIRE.reply(said, True))
    tides, weather = ({"role": "user", "content": text} for text in ("Tides?", "Weather?"))
    (*_, call), _ = ask(gateway, "openai:gpt-5.6", [tides], [function("open")])
    assert call["call_id"] == "call_0"
    del call["id"]
    result = {"type": "function_call_output", "call_id": "call_0", "output": "Done"}
    for question, is_restored in ((tides, True), (weather, False)):
        ask(gateway, "openai:gpt-5.6", [question, call, result], [function("open")])
        assert ("About the tides" in json.dumps(provider.sent)) is is_restored
