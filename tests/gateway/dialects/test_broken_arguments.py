"""Arguments that are not a JSON object never reach a client as a call that it could run."""

import pytest

from tests.support.dialects import named_events
from tests.support.openai_wire import call_chunk, completion, stream, tool, tool_call
from tests.support.provider import whole
from tests.support.sdk import HELLO

PORT = {"type": "object", "properties": {"port": {"type": "string"}}}
BROKEN = ['{"port": Vigo}', '{"port": "Vi', '["Vigo"]', '"Vigo"', "null", '{"port": "A"}{"port": "B"}']
each_broken = pytest.mark.parametrize("arguments", BROKEN)


def calls(*arguments, name="f", finish="tool_calls"):
    """Answers with a call for each of the arguments, streamed if the request asks for that."""

    def answer(asked):
        if asked.json.get("stream"):
            return stream(*(call_chunk(n, f"c{n}", name, text) for n, text in enumerate(arguments)), finish=finish)
        tool_calls = [tool_call(f"c{n}", name, text) for n, text in enumerate(arguments)]
        return whole(completion("On it.", finish, tool_calls=tool_calls))

    return answer


def ask_messages(gateway, **fields):
    tools = [{"name": "f", "input_schema": PORT}, {"name": "g", "input_schema": {"type": "object"}}]
    body = {"model": "lab:m", "messages": HELLO, "max_tokens": 99, "tools": tools, **fields}
    return gateway.http.post("/v1/messages", json=body)


@each_broken
def test_a_whole_message_is_an_error(gateway, provider, arguments):
    provider.answer(calls(arguments, "{}"))
    response = ask_messages(gateway)
    assert (response.status_code, response.json()["error"]["code"]) == (502, "parse_error")
    assert "'f'" in response.json()["error"]["message"]


@each_broken
def test_a_streamed_message_fails_before_the_calls_block_stops(gateway, provider, arguments):
    provider.answer(calls('{"port": "Vigo"}', arguments, "{}"))
    events = named_events(ask_messages(gateway, stream=True))
    assert [event["index"] for event in events if event["type"] == "content_block_stop"] == [0]
    assert events[-1]["error"]["code"] == "parse_error"


@pytest.mark.parametrize("arguments", ['{"port": "Vi', ""])
def test_a_call_that_was_cut_off_is_left_out_of_a_whole_message(gateway, provider, arguments):
    provider.answer(calls('{"port": "Vigo"}', arguments, finish="length"))
    message = ask_messages(gateway).json()
    assert [block.get("input") for block in message["content"]] == [None, {"port": "Vigo"}]
    assert message["stop_reason"] == "max_tokens"


@pytest.mark.parametrize("arguments", ["", " ", "null"])
def test_a_tool_with_no_parameters_needs_no_arguments(gateway, provider, arguments):
    provider.answer(calls(arguments, name="g"))
    assert ask_messages(gateway).json()["content"][-1]["input"] == {}
    assert named_events(ask_messages(gateway, stream=True))[-1]["type"] == "message_stop"


@each_broken
@pytest.mark.parametrize("action", ["generateContent", "streamGenerateContent?alt=sse"])
def test_gemini_reports_a_malformed_call(gateway, provider, arguments, action):
    provider.answer(calls(arguments))
    tools = [{"functionDeclarations": [{"name": "f", "parametersJsonSchema": PORT}]}]
    body = {"contents": [{"parts": [{"text": "Hello"}]}], "tools": tools}
    text = gateway.http.post(f"/v1beta/models/lab:m:{action}", json=body).text
    assert ("MALFORMED_FUNCTION_CALL" in text, "functionCall" in text) == (True, False)


@each_broken
@pytest.mark.parametrize("is_streamed", [False, True])
def test_ollama_reports_an_error(gateway, provider, arguments, is_streamed):
    provider.answer(calls(arguments))
    body = {"model": "lab:m", "messages": HELLO, "tools": [tool("f", port="string")], "stream": is_streamed}
    text = gateway.http.post("/api/chat", json=body).text
    assert ("not a JSON object" in text, "tool_calls" in text) == (True, False)


@each_broken
def test_a_chat_client_gets_the_text(gateway, provider, arguments):
    provider.answer(calls(arguments))
    message = gateway.chat("lab:m", tools=[tool("f", port="string")]).json()["choices"][0]["message"]
    assert message["tool_calls"][0]["function"]["arguments"] == arguments


def test_another_try_is_not_answered_from_the_cache(start_gateway, provider, lab):
    server = start_gateway(config=lab, env={"PROMPTS_CACHE_ENABLED": "1"})
    provider.answer(calls(BROKEN[0]), calls('{"port": "Vigo"}'))
    assert [ask_messages(server, temperature=0).status_code for _ in range(3)] == [502, 200, 200]
    assert len(provider.requests) == 2
