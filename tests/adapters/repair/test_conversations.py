"""The exact result of each repair. `tests/contract/test_conversations.py` shows that providers accept any mixture."""

import json

import pytest

from tests.contract.wires import chat_completions, converse, messages
from tests.support import files
from tests.support.dialects import claude_sdk
from tests.support.openai_wire import error_of, message_of, says, tool, tool_call
from tests.support.recorded import Said

GPT = "openai:gpt-4.1"
BEDROCK = converse.WIRE.model
USAGE = (7, 3, 0, 0)
HELLO = Said("Hi", finish="stop", usage=USAGE)
QUESTION = {"role": "user", "content": "When is high tide?"}


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def test_an_image_in_a_result_follows_all_the_results_as_the_users(gateway, provider):
    provider.answer(says("Hi"))
    gif = files.image(0, "gif")
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": files.base64(gif)}}
    calls = [{"type": "tool_use", "id": call_id, "name": "look", "input": {}} for call_id in "ab"]
    results = [
        {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "The chart"}, image]},
        {"type": "tool_result", "tool_use_id": "b", "content": "No such file", "is_error": True},
    ]
    history = [QUESTION, {"role": "assistant", "content": calls}, {"role": "user", "content": results}]
    claude_sdk(gateway).messages.create(model=GPT, max_tokens=50, messages=history)
    moved = [
        {"type": "text", "text": "These files belong to the result of the tool call a:"},
        {"type": "image_url", "image_url": {"url": files.data_url(gif, "image/gif")}},
    ]
    assert provider.sent["messages"][2:] == [
        result("a", "The chart"),
        result("b", "The tool failed with an error:\nNo such file"),
        {"role": "user", "content": moved},
    ]


def test_each_call_gets_one_result_directly_after_it(gateway, provider):
    provider.answer(says("Hi"))
    calls = calling(tool_call("a", "f"), tool_call("b", "f"), tool_call("c", "f"))
    interruption = {"role": "user", "content": "Stop."}
    gateway.chat(GPT, messages=[result("z", "Old"), calls, result("c", "C"), interruption, result("a", "A")])
    assert [(message.get("tool_call_id"), message["content"]) for message in provider.sent["messages"][2:]] == [
        ("a", "A"),
        ("b", "(This call has no result. It may not have been run.)"),
        ("c", "C"),
        (None, "Stop."),
    ]
    assert [part["text"] for part in provider.sent["messages"][0]["content"]] == [
        "The result of the tool call z:",
        "Old",
    ]


@pytest.mark.parametrize("stream", [False, True])
def test_long_names_are_shortened_apart_and_restored(gateway, provider, stream):
    names = [start + "x" * 88 for start in "ab"]

    def call_second_tool(asked):
        name = asked.json["toolConfig"]["tools"][1]["toolSpec"]["name"]
        return converse.WIRE.reply(Said(calls=[(name, {})], finish="tool_calls", usage=USAGE), stream)

    provider.answer(call_second_tool)
    tools = [{"type": "function", "name": name, "parameters": {"type": "object"}} for name in names]
    body = {"model": BEDROCK, "input": "Go", "tools": tools, "tool_choice": {"type": "function", "name": names[1]}}
    if stream:
        reply = list(gateway.sdk.responses.create(**body, stream=True))[-1].response
    else:
        reply = gateway.sdk.responses.create(**body)
    assert [item.name for item in reply.output] == [names[1]]
    config = provider.sent["toolConfig"]
    first, second = (offered["toolSpec"]["name"] for offered in config["tools"][:2])
    assert first != second == config["toolChoice"]["tool"]["name"]
    assert len(first) <= 64


@pytest.mark.parametrize("arguments", ['{"port": "Vi', "[1]", "null", "port=Vigo"])
def test_an_earlier_calls_broken_arguments_go_as_text(gateway, provider, arguments):
    provider.answer(converse.WIRE.reply(HELLO, stream=False))
    history = [QUESTION, calling(tool_call("a", "tide", arguments)), result("a", "That is not JSON.")]
    assert gateway.chat(BEDROCK, messages=history, tools=[tool("tide")]).status_code == 200
    assert provider.sent["messages"][1]["content"][0]["toolUse"]["input"] == {"invalid_json": arguments}


