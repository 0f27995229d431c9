"""What Claude Code sends works with every provider."""

import json
from base64 import b64encode

import pytest

from tests.contract.wires import chat_completions, converse, generate_content, messages, ollama_native, responses
from tests.support.documents import pdf, png
from tests.support.needs import shared
from tests.support.recorded import Said

OTHER_WIRES = [wire.WIRE for wire in (chat_completions, converse, generate_content, ollama_native, responses)]
CLAUDES = ["claude-3-5-haiku-latest", "claude-haiku-4-5", "claude-sonnet-4-6", "claude-opus-4-8", "claude-opus-5-5"]
DONE = Said(text="Done", finish="stop", usage=(9, 2, 0, 0))
HELLO = {"role": "user", "content": "Hello"}


def tool(name, **fields):
    return {"name": name, "description": f"About {name}", "input_schema": {"type": "object"}, **fields}


def called(name, *results):
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"toolu_{name}", "content": results}]},
    ]


def change(kind, **tool):
    return {"role": "system", "content": [{"type": f"tool_{kind}", "tool": tool}]}


def file(kind, media_type, data):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": b64encode(data).decode()}}


TOOLS = [tool("Later", defer_loading=True), tool("ToolSearch"), tool("Never", defer_loading=True)]
LOADED = [HELLO, *called("ToolSearch", {"type": "tool_reference", "tool_name": "Later"})]


@pytest.fixture
def ask(gateway, provider):
    """Sends a request to a wire's model, and returns what was dropped."""

    def ask(wire, headers=None, **fields):
        provider.answer(wire.reply(DONE, fields.get("stream", False)))
        body = {"model": wire.model, "max_tokens": 100, **fields}
        response = gateway.http.post("/v1/messages?beta=true", json=body, headers=headers)
        assert response.is_success and "event: error" not in response.text, response.text
        return response.headers.get("x-hobgate-dropped", "")

    return ask


@pytest.mark.parametrize(
    ("wire", "model"),
    [*((wire, wire.model) for wire in OTHER_WIRES), *((messages.WIRE, model) for model in CLAUDES)],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_real_request_goes_on_through_a_search_for_tools_and_a_reading_of_files(provider, ask, wire, model):
    recorded = json.loads(shared("client-requests/claude.json").read_bytes())
    headers = {name: recorded["headers"][name] for name in ("anthropic-beta", "anthropic-version")}
    body = recorded["body"] | {"model": model, "max_tokens": 8000}
    body["tools"].append(tool("Later", defer_loading=True))
    body["messages"][1]["content"][0]["text"] = "A reminder"
    picture = file("image", "image/png", png())
    body["messages"] += [*LOADED[1:], *called("Read", picture, file("document", "application/pdf", pdf("High tide")))]
    dropped = ask(wire, headers, **body)
    sent = provider.requests[-1].body.decode()
    assert "A reminder" in sent and "About Later" in sent and picture["source"]["data"] in sent
    assert "JVBER" in sent or "High tide" in sent
    assert ("DeferredToolPlaceholder" in sent) == (wire is messages.WIRE)
    assert "defer_loading" not in dropped


@pytest.mark.parametrize("wire", OTHER_WIRES, ids=lambda wire: wire.model)
def test_a_deferred_tool_is_offered_once_it_has_been_referenced(provider, ask, wire):
    assert ask(wire, tools=TOOLS, messages=[HELLO]) == ""
    assert wire.hear(provider.requests[-1]).callable == ["ToolSearch"]
    assert ask(wire, tools=TOOLS, messages=LOADED) == ""
    heard = wire.hear(provider.requests[-1])
    assert heard.callable == ["ToolSearch", "Later"]
    assert "Later is loaded" in heard.results[0][1]


@pytest.mark.parametrize(
    ("fields", "offered"),
    [
        ({"messages": [HELLO, change("addition", type="tool_reference", name="Never")]}, ["ToolSearch", "Never"]),
        ({"messages": [*LOADED, change("removal", type="tool_reference", name="Later")]}, ["ToolSearch"]),
        (
            {"messages": [HELLO, change("addition", type="tool_definition", definition=tool("New"))]},
            ["ToolSearch", "New"],
        ),
        ({"messages": [HELLO, *called("Later", {"type": "text", "text": "1"})]}, ["ToolSearch", "Later"]),
        ({"tool_choice": {"type": "tool", "name": "Never"}}, ["ToolSearch", "Never"]),
        (
            {"tools": [*TOOLS, {"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}]},
            ["Later", "ToolSearch", "Never"],
        ),
    ],
    ids=["added", "withdrawn", "defined", "called before", "forced", "no one can search"],
)
def test_the_other_ways_to_load_a_tool(provider, ask, fields, offered):
    ask(chat_completions.WIRE, **{"tools": TOOLS, "messages": [HELLO]} | fields)
    assert [tool["function"]["name"] for tool in provider.sent["tools"]] == offered


def test_tools_in_a_prompt_are_deferred_too(provider, ask):
    ask(chat_completions.WIRE, {"x-hobgate-tools": "prompted"}, tools=TOOLS, messages=LOADED)
    system = provider.sent["messages"][0]["content"]
    assert ("About Later" in system, "About Never" in system) == (True, False)


def test_a_claude_without_system_turns_gets_a_change_of_tools_as_its_result(provider, ask):
    added = change("addition", type="tool_reference", name="Never") | {"clear_at": "never"}
    assert ask(messages.WIRE, tools=TOOLS, messages=[HELLO, added]) == "messages.clear_at"
    assert provider.sent["tools"] == [tool("ToolSearch"), tool("Never")]
    assert provider.sent["messages"] == [HELLO]


ADAPTIVE = {"type": "adaptive", "display": "summarized"}
BUDGET = {"type": "enabled", "budget_tokens": 2048}


@pytest.mark.parametrize(
    ("model", "sent", "received", "dropped"),
    [
        ("claude-haiku-4-5", (ADAPTIVE, "low"), (BUDGET, None), ""),
        ("claude-haiku-4-5", (None, "low"), (None, None), "output_config.effort"),
        ("claude-opus-4-5", (BUDGET, "low"), (BUDGET, "low"), ""),
        ("claude-sonnet-4-6", (ADAPTIVE, "xhigh"), (ADAPTIVE, "max"), ""),
        ("claude-opus-4-7", (BUDGET, None), (ADAPTIVE, "low"), ""),
        ("claude-opus-5-5", ({"type": "disabled"}, None), (ADAPTIVE, "low"), ""),
        ("another-vendors-model", (ADAPTIVE, "high"), (ADAPTIVE, "high"), ""),
    ],
)
def test_thinking_is_fitted_to_the_generation_of_claude(provider, ask, model, sent, received, dropped):
    fields = {"thinking": sent[0], "output_config": {"effort": sent[1]}, "max_tokens": 8000}
    assert ask(messages.WIRE, model=f"claude:{model}", messages=[HELLO], **fields) == dropped
    assert (provider.sent.get("thinking"), provider.sent.get("output_config", {}).get("effort")) == received


def test_a_count_leaves_out_the_tools_that_are_not_loaded(gateway):
    def count(history):
        tools = [tool("ToolSearch"), tool("Later", defer_loading=True, description="word " * 1000)]
        body = {"model": "lab:m", "messages": history, "tools": tools}
        return gateway.http.post("/v1/messages/count_tokens?beta=true", json=body).json()["input_tokens"]

    assert count([HELLO]) < 100 < 1000 < count(LOADED)
