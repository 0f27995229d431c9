import json

import openai
import pydantic
import pytest

from tests.support.agent import turn
from tests.support.dialects import PIXEL, named_events
from tests.support.openai_wire import call_chunk, chunk, completion, error_of, message_of, says, stream
from tests.support.provider import sse, whole
from tests.support.spec import assert_fits_spec

TOOLS = [{"type": "function", "name": "f", "parameters": {"type": "object"}}, {"type": "custom", "name": "patch"}]


def post(gateway, **fields):
    return gateway.http.post("/v1/responses", json={"model": "lab:m", "input": "Hello"} | fields)


def test_a_stream_has_every_event_and_ends_in_the_stored_response(gateway, provider):
    text = [chunk(reasoning_content="Hm"), chunk(content="A"), chunk(content="B"), chunk(refusal="No")]
    provider.answer(stream(*text, call_chunk(0, "c1", "f", "{}"), call_chunk(1, "c2", "patch", '{"input": "+x"}')))
    events = named_events(post(gateway, stream=True, tools=TOOLS, metadata={"a": "b"}))
    for number, event in enumerate(events):
        assert_fits_spec(event, "ResponseStreamEvent")
        assert event["sequence_number"] == number
    items = [
        "reasoning_summary_part.added reasoning_summary_text.delta reasoning_summary_text.done "
        "reasoning_summary_part.done",
        "content_part.added output_text.delta output_text.delta output_text.done content_part.done",
        "content_part.added refusal.delta refusal.done content_part.done",
        "function_call_arguments.delta function_call_arguments.done",
        "custom_tool_call_input.delta custom_tool_call_input.done",
    ]
    expected = f"created in_progress {' '.join(f'output_item.added {one} output_item.done' for one in items)} completed"
    assert [event["type"].removeprefix("response.") for event in events] == expected.split()
    response = events[-1]["response"]
    assert (response["output"][1]["content"][0]["text"], response["output"][4]["input"]) == ("AB", "+x")
    assert (response["usage"]["total_tokens"], response["metadata"]) == (10, {"a": "b"})
    assert gateway.http.get(f"/v1/responses/{response['id']}").json() == response


@pytest.mark.parametrize(("finish", "status"), [("stop", "completed"), ("length", "incomplete")])
def test_a_whole_reply_fits_the_specification(gateway, provider, finish, status):
    provider.answer(whole(completion("Hi", finish)))
    response = post(gateway, tools=TOOLS, reasoning={"effort": "low"}, max_output_tokens=20, prompt_tricks=1)
    assert_fits_spec(response.json(), "Response")
    assert (response.json()["status"], response.json()["output"][0]["status"]) == (status, status)
    assert (provider.sent["reasoning_effort"], provider.sent["max_tokens"]) == ("low", 20)
    assert response.headers["x-hobgate-dropped"] == "prompt_tricks"


def test_input_items_become_messages(gateway, provider):
    provider.answer(says("Hi"))
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}", "detail": "low"}
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": "See"}, image]},
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm"}]},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Wait"}]},
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": ""},
        {"type": "custom_tool_call", "call_id": "b", "name": "patch", "input": "+x"},
        {"type": "function_call_output", "call_id": "a", "output": "1"},
        {"type": "custom_tool_call_output", "call_id": "b", "output": [{"type": "input_text", "text": "2"}]},
    ]
    post(gateway, input=items, instructions="Be brief", tools=TOOLS, tool_choice={"type": "function", "name": "f"})
    system, user, assistant, *results = provider.sent["messages"]
    assert (system["content"], user["content"][1]["image_url"]) == (
        "Be brief",
        {"url": image["image_url"], "detail": "low"},
    )
    assert (assistant["content"], assistant["reasoning_content"]) == ("Wait", "Hm")
    assert [json.loads(one["function"]["arguments"]) for one in assistant["tool_calls"]] == [{}, {"input": "+x"}]
    assert [(one["tool_call_id"], one["content"]) for one in results] == [("a", "1"), ("b", "2")]
    assert provider.sent["tool_choice"] == {"type": "function", "function": {"name": "f"}}


