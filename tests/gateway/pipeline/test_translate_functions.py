"""The older `functions` of Chat Completions reach every model, and its call comes back as a `function_call`."""

import json

import pytest

from tests.contract.wires import chat_completions, converse, generate_content, messages, ollama_native, responses
from tests.support.openai_wire import says, tool
from tests.support.recorded import Said
from tests.support.sdk import complete

SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
FUNCTIONS = [{"name": "tide", "description": "Look up the tide.", "parameters": SCHEMA}, {"name": "time"}]
QUESTION = {"role": "user", "content": "When is high tide?"}
CALL = {"role": "assistant", "content": None, "function_call": {"name": "tide", "arguments": '{"port": "Vigo"}'}}
RESULT = {"role": "function", "name": "tide", "content": "At noon"}
USAGE = (9, 5, 0, 1)
TWO_CALLS = Said("", "Hm.", calls=[("tide", {"port": "Vigo"}), ("time", {})], finish="tool_calls", usage=USAGE)
WIRES = {module.WIRE.model: module.WIRE for module in (converse, generate_content, messages, ollama_native, responses)}
WIRES |= {"mistral:mistral-medium-latest": chat_completions.WIRE, "openai:gpt-5.6": responses.WIRE}


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("model", WIRES)
def test_a_function_is_called_and_answered(gateway, provider, model, stream):
    wire = WIRES[model]
    provider.answer(wire.reply(TWO_CALLS, stream), wire.reply(Said("Noon.", finish="stop", usage=USAGE), stream))
    choice = complete(gateway, model, stream=stream, messages=[QUESTION], functions=FUNCTIONS, validate=True).choices[0]
    call = choice.message.function_call
    assert (call.name, json.loads(call.arguments), choice.finish_reason) == ("tide", {"port": "Vigo"}, "function_call")
    assert not choice.message.tool_calls

    history = [QUESTION, CALL | {"function_call": call.to_dict()}, RESULT]
    reply = complete(gateway, model, stream=stream, messages=history, functions=FUNCTIONS)
    assert reply.choices[0].message.content == "Noon."
    heard = wire.hear(provider.requests[-1])
    ((call_id, name, arguments),) = heard.calls
    assert (name, arguments, heard.results) == ("tide", {"port": "Vigo"}, [(call_id, "At noon")])
    assert heard.callable == ["tide", "time"]


def test_signed_thinking_comes_back_although_the_call_has_no_id(gateway, provider):
    provider.answer(converse.WIRE.reply(TWO_CALLS, False))
    for history in ([QUESTION], [QUESTION, CALL, RESULT]):
        gateway.chat(converse.WIRE.model, messages=history, functions=FUNCTIONS, reasoning_effort="low")
    thinking, call = provider.sent["messages"][1]["content"]
    assert (thinking["reasoningContent"]["reasoningText"]["text"], call["toolUse"]["name"]) == ("Hm.", "tide")


@pytest.mark.parametrize(
    ("choice", "sent"),
    [("auto", "auto"), ("none", "none"), ({"name": "time"}, {"type": "function", "function": {"name": "time"}})],
)
def test_function_call_becomes_the_tool_choice(gateway, provider, choice, sent):
    provider.answer(says("Hi"))
    gateway.chat("vllm:m", functions=FUNCTIONS, function_call=choice)
    assert provider.sent["tool_choice"] == sent


def test_a_client_that_has_moved_to_tools_keeps_its_older_history(gateway, provider):
    provider.answer(messages.WIRE.reply(TWO_CALLS, False))
    stray = RESULT | {"content": "At six"}
    reply = complete(
        gateway, messages.WIRE.model, stream=False, messages=[QUESTION, CALL, RESULT, stray], tools=[tool("tide")]
    )
    assert len(reply.choices[0].message.tool_calls) == 2
    heard = messages.WIRE.hear(provider.requests[-1])
    assert [text for _, text in heard.results] == ["At noon"]
    assert ("user", "At six") in heard.texts


def test_a_model_that_takes_functions_gets_them_as_they_are(gateway, provider):
    provider.answer(says("Hi"))
    fields = {"messages": [QUESTION, CALL, RESULT], "functions": FUNCTIONS, "function_call": "auto"}
    gateway.chat("openai:gpt-4.1", **fields)
    assert provider.sent == {"model": "gpt-4.1", **fields}


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"functions": [{"description": "It has no name."}]}, "functions"),
        ({"functions": FUNCTIONS, "function_call": {"name": "moon"}}, "function_call"),
        ({"functions": FUNCTIONS, "function_call": "always"}, "function_call"),
        ({"messages": [QUESTION, CALL | {"function_call": "tide"}]}, "messages[1].function_call"),
    ],
)
def test_a_malformed_field_is_named(gateway, provider, fields, param):
    response = gateway.chat(messages.WIRE.model, **fields)
    assert (response.status_code, response.json()["error"]["param"]) == (400, param)


def test_a_parameter_that_the_client_did_not_send_is_not_named(gateway, provider):
    provider.answer(converse.WIRE.reply(TWO_CALLS, False))
    reply = gateway.chat(converse.WIRE.model, functions=FUNCTIONS)
    assert (reply.status_code, reply.headers.get("x-hobgate-dropped")) == (200, None)
