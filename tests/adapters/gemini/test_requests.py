"""What each generation of Gemini is sent. The strict fake refuses a request that lacks a repair."""

import json

import pytest

from tests.contract.wires.generate_content import candidate, chunks, generated
from tests.support import files
from tests.support.openai_wire import tool
from tests.support.provider import whole
from tests.support.sdk import HELLO, complete
from tests.support.tool_loop import TOOLS

NEW = "gemini-3-flash-preview"
OLD = "gemini-2.5-flash"
SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}
FORMAT = {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA}}
ANSWER = [{"text": '{"port": "Vigo"}'}]


@pytest.fixture
def ask(gateway, provider):
    """Sends a chat that must be served, and returns the names that were dropped."""

    def ask(model, **fields):
        provider.answer(generated(ANSWER, False))
        response = gateway.chat(f"gemini:{model}", **fields)
        assert response.is_success, response.text
        return response.headers.get("x-hobgate-dropped", "")

    return ask


def inline(data, media_type):
    return {"inlineData": {"mimeType": media_type, "data": files.base64(data)}}


def piece(text, stream, reason, **fields):
    usage = {"usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 3}}
    document = candidate({"text": text}, finishReason=reason, **fields) | usage
    return chunks(document) if stream else whole(document)


def test_documents_go_inline_and_several_get_their_names(ask, provider):
    pdf = files.pdf("High tide")
    parts = [{"type": "file", "file": {"filename": name, "file_data": files.data_url(pdf)}} for name in "ab"]
    sent = inline(pdf, "application/pdf")
    assert ask(OLD, messages=[{"role": "user", "content": parts[:1]}]) == ""
    assert provider.sent["contents"][0]["parts"] == [sent]
    ask(OLD, messages=[{"role": "user", "content": parts}])
    expected = [{"text": "The document 'a':"}, sent, {"text": "The document 'b':"}, sent]
    assert provider.sent["contents"][0]["parts"] == expected


@pytest.mark.parametrize(("model", "kind", "is_inside"), [(NEW, "png", True), (NEW, "gif", False), (OLD, "png", False)])
def test_a_results_image_is_inside_it_where_the_model_takes_that(gateway, provider, model, kind, is_inside):
    image = files.image(0, kind)
    block = {"type": "image", "source": {"type": "base64", "media_type": f"image/{kind}", "data": files.base64(image)}}
    result = {"type": "tool_result", "tool_use_id": "a", "is_error": True}
    messages = [
        *HELLO,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}]},
        {"role": "user", "content": [result | {"content": [{"type": "text", "text": "No port"}, block]}]},
    ]
    provider.answer(generated(ANSWER, False))
    assert gateway.http.post("/v1/messages", json={"model": model, "max_tokens": 9, "messages": messages}).is_success
    parts = provider.sent["contents"][-1]["parts"]
    response = parts[0]["functionResponse"]
    assert response["response"] == {"error": "No port"}
    assert (response["parts"] if is_inside else parts)[-1] == inline(image, f"image/{kind}")


@pytest.mark.parametrize(
    ("model", "fields"),
    [(OLD, {"tools": TOOLS}), (NEW, {"tools": TOOLS, "tool_choice": "required"}), ("gemma-3-27b-it", {})],
)
def test_json_is_asked_for_in_words_where_the_mode_is_refused(ask, provider, model, fields):
    assert ask(model, response_format=FORMAT, **fields) == "response_format"
    instruction = provider.sent.get("systemInstruction", provider.sent["contents"][0])["parts"][0]["text"]
    assert json.loads(instruction.rpartition("Schema: ")[2]) == SCHEMA
    assert ("tools" in provider.sent) == ("tools" in fields)


@pytest.mark.parametrize(("model", "choice", "dropped"), [(NEW, "auto", ""), (OLD, "none", "tools")])
def test_json_mode_is_kept_where_it_can_be(ask, provider, model, choice, dropped):
    assert ask(model, response_format=FORMAT, tools=TOOLS, tool_choice=choice) == dropped
    assert provider.sent["generationConfig"]["responseJsonSchema"] == SCHEMA


@pytest.mark.parametrize("model", [NEW, OLD, "gemini-3.6-flash", "gemini-3.1-flash-image", "gemma-3-27b-it"])
def test_every_generation_takes_an_odd_request(ask, provider, model):
    odd_tool = tool("3d/render")
    odd_tool["function"]["parameters"] = {"anyOf": [SCHEMA]}
    messages = [{"role": "system", "content": "Be brief."}, *HELLO, {"role": "assistant", "content": "It is"}]
    dropped = ask(model, messages=messages, tools=[odd_tool], stop=list("abcdef"), reasoning_effort="medium")
    assert "stop" in dropped
    assert [words for words in ("Be brief.", "It is", "render") if words not in json.dumps(provider.sent)] == []


@pytest.mark.parametrize("stream", [False, True])
def test_a_paused_reply_is_resumed(gateway, provider, stream):
    provider.answer(piece("High ", stream, "CONTINUATION", continuationToken="bW9yZQ=="), piece("tide", stream, "STOP"))
    reply = complete(gateway, NEW, stream=stream)
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("High tide", "stop")
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (14, 6)
    assert provider.sent == provider.requests[0].json | {"continuationToken": "bW9yZQ=="}


@pytest.mark.parametrize(
    ("tokens", "request_count"), [([None], 1), (["AAAA"], 2), ([f"AA{number}A" for number in range(10)], 9)]
)
def test_a_paused_reply_that_cannot_be_resumed_was_cut_short(gateway, provider, tokens, request_count):
    provider.answer(*(piece("Hi", False, "CONTINUATION", continuationToken=token) for token in tokens))
    assert complete(gateway, NEW, stream=False).choices[0].finish_reason == "length"
    assert len(provider.requests) == request_count
