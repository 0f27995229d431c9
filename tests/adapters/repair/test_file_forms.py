"""A file arrives in whichever form the client sent it, and one from a tool never ends the conversation."""

import json

import pytest

from tests.contract.wires import chat_completions, converse, generate_content, messages, ollama_native, responses
from tests.support import files
from tests.support.openai_wire import tool, tool_call
from tests.support.recorded import Said

HELLO = Said("Hi", finish="stop", usage=(7, 3, 0, 0))
PDF = files.pdf("High tide is at noon.")
PDF_AS_IMAGE = {"type": "image_url", "image_url": {"url": files.data_url(PDF)}}


def after_a_result(url):
    return [
        {"role": "user", "content": "When is high tide?"},
        {"role": "assistant", "tool_calls": [tool_call("a", "chart")]},
        {"role": "tool", "tool_call_id": "a", "content": [{"type": "image_url", "image_url": {"url": url}}]},
    ]


@pytest.mark.parametrize(
    ("model", "wire", "expected"),
    [
        (messages.WIRE.model, messages.WIRE, '"type": "document"'),
        (converse.WIRE.model, converse.WIRE, '"format": "pdf"'),
        ("openai:gpt-4.1", chat_completions.WIRE, '"type": "file"'),
        ("openai:gpt-5-codex", responses.WIRE, '"type": "input_file"'),
        ("vllm:m", chat_completions.WIRE, "High tide is at noon."),
        ("lab:m", chat_completions.WIRE, json.dumps(PDF_AS_IMAGE)),
    ],
    ids=["anthropic", "bedrock", "openai", "responses", "as text", "unknown server"],
)
def test_a_pdf_that_is_sent_as_an_image_is_a_document(gateway, provider, model, wire, expected):
    provider.answer(wire.reply(HELLO, stream=False))
    assert gateway.chat(model, [PDF_AS_IMAGE]).status_code == 200
    assert expected in json.dumps(provider.sent)


def test_a_pdf_in_bare_base64_is_named_only_as_sent_as_text(gateway, provider):
    provider.answer(chat_completions.WIRE.reply(HELLO, stream=False))
    response = gateway.chat("vllm:m", [{"type": "file", "file": {"file_data": files.base64(PDF)}}])
    assert response.headers["x-hobgate-dropped"] == "messages.document:pdf-sent-as-text"


def test_a_stored_file_reaches_a_model_that_takes_only_responses(gateway, provider):
    provider.answer(responses.WIRE.reply(HELLO, stream=False))
    assert gateway.chat("openai:gpt-5-pro", [{"type": "file", "file": {"file_id": "file-1"}}]).status_code == 200
    assert provider.sent["input"][0]["content"] == [{"type": "input_file", "file_id": "file-1"}]


def test_audio_reaches_gemini(gateway, provider):
    provider.answer(generate_content.WIRE.reply(HELLO, stream=False))
    audio = {"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}}
    assert gateway.chat(generate_content.WIRE.model, [audio]).status_code == 200
    assert provider.sent["contents"][0]["parts"] == [{"inlineData": {"mimeType": "audio/wav", "data": "UklGRg=="}}]


@pytest.mark.parametrize(
    "wire", [converse.WIRE, generate_content.WIRE, ollama_native.WIRE], ids=lambda wire: wire.model
)
def test_a_tools_image_by_address_becomes_a_note(gateway, provider, wire):
    provider.answer(wire.reply(HELLO, stream=False))
    response = gateway.chat(wire.model, messages=after_a_result("https://example.invalid/a.png"), tools=[tool("chart")])
    assert (response.status_code, response.headers["x-hobgate-dropped"]) == (200, "messages.image")
    assert "it is only an address: https://example.invalid/a.png" in json.dumps(provider.sent)


@pytest.mark.parametrize(("model", "sees"), [("ollama:gemma3:4b", True), ("ollama:llama3", False)])
def test_a_model_for_which_ollama_refuses_tools_goes_on_with_a_tool_loop(gateway, provider, model, sees):
    provider.answer(ollama_native.WIRE.reply(HELLO, stream=False))
    history = after_a_result(files.data_url(files.image(0), "image/png"))
    assert gateway.chat(model, messages=history, tools=[tool("chart")]).status_code == 200
    assert "tools" not in provider.sent
    assert ("images" in provider.sent["messages"][-1]) == sees


@pytest.mark.parametrize("wire", [converse.WIRE, generate_content.WIRE, messages.WIRE], ids=lambda wire: wire.model)
def test_a_tools_image_is_judged_by_its_bytes(gateway, provider, wire):
    provider.answer(wire.reply(HELLO, stream=False))
    for data, dropped in ((b"<svg/>", "messages.image"), (files.image(0), None)):
        history = after_a_result(files.data_url(data, "image/svg+xml"))
        response = gateway.chat(wire.model, messages=history, tools=[tool("chart")])
        assert (response.status_code, response.headers.get("x-hobgate-dropped")) == (200, dropped)
    assert files.base64(files.image(0)) in json.dumps(provider.sent)


@pytest.mark.parametrize(
    ("data", "media_type", "expected"),
    [
        (PDF, "application/x-pdf", '"format": "pdf"'),
        (b"let tide = 1", "application/typescript", "let tide = 1"),
        (b"", "text/plain", "Start of the document 'a'"),
    ],
    ids=["older name of the type", "source code", "empty"],
)
def test_an_unusual_document_reaches_bedrock(gateway, provider, data, media_type, expected):
    provider.answer(converse.WIRE.reply(HELLO, stream=False))
    part = {"type": "file", "file": {"filename": "a", "file_data": files.data_url(data, media_type)}}
    assert gateway.chat(converse.WIRE.model, [part]).status_code == 200
    assert expected in json.dumps(provider.sent)