@pytest.mark.parametrize(("required", "is_strict"), [(["port"], False), (["port", "day"], True)])
def test_a_schema_is_strict_only_if_openai_can_hold_to_it(gateway, provider, required, is_strict):
    provider.answer(says('{"port": "Vigo", "day": "Monday"}'))
    properties = {"port": {"type": "string"}, "day": {"type": "string"}}
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    config = {"format": {"type": "json_schema", "schema": schema}}
    body = {"model": GPT, "max_tokens": 50, "messages": [QUESTION], "output_config": config}
    response = gateway.http.post("/v1/messages", json=body)
    sent = provider.sent["response_format"]["json_schema"]
    assert (sent["schema"], sent.get("strict", False)) == (schema, is_strict)
    assert response.headers.get("x-hobgate-dropped") == (None if is_strict else "response_format.strict")


def test_a_choice_of_objects_becomes_one_object_that_accepts_each(gateway, provider):
    provider.answer(messages.WIRE.reply(HELLO, stream=False))
    by_port = {"properties": {"kind": {"const": "port"}, "port": {"type": "string"}}, "required": ["kind", "port"]}
    by_code = {"properties": {"kind": {"const": "code"}, "code": {"type": "integer"}}, "required": ["kind", "code"]}
    function = {"name": "tide", "parameters": {"oneOf": [by_port, by_code]}}
    response = gateway.chat(messages.WIRE.model, tools=[{"type": "function", "function": function}])
    assert response.headers["x-hobgate-dropped"] == "tools.parameters"
    kinds = {"anyOf": [{"const": "port"}, {"const": "code"}]}
    assert provider.sent["tools"][0]["input_schema"] == {
        "type": "object",
        "properties": {"kind": kinds, "port": {"type": "string"}, "code": {"type": "integer"}},
        "required": ["kind"],
    }


def test_a_custom_tool_is_a_function_to_the_model_and_takes_text_from_it(gateway, provider):
    patch = '*** Begin\n"quoted"\n'
    said = Said(calls=[("patch", {"input": patch})], finish="tool_calls", usage=(7, 3, 0, 0))
    provider.answer(messages.WIRE.reply(said, stream=False))
    response = gateway.chat(messages.WIRE.model, tools=[{"type": "custom", "custom": {"name": "patch"}}])
    (call,) = response.json()["choices"][0]["message"]["tool_calls"]
    assert (call["type"], call["custom"]) == ("custom", {"name": "patch", "input": patch})
    assert provider.sent["tools"][0]["input_schema"]["required"] == ["input"]


def test_turns_alternate_for_a_template_that_demands_it(start_gateway, lab, provider):
    provider.answer(says("Hi"))
    profile = '[profiles."lab:m"]\nsystem_messages = "first"\nalternating_roles = true\nprefill = false\n'
    roles = ("system", "developer", "assistant", "user", "system", "user", "assistant")
    history = [{"role": role, "content": str(number)} for number, role in enumerate(roles)]
    response = start_gateway(config=lab + profile).chat("lab:m", messages=history)
    assert response.headers["x-hobgate-dropped"] == "messages.prefill"
    sent = provider.sent["messages"]
    assert [message["role"] for message in sent[1:]] == ["user", "assistant", "user", "assistant", "user"]
    assert [message["content"] for message in sent[:-1]] == [
        "0\n\n1",
        "(The conversation begins.)",
        "2",
        "3\n\n4\n\n5",
        "6",
    ]


def test_a_conversation_that_needs_no_repair_is_unchanged(gateway, provider):
    provider.answer(chat_completions.WIRE.reply(HELLO, stream=False))
    history = [QUESTION, calling(tool_call("a", "tide", '{"port":  "Vigo"}')), result("a", "Six"), QUESTION]
    response = gateway.chat(GPT, messages=history, tools=[tool("tide", port="string")])
    assert (provider.sent["messages"], provider.sent["tools"]) == (history, [tool("tide", port="string")])
    assert "x-hobgate-dropped" not in response.headers


@pytest.mark.parametrize(
    ("model", "fields", "part"),
    [
        ("deepseek:deepseek-reasoner", {"text": [{"type": "image_url", "image_url": {"url": "data:,"}}]}, "an image"),
        (BEDROCK, {"text": [{"type": "input_audio", "input_audio": {"data": "", "format": "wav"}}]}, "input_audio"),
        (BEDROCK, {"text": [{"type": "file", "file": {"file_id": "file-1"}}]}, "'file'"),
    ],
)
def test_what_cannot_be_served_is_refused_by_part_and_target(gateway, provider, model, fields, part):
    response = gateway.chat(model, **fields)
    assert (error_of(response), provider.requests) == ((400, "invalid_input"), [])
    assert part in message_of(response) and model in message_of(response)
    assert ("Hobgate cannot" in json.dumps(response.json())) == (model == BEDROCK)
