import pytest
from ollama._types import ChatRequest

from adapters.ollama.address import ollama_url
from tests.support.openai_wire import error_of, events_of, message_of, tool, tool_call
from tests.support.provider import ndjson, whole
from tests.support.sdk import calls_of, complete

CALL = {"function": {"name": "f", "arguments": {"n": 1}}}


def line(content="", done=None, **message):
    ending = {"done": True, "done_reason": done, "prompt_eval_count": 5, "eval_count": 2} if done else {"done": False}
    return {"model": "m", "message": {"role": "assistant", "content": content, **message}, **ending}


@pytest.fixture(autouse=True)
def answering(provider):
    provider.answer(ndjson(line("Hi", "stop")))


def image(url):
    return [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": url}}]


def test_a_request_is_translated(gateway, provider):
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": image("data:image/png;base64,AAAA")},
        {"role": "assistant", "reasoning_content": "Hm", "tool_calls": [tool_call("a", "f", '{"n": 1}')]},
        {"role": "tool", "tool_call_id": "a", "content": "done"},
    ]
    wanted = {"type": "json_schema", "json_schema": {"name": "r", "schema": {"type": "object"}}}
    response = gateway.chat(
        "ollama:qwen3-vl:8b",
        messages=messages,
        tools=[tool("f", n="integer")],
        response_format=wanted,
        max_completion_tokens=9,
        temperature=0,
        stop="x",
        reasoning_effort="none",
        top_k=3,
        logit_bias={"1": 2},
    )
    sent = provider.sent
    ChatRequest.model_validate(sent | {"messages": sent["messages"][2:]})
    assert provider.requests[0].path == "/api/chat"
    assert sent["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Look", "images": ["AAAA"]},
        {"role": "assistant", "content": "", "thinking": "Hm", "tool_calls": [{"id": "a", **CALL}]},
        {"role": "tool", "content": "done", "tool_name": "f", "tool_call_id": "a"},
    ]
    assert (sent["model"], sent["stream"], sent["think"]) == ("qwen3-vl:8b", False, False)
    assert sent["format"] == {"type": "object"}
    assert sent["options"] == {"num_ctx": 8192, "num_predict": 9, "temperature": 0, "stop": ["x"], "top_k": 3}
    assert response.headers["x-hobgate-dropped"] == "logit_bias"


def test_think_goes_only_to_a_model_that_can_think(gateway, provider):
    body = {"max_tokens": 2000, "thinking": {"type": "adaptive"}, "messages": [{"role": "user", "content": "Hi"}]}
    for _ in range(2):
        response = gateway.http.post("/v1/messages", json=body | {"model": "ollama:llama3.2:unthinking"})
        assert (response.status_code, response.headers["x-hobgate-dropped"]) == (200, "reasoning_effort")
    assert len(provider.shows) == 1
    assert gateway.chat("ollama:gemma3", think=True).headers["x-hobgate-dropped"] == "think"
    assert "x-hobgate-dropped" not in gateway.chat("ollama:qwen3:8b", reasoning_effort="low").headers
    assert [asked.json.get("think") for asked in provider.requests] == [None, None, None, True]


@pytest.mark.parametrize("description", [whole({"error": "no such route"}, 404), whole({}), whole([1])])
def test_think_is_sent_if_the_server_does_not_say(gateway, provider, description):
    provider.description = description
    assert gateway.chat(f"ollama:unknown-{len(description.pieces[0])}", reasoning_effort="low").status_code == 200
    assert provider.sent["think"] is True


def test_a_schema_is_put_in_forms_that_ollama_reads(gateway, provider):
    properties = {"any": True, "never": False, "port": {"anyOf": [True], "required": True}}
    parameters = {"anyOf": [{"type": "object", "properties": properties}]}
    gateway.chat("ollama:m", tools=[{"type": "function", "function": {"name": "f", "parameters": parameters}}])
    assert provider.sent["tools"][0]["function"]["parameters"]["properties"] == {"any": {}, "port": {"anyOf": [{}]}}
    assert not provider.refusals


def test_strict_is_named_since_ollama_holds_no_call_to_its_schema(gateway):
    strict_tool = {"type": "function", "function": tool("f")["function"] | {"strict": True}}
    assert gateway.chat("ollama:m", tools=[strict_tool]).headers["x-hobgate-dropped"] == "tools.strict"


