"""What Claude is sent, at Anthropic and on Bedrock alike. The strict fakes refuse a request that lacks a repair."""

import json

import pytest

from tests.contract.wires.converse import converse
from tests.contract.wires.messages import message
from tests.support import files
from tests.support.openai_wire import message_of
from tests.support.sdk import HELLO
from tests.support.strict import converse as strict_converse
from tests.support.strict import messages as strict_messages
from tests.support.tool_loop import TOOLS, history

pytestmark = pytest.mark.parametrize("host", ["claude:", "bedrock:us.anthropic."])
STRING = {"type": "string"}
NODE = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/Node"}}}}
RECURSIVE_SCHEMAS = [
    {"type": "object", "properties": {"root": {"$ref": "#/$defs/Node"}}, "$defs": {"Node": NODE}},
    {"type": "object", "properties": {"next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}},
]


@pytest.fixture
def ask(gateway, provider, host):
    """Sends a chat that must be served, and returns the names that were dropped."""

    def ask(model, **fields):
        provider.answer(say_hi)
        response = gateway.chat(host + model, **fields)
        assert response.is_success, response.text
        return response.headers.get("x-hobgate-dropped", "")

    return ask


def say_hi(asked):
    if strict_converse.serves(asked):
        return converse([{"text": "Hi"}], False)
    return message([{"type": "text", "text": "Hi"}], False)


def think_and_call(asked):
    """Reply as the newest models do, with a signature that is good only after this very request."""
    if strict_converse.serves(asked):
        thinking = {"text": "Hm", "signature": strict_converse.bound_signature(asked)}
        call = {"toolUseId": "use_1", "name": "f", "input": {}}
        return converse([{"reasoningContent": {"reasoningText": thinking}}, {"toolUse": call}], False, "tool_use")
    thinking = {"type": "thinking", "thinking": "Hm", "signature": strict_messages.bound_signature(asked)}
    return message([thinking, {"type": "tool_use", "id": "use_1", "name": "f", "input": {}}], False, "tool_use")


def having(count, schema=STRING, *, are_required=True):
    properties = {f"p{number}": schema for number in range(count)}
    return {"type": "object", "properties": properties, "required": list(properties) if are_required else []}


def functions(*schemas, strict=True):
    listed = [{"name": f"f{number}", "parameters": schema, "strict": strict} for number, schema in enumerate(schemas)]
    return [{"type": "function", "function": function} for function in listed]


def sent_tools(provider):
    if "toolConfig" not in provider.sent:
        return provider.sent["tools"]
    specs = [tool["toolSpec"] for tool in provider.sent["toolConfig"]["tools"] if "toolSpec" in tool]
    return [spec | {"input_schema": spec["inputSchema"]["json"]} for spec in specs]


def sent_thinking(provider):
    return provider.sent.get("additionalModelRequestFields", provider.sent).get("thinking")


def sent_limit(provider):
    return provider.sent.get("max_tokens") or provider.sent["inferenceConfig"]["maxTokens"]


def last_turn(provider):
    turn = provider.sent["messages"][-1]
    return turn["role"], [block["text"] for block in turn["content"] if "text" in block]


def says(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    ("schemas", "expected"),
    [
        ([having(1)] * 21, [True] * 20 + [False]),
        ([having(20, are_required=False), having(5, are_required=False), having(1)], [True, False, True]),
        ([having(9, {"type": ["string", "null"]})] * 2, [True, False]),
        (RECURSIVE_SCHEMAS, [False, False]),
    ],
    ids=["tools", "optional parameters", "unions", "recursion"],
)
def test_a_tool_past_the_limits_of_strict_schemas_is_an_ordinary_one(ask, provider, schemas, expected):
    assert ask("claude-opus-5", tools=functions(*schemas)) == "tools.strict"
    assert [tool.get("strict", False) for tool in sent_tools(provider)] == expected


def test_only_anthropic_has_raised_the_limits_for_the_newest_models(ask, host):
    dropped = ask("claude-opus-5-6", tools=functions(*[having(2, are_required=False)] * 21))
    assert dropped == ("" if host == "claude:" else "tools.strict")


@pytest.mark.parametrize(
    ("schema", "words"), [(RECURSIVE_SCHEMAS[0], "recursive"), (having(25, are_required=False), "24 optional")]
)
def test_an_answers_schema_past_the_limits_is_refused(gateway, provider, host, schema, words):
    response_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    response = gateway.chat(f"{host}claude-opus-5", response_format=response_format)
    assert (response.status_code, provider.requests) == (400, [])
    assert words in message_of(response)


def test_a_messages_clients_strict_schema_is_brought_into_claudes_subset(gateway, provider, host):
    provider.answer(say_hi)
    schema = having(1, {"type": "integer", "minimum": 1})
    body = {
        "model": f"{host}claude-sonnet-4-6",
        "max_tokens": 100,
        "messages": HELLO,
        "tools": [{"name": "f", "input_schema": schema, "strict": True}],
        "output_config": {"format": {"type": "json_schema", "schema": schema}},
        "thinking": {"type": "adaptive"},
        "top_k": 5,
    }
    response = gateway.http.post("/v1/messages", json=body)
    assert (response.status_code, response.headers["x-hobgate-dropped"]) == (200, "top_k")
    expected = having(1, {"type": "integer", "description": "{minimum: 1}"}) | {"additionalProperties": False}
    assert sent_tools(provider)[0]["input_schema"] == expected


def test_a_parameter_with_an_odd_name_is_described_by_a_pattern(ask, provider):
    schema = {"type": "object", "properties": {"$top": STRING, "id": STRING}, "required": ["$top"]}
    assert ask("claude-opus-5", tools=functions(schema, strict=False)) == ""
    expected = schema | {"properties": {"id": STRING}, "patternProperties": {r"^\$top$": STRING}}
    assert sent_tools(provider)[0]["input_schema"] == expected


@pytest.mark.parametrize("model", ["claude-opus-5-6", "claude-sonnet-5-6"])
def test_a_model_that_always_thinks_is_neither_turned_off_nor_forced(ask, gateway, provider, host, model):
    forced = gateway.chat(host + model, tools=TOOLS, tool_choice="required")
    assert (forced.status_code, provider.requests) == (400, [])
    ask(model, reasoning_effort="none")
    assert sent_thinking(provider)["type"] == "adaptive"


@pytest.mark.parametrize(
    ("model", "effort", "is_sent"), [("claude-opus-5-6", None, True), ("claude-sonnet-5-5", "none", False)]
)
def test_a_loop_goes_on_after_its_earlier_messages_have_changed(ask, gateway, provider, host, model, effort, is_sent):
    provider.answer(think_and_call)
    reply = gateway.chat(host + model, tools=TOOLS, reasoning_effort=effort).json()
    _, *loop = history((reply["choices"][0]["message"]["tool_calls"][0]["id"], "f", "{}"))
    dropped = ask(model, tools=TOOLS, reasoning_effort=effort, messages=[says("user", "(Shortened.)"), *loop])
    assert ("bound:" in json.dumps(provider.sent), "messages.reasoning" not in dropped) == (is_sent, is_sent)


@pytest.mark.parametrize(
    "ending",
    [
        [says("assistant", "High tide is at ")],
        [says("assistant", [{"type": "text", "text": "High tide is at\n"}, {"type": "text", "text": " "}])],
        [says("assistant", "High tide is at "), says("assistant", "\n")],
    ],
)
def test_a_prefill_is_trimmed_and_turns_a_budget_off(ask, provider, ending):
    assert ask("claude-sonnet-4-5", messages=[*HELLO, *ending], reasoning_effort="low") == "reasoning_effort"
    assert last_turn(provider) == ("assistant", ["High tide is at"])


@pytest.mark.parametrize("ending", [[], [says("user", " ")], [says("system", "Be brief.")]])
def test_a_model_that_takes_no_prefill_is_asked_to_go_on(ask, provider, ending):
    ask("claude-sonnet-4-6", messages=[*HELLO, says("assistant", "High tide is at "), *ending])
    assert last_turn(provider)[0] == "user"


def test_the_limit_on_the_output_fits_the_model_and_its_window(ask, provider):
    assert ask("claude-sonnet-4-20250514", messages=[says("user", "word " * 150_000)]) == ""
    assert sent_limit(provider) == 4096
    assert ask("claude-opus-4-1", max_tokens=100_000) == "max_tokens"
    assert sent_limit(provider) == 32_000


def test_an_image_goes_as_the_type_that_it_is(ask, provider):
    image = {"type": "image_url", "image_url": {"url": files.data_url(files.image(0, "jpeg"), "image/png")}}
    ask("claude-opus-5", messages=[says("user", [image])])
    assert 'jpeg"' in json.dumps(provider.sent["messages"])


def test_a_pdf_from_a_chat_client_is_a_document(ask, provider):
    pdf = files.pdf("High tide")
    file = {"type": "file", "file": {"filename": "tides", "file_data": files.data_url(pdf)}}
    assert ask("claude-opus-5", messages=[says("user", [file, {"type": "text", "text": "When?"}])]) == ""
    block = provider.sent["messages"][0]["content"][0]
    assert files.base64(pdf) in block.get("document", block)["source"].values()
