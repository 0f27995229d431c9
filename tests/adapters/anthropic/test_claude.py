import pytest

from tests.contract.wires.messages import WIRE, message
from tests.support.openai_wire import error_of, message_of, tool
from tests.support.recorded import exchange
from tests.support.sdk import HELLO
from tests.support.tool_loop import TOOLS, history, two_turns

HI = [{"type": "text", "text": "Hi"}]
MAP = {"type": "object", "properties": {"tags": {"type": "object", "additionalProperties": {"type": "string"}}}}


def use(call_id, name):
    return {"type": "tool_use", "id": call_id, "name": name, "input": {}}


@pytest.fixture
def ask(gateway, provider):
    """Returns the body that the provider got, and what was dropped."""

    def ask(model="claude-sonnet-4-6", **fields):
        provider.answer(message(HI, False))
        response = gateway.chat(model, **fields)
        assert response.is_success, response.text
        WIRE.hear(provider.requests[-1])
        return provider.sent, response.headers.get("x-hobgate-dropped", "")

    return ask


@pytest.mark.parametrize("stream", [False, True])
def test_signed_thinking_goes_back_unchanged_and_in_order(gateway, provider, stream):
    """Reported fault 8."""
    blocks = [
        {"type": "thinking", "thinking": "First…", "signature": "one"},
        {"type": "redacted_thinking", "data": "hidden"},
        {"type": "text", "text": "On it."},
        use("toolu_1", "f"),
        {"type": "thinking", "thinking": "", "signature": "two"},
        use("toolu_2", "g"),
    ]
    provider.answer(message(blocks, stream, "tool_use"), message(HI, stream))
    two_turns(gateway, "claude-sonnet-4-5", stream, reasoning_effort="low")
    assert provider.sent["messages"][1]["content"] == blocks
    assert provider.sent["thinking"] == {"type": "enabled", "budget_tokens": 2048}
    assert [call[0] for call in WIRE.hear(provider.requests[-1]).results] == ["toolu_1", "toolu_2"]


def test_a_real_signature_goes_back_as_the_vendors_sdk_sent_it(gateway, provider):
    first, second = (exchange("anthropic", f"thinking-tool-turn{number}") for number in (1, 2))
    provider.answer(first.reply(), second.reply())
    two_turns(gateway, "claude-sonnet-4-0", False, reasoning_effort="low")
    assert provider.sent["messages"][1] == second.request["messages"][1]


def test_a_system_message_after_signed_thinking_leaves_the_system_text_alone(gateway, provider, ask):
    provider.answer(message([{"type": "thinking", "thinking": "Hm", "signature": "s"}, use("toolu_1", "f")], False))
    call_id = gateway.chat("claude-opus-5", tools=TOOLS).json()["choices"][0]["message"]["tool_calls"][0]["id"]
    late = {"role": "system", "content": "Be quick."}
    sent, _ = ask("claude-opus-5", tools=TOOLS, messages=[*history((call_id, "f", "{}")), late])
    assert ("system" not in sent, sent["messages"][-1]["content"][-1]["text"]) == (True, "Be quick.")


ADAPTIVE = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("model", "effort", "thinking", "level", "max_tokens"),
    [
        ("claude-3-5-haiku-latest", "high", None, None, 8192),
        ("claude-3-7-sonnet-latest", "medium", {"type": "enabled", "budget_tokens": 8192}, None, 64000),
        ("claude-opus-4-20250514", "max", {"type": "enabled", "budget_tokens": 24000}, None, 32000),
        ("claude-haiku-4-5-20251001", None, None, None, 64000),
        ("claude-sonnet-4-6", "xhigh", ADAPTIVE, "max", 128000),
        ("claude-opus-4-7", "minimal", ADAPTIVE, "low", 128000),
        ("claude-opus-4-7", "none", None, None, 128000),
        ("claude-sonnet-5", None, ADAPTIVE, None, 128000),
        ("claude-sonnet-5", "none", {"type": "disabled"}, None, 128000),
        ("claude-opus-5-5", "none", ADAPTIVE, "low", 128000),
    ],
)
def test_each_generation_is_told_to_think_in_its_own_way(ask, model, effort, thinking, level, max_tokens):
    sent, _ = ask(model, reasoning_effort=effort)
    assert (sent.get("thinking"), sent.get("output_config", {}).get("effort")) == (thinking, level)
    assert sent["max_tokens"] == max_tokens