def test_a_model_that_cannot_see_goes_on_after_a_tools_image(gateway, provider):
    result = {"role": "tool", "tool_call_id": "a", "content": image("data:image/png;base64,AAAA")}
    messages = [{"role": "assistant", "tool_calls": [tool_call("a", "f")]}, result]
    response = gateway.chat("ollama:qwen3:8b", messages=messages)
    assert (response.status_code, response.headers["x-hobgate-dropped"]) == (200, "messages.image")


def test_references_in_tools_are_filled_in(gateway, provider):
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}, "$defs": {"type": "string"}}}
    parameters = {"type": "object", "properties": {"head": {"$ref": "#/$defs/Node"}}, "$defs": {"Node": node}}
    gateway.chat("ollama:m", tools=[{"type": "function", "function": {"name": "f", "parameters": parameters}}])
    head = {"type": "object", "properties": {"next": {"type": "object"}, "$defs": {"type": "string"}}}
    assert provider.sent["tools"][0]["function"]["parameters"] == {"type": "object", "properties": {"head": head}}


def test_tool_choice_narrows_the_tools(gateway, provider):
    """Reported fault 11."""
    tools = [tool("f"), tool("g")]
    response = gateway.chat("ollama:m", tools=tools, tool_choice={"type": "function", "function": {"name": "g"}})
    assert [item["function"]["name"] for item in provider.sent["tools"]] == ["g"]
    assert response.headers["x-hobgate-dropped"] == "tool_choice"
    gateway.chat("ollama:m", tools=tools, tool_choice="none")
    assert "tools" not in provider.sent


@pytest.mark.parametrize(
    "fields",
    [{"n": 2}, {"text": image("https://example.invalid/a.png")}, {"audio": {"voice": "alloy"}}],
    ids=["n", "image by address", "audio"],
)
def test_what_ollama_cannot_do_is_refused(gateway, provider, fields):
    assert error_of(gateway.chat("ollama:m", **fields)) == (400, "invalid_input")
    assert not provider.requests


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("done", "finish"), [("stop", "tool_calls"), ("length", "length")])
def test_calls_are_numbered_and_finish_as_calls(gateway, provider, stream, done, finish):
    """Reported faults 1, 5 and 13."""
    pieces = [line(tool_calls=[CALL]), line(tool_calls=[CALL]), line(done=done)]
    provider.answer(ndjson(*pieces) if stream else whole(line(done=done, tool_calls=[CALL, CALL])))
    reply = complete(gateway, "ollama:m", stream=stream, validate=True)
    assert (calls_of(reply), reply.choices[0].finish_reason) == ([("f", '{"n":1}')] * 2, finish)
    assert len({call.id for call in reply.choices[0].message.tool_calls if len(call.id) <= 40}) == 2
    assert reply.usage.total_tokens == 7


def test_logprobs_come_back(gateway, provider):
    provider.answer(whole(line("Hi", "stop") | {"logprobs": [{"token": "Hi", "logprob": -1}]}))
    reply = complete(gateway, "ollama:m", stream=False, logprobs=True, validate=True)
    assert reply.choices[0].logprobs.content[0].logprob == -1


def test_a_long_prompt_gets_room_and_is_never_cut(gateway, provider):
    """Reported fault 22."""
    provider.answer(whole({"error": "the input length exceeds the context length"}, 500))
    response = gateway.chat("ollama:m", "word " * 12_000)
    assert provider.sent["options"]["num_ctx"] > 12_000
    assert (provider.sent["truncate"], provider.sent["shift"]) == (False, False)
    assert error_of(response) == (400, "invalid_input")
    assert response.json()["error"]["type"] == "context_length_exceeded"


@pytest.mark.parametrize("ending", [[], [{"error": "the runner stopped"}]], ids=["stops", "error line"])
def test_a_stream_that_breaks_ends_in_an_error(gateway, provider, ending):
    provider.answer(ndjson(line("Hi"), *ending))
    assert events_of(gateway.chat("ollama:m", stream=True))[-1]["error"]["code"] == "network_error"


def test_an_unknown_model_suggests_the_installed_ones(gateway, provider):
    provider.answer(whole({"error": "model 'qwen3:8' not found"}, 404))
    provider.listing = whole({"models": [{"name": "qwen3:8b"}]})
    response = gateway.chat("ollama:qwen3:8")
    assert error_of(response) == (404, "unavailable_model")
    assert "Did you mean 'ollama:qwen3:8b'" in message_of(response)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("[::1]", "http://[::1]:11434"),
        ("::", "http://[::1]:11434"),
        ("http://box", "http://box"),
        ("http://0.0.0.0:1/", "http://127.0.0.1:1"),
        ('"https://box:8443/ollama/"', "https://box:8443/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    """Reported fault 21."""
    assert ollama_url(host) == url