def test_structured_output(gateway, provider):
    class City(pydantic.BaseModel):
        name: str

    provider.answer(says('{"name": "Lima"}'))
    assert gateway.sdk.responses.parse(model="lab:m", input="A city", text_format=City).output_parsed.name == "Lima"
    assert provider.sent["response_format"]["json_schema"]["schema"]["required"] == ["name"]


def test_a_conversation_outlives_its_first_response_and_the_server(start_gateway, provider, lab):
    provider.answer(says("One"), says("Two"), says("Three"))
    server = start_gateway(config=lab)
    first = server.sdk.responses.create(model="lab:m", input="1", instructions="Not kept")
    second = server.sdk.responses.create(model="lab:m", input="2", previous_response_id=first.id)
    server.sdk.responses.delete(first.id)
    server.stop()
    server = start_gateway()
    again = [{"role": "user", "content": "3"}, {"id": second.output[0].id}, {"role": "user", "content": "4"}]
    unkept = server.sdk.responses.create(model="lab:m", input=again, previous_response_id=second.id, store=False)
    assert [message["content"] for message in provider.sent["messages"]] == ["1", "One", "2", "Two", "3", "Two", "4"]
    for gone in (first.id, unkept.id):
        assert error_of(server.http.get(f"/v1/responses/{gone}")) == (404, "file_not_found")
        assert post(server, previous_response_id=gone).json()["error"]["param"] == "previous_response_id"


def test_a_hosted_tool_goes_only_to_a_target_that_has_it(gateway, provider):
    search = {"type": "web_search", "search_context_size": "low"}
    for model in ("lab:m", "ollama:m"):
        response = post(gateway, model=model, tools=[search], tool_choice="required")
        assert error_of(response) == (400, "invalid_input")
        assert "web_search" in message_of(response)
    assert not provider.requests
    provider.answer(whole({"output": [{"type": "message", "content": [{"type": "output_text", "text": "News"}]}]}))
    assert gateway.sdk.responses.create(model="resp:m", input="Hello", tools=[search]).output_text == "News"
    assert provider.sent["tools"] == [search]


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"input": []}, "input"),
        ({"input": [{"type": 5}]}, "input[0].type"),
        ({"input": [{"role": "user"}]}, "input[0].content"),
        ({"input": [{"role": "user", "content": [{"type": "input_image", "file_id": "f"}]}]}, "messages"),
        ({"tools": [{"type": "namespace", "name": "n", "tools": [{"type": "custom"}]}]}, "tools[0].tools[0].name"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"background": True}, "background"),
        ({"text": {"format": {"type": "json_schema"}}}, "text.format.schema"),
    ],
)
def test_a_mistake_is_named(gateway, provider, fields, param):
    response = post(gateway, **fields)
    assert (response.status_code, response.json()["error"]["param"], provider.requests) == (400, param, [])


def test_a_stream_that_breaks_fails_in_the_sdk(gateway, provider):
    provider.answer(sse(chunk(content="Half")))
    *_, error, failed = named_events(post(gateway, stream=True))
    for event in (error, failed):
        assert_fits_spec(event, "ResponseStreamEvent")
    assert (error["code"], failed["response"]["status"]) == ("network_error", "failed")
    with pytest.raises(openai.APIError):
        list(gateway.sdk.responses.create(model="lab:m", input="Hello", stream=True))


def test_prompted_tools_work_here_too(gateway, provider):
    provider.answer(turn('<tool_call>{"name": "f", "arguments": {}}</tool_call>'))
    headers = {"x-hobgate-tools": "prompted"}
    (item,) = gateway.sdk.responses.create(model="lab:m", input="Hello", tools=TOOLS, extra_headers=headers).output
    assert (item.type, item.name) == ("function_call", "f")