@pytest.mark.parametrize(
    "fields",
    [{"max_tokens": 1024}, {"tools": TOOLS, "tool_choice": "required"}, {"messages": history(("other", "f", "{}"))}],
    ids=["no room", "forced call", "another vendor's loop"],
)
def test_a_budget_that_would_be_refused_is_dropped(ask, fields):
    sent, dropped = ask("claude-sonnet-4-5", reasoning_effort="high", **fields)
    assert ("thinking" in sent, dropped) == (False, "reasoning_effort")


def test_sampling_is_dropped_and_named(ask):
    sent, dropped = ask(temperature=0.5, top_p=0.9, seed=1, stop=["END", "\n"], logit_bias={"1": 1}, user="me")
    assert set(dropped.split(", ")) == {"temperature", "top_p", "seed", "stop", "logit_bias"}
    assert sent["stop_sequences"] == ["END"]


def test_breakpoints_follow_the_tools_the_system_text_and_the_last_two_user_turns(ask):
    said = [{"role": role, "content": "Text"} for role in ("system", *("user", "assistant") * 2, "user")]
    sent, _ = ask(messages=said, tools=TOOLS)
    places = [*sent["tools"], *sent["system"], *(turn["content"][0] for turn in sent["messages"])]
    assert ["cache_control" in place for place in places] == [False, True, True, False, False, True, False, True]


def test_a_strict_tool_is_closed_and_any_json_object_is_only_asked_for(ask):
    strict = tool("f", n="integer")
    strict["function"]["strict"] = True
    sent, dropped = ask(tools=[strict], parallel_tool_calls=False, response_format={"type": "json_object"})
    assert (sent["tools"][0]["strict"], sent["tools"][0]["input_schema"]["additionalProperties"]) == (True, False)
    assert sent["tool_choice"]["disable_parallel_tool_use"]
    assert ("JSON" in sent["system"][0]["text"], dropped) == (True, "response_format")
    assert ask("claude-3-7-sonnet-latest", tools=[strict])[1] == "tools.strict"


def test_an_image_by_address_is_left_to_the_vendor_to_fetch(ask):
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    sent, _ = ask(messages=[{"role": "user", "content": [image]}])
    assert sent["messages"][0]["content"][0]["source"] == {"type": "url", "url": "https://example.com/a.png"}


@pytest.mark.parametrize(
    ("model", "fields", "words"),
    [
        ("claude-opus-5-5", {"tools": TOOLS, "tool_choice": "required"}, "forces a call"),
        ("claude-sonnet-4-0", {"response_format": {"type": "json_object", "schema": {"type": "string"}}}, "schema"),
        ("claude-opus-5", {"response_format": {"type": "json_object", "schema": MAP}}, "list its properties"),
        ("claude-opus-5", {"n": 2}, "`n`"),
        ("claude-opus-5", {"logprobs": True}, "`logprobs`"),
    ],
)
def test_what_claude_cannot_honour_is_refused(gateway, provider, model, fields, words):
    response = gateway.chat(model, **fields)
    assert (error_of(response), provider.requests) == ((400, "invalid_input"), [])
    assert words in message_of(response)


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_that_the_vendor_runs_is_no_call_and_a_refusal_is_a_filter(gateway, provider, stream):
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}}
    provider.answer(message([search, *HI], stream, "refusal"))
    text = gateway.chat(WIRE.model, stream=stream).text
    assert '"content_filter"' in text and "tool_calls" not in text


def test_the_shells_own_settings_for_the_sdk_are_ignored(start_every_row, provider, second_provider):
    shell = {"ANTHROPIC_BASE_URL": second_provider.url, "ANTHROPIC_CUSTOM_HEADERS": "x-mine: secret"}
    provider.answer(message(HI, False))
    assert start_every_row(**shell).sdk.chat.completions.create(model=WIRE.model, messages=HELLO).id == "msg_1"
    assert ("x-mine" in provider.requests[0].headers, second_provider.requests) == (False, [])


def test_claude_on_azure_foundry_speaks_this_protocol(start_every_row, provider):
    gateway = start_every_row(AZURE_FOUNDRY_ENDPOINT_3=f"{provider.url}/models", AZURE_FOUNDRY_API_KEY="azure-key")
    provider.answer(message(HI, False))
    assert gateway.chat("azure-foundry:claude-opus-5").is_success
    assert (provider.requests[0].path, WIRE.hear(provider.requests[0]).key) == ("/anthropic/v1/messages", "azure-key")
