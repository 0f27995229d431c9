"""What a remote provider is sent. tests/contract/test_hidden_values.py has generated conversations."""

import json
import unicodedata
from base64 import b64decode
from random import Random

import pytest

from tests.contract.wires import messages, responses
from tests.gateway.privacy.values import EMAIL, KEY, PASSWORD, PLACEHOLDER, REMOTE, echo, placeholders_in, text_of
from tests.support import files
from tests.support.made_up_keys import make_jwt, make_private_key
from tests.support.openai_wire import error_of, message_of, says, tool_call
from tests.support.provider import Reply, whole
from tests.support.rows import KEYS


def ask(server, conversation, **fields):
    return server.http.post("/v1/chat/completions", json={"model": REMOTE, "messages": conversation, **fields})


def user(content):
    return {"role": "user", "content": content}


def call(arguments):
    result = {"role": "tool", "tool_call_id": "call_1", "content": "Done."}
    return [{"role": "assistant", "tool_calls": [tool_call("call_1", "save", arguments)]}, result]


def test_the_header_counts_distinct_values_by_kind(hiding, provider):
    provider.answer(echo)
    text = f"{EMAIL} has {KEY}, {KEY} and {KEYS['MISTRAL_API_KEY']} for Project Heron."
    response = hiding.chat(REMOTE, text)
    assert text_of(response) == text
    assert response.headers["x-hobgate-hidden"] == "secrets=2,email=1,terms=1"
    assert PLACEHOLDER.sub("*", provider.sent["messages"][0]["content"]) == "* has *, * and * for *."
    assert "x-hobgate-hidden" not in hiding.chat(REMOTE, "Nothing here.").headers


def test_a_local_target_gets_the_real_text(hiding, provider):
    provider.answer(echo)
    response = hiding.chat("lab:m", KEY)
    assert provider.sent["messages"][0]["content"] == KEY
    assert "x-hobgate-hidden" not in response.headers


def test_nothing_is_hidden_unless_it_is_set_or_asked_for(gateway, provider):
    provider.answer(echo)
    gateway.chat(REMOTE, f"{KEY} {EMAIL}")
    assert not placeholders_in(provider.sent)
    response = gateway.chat(REMOTE, f"{KEY} {EMAIL}", headers={"x-hobgate-hide": "email"})
    assert response.headers["x-hobgate-hidden"] == "email=1"
    response = gateway.chat(REMOTE, KEY, headers={"x-hobgate-hide": "secret"})
    assert error_of(response) == (400, "invalid_input") and "secrets" in message_of(response)
    assert len(provider.requests) == 2
    assert "add --hide secrets" in gateway.log


def test_a_client_cannot_turn_hiding_off(hiding, provider):
    provider.answer(echo)
    assert hiding.chat(REMOTE, KEY, headers={"x-hobgate-hide": "none"}).headers["x-hobgate-hidden"] == "secrets=1"
    assert "add --hide" not in hiding.log


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("PROJECT  heron, project_heron, ProjectHeronClient", "*, *, *Client"),
        ("Project\r\n  Heron.", "*."),
        (r'{"a": "x\nproject\nheron"}', r'{"a": "x\n*"}'),
        ("Ann Leeds, Ann Lee, a channel, Annual", "* Leeds, *, a channel, Annual"),
        (unicodedata.normalize("NFD", "🌊 café zoë!"), "🌊 *!"),
        ("それは青鷺です", "それは*です"),
        ("help@heron.example in Ann Arbor", "help@heron.example in Ann Arbor"),
        ("self-help@heron.example", "*"),
    ],
)
def test_terms_are_hidden_however_they_are_written_unless_allowed(hiding, provider, text, sent):
    provider.answer(echo)
    assert text_of(hiding.chat(REMOTE, text)) == text
    assert PLACEHOLDER.sub("*", provider.sent["messages"][0]["content"]) == sent


def test_a_term_that_is_a_protocols_name_loses_none_of_its_fields(hiding, provider):
    provider.answer(whole({"candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}]}))
    safety = [{"category": "HARM_CATEGORY_HATE_SPEECH", "threshold": "BLOCK_NONE"}]
    body = {"contents": [{"parts": [{"text": "Gemini"}]}], "safetySettings": safety}
    assert hiding.http.post("/v1beta/models/gemini:gemini-2.5-flash:generateContent", json=body).is_success
    assert provider.sent["safetySettings"] == safety and placeholders_in(provider.sent)


def test_a_term_leaves_the_words_of_a_protocol_and_of_a_schema_alone(hiding, provider):
    provider.answer(messages.message([{"type": "text", "text": "Hi"}], stream=False))

    def settings(name):
        properties = {name: {"type": "array", "items": {"enum": [name]}, "maxItems": 3}}
        schema = {"type": "object", "properties": properties, "required": [name]}
        search = {"type": "web_search_20250305", "name": "web_search", "max_uses": 3}
        tools = [search, {"name": "save", "input_schema": schema}]
        return {"tools": tools, "output_config": {"effort": "max"}, "metadata": {"user_id": name}}

    body = {"model": "claude:claude-opus-4-6", "max_tokens": 99, "messages": [user("Hi")]}
    assert hiding.http.post("/v1/messages", json=body | settings("items")).is_success
    (placeholder,) = set(placeholders_in(provider.sent))
    assert provider.sent == body | settings(placeholder) | {"model": "claude-opus-4-6"}


def test_a_value_has_one_placeholder_in_an_older_function_call_too(hiding, provider):
    provider.answer(says("Hi"))
    password = 'a"b\\c9Xk2'
    earlier_call = {"name": "save", "arguments": json.dumps({"text": password})}
    result = {"role": "function", "name": "save", "content": "Done."}
    ask(hiding, [user(f"password = '{password}'"), {"role": "assistant", "function_call": earlier_call}, result])
    first, second = placeholders_in(provider.sent)
    assert first == second


def test_reasoning_that_a_client_sends_back_keeps_its_placeholders(hiding, provider):
    provider.answer(says("Hi"))
    ask(hiding, [user(KEY)])
    (placeholder,) = placeholders_in(provider.sent)
    details = [{"type": "reasoning.text", "text": f"{placeholder} or {EMAIL}"}]
    earlier = {"role": "assistant", "content": "Hi", "reasoning_details": details}
    ask(hiding, [user(KEY), earlier, user("Go on.")], model="openrouter:minimax/minimax-m2")
    (sent,) = provider.sent["messages"][1]["reasoning_details"]
    assert sent["text"].startswith(f"{placeholder} or HIDDEN_EMAIL_")


def test_many_long_values_are_hidden(hiding, provider):
    provider.answer(says("Hi"))
    tokens = [make_jwt(Random(number)) + "Ab3" * 1100 for number in range(400)]
    assert hiding.chat(REMOTE, " ".join(tokens)).headers["x-hobgate-hidden"] == "secrets=400"


def test_a_password_is_hidden_wherever_the_conversation_repeats_it(hiding, provider):
    provider.answer(says("Hi"))
    earlier = [user(f"Is it {PASSWORD}?"), *call(json.dumps({"text": f"x{PASSWORD}"}).replace("&", "\\u0026"))]
    ask(hiding, earlier)
    assert not placeholders_in(provider.sent)
    ask(hiding, [*earlier, user(f"DB_PASSWORD={PASSWORD}")])  # The earlier messages are remembered as clean.
    assert len(placeholders_in(provider.sent)) == 3 and len(set(placeholders_in(provider.sent))) == 1


def test_a_password_that_is_a_plain_word_is_hidden_only_where_it_is_one(hiding, provider):
    provider.answer(echo)
    hiding.chat(REMOTE, "Is marigold up at redis://app:marigold@db/0?")
    assert PLACEHOLDER.sub("*", provider.sent["messages"][0]["content"]) == "Is marigold up at redis://app:*@db/0?"


def test_arguments_are_read_with_their_names_and_numbers(hiding, provider):
    provider.answer(says("Hi"))
    arguments = {"password": 'a"b\\c9Xk2', "card": 4111111111111111, "count": 1234567, "to": {EMAIL: [True, None]}}
    ask(hiding, [user("Save it."), *call(json.dumps(arguments))])
    sent = PLACEHOLDER.sub("*", provider.sent["messages"][1]["tool_calls"][0]["function"]["arguments"])
    assert json.loads(sent) == {"password": "*", "card": "*", "count": 1234567, "to": {"*": [True, None]}}


@pytest.mark.parametrize(
    "arguments", ['{"a": "KEY", "a": ""}', '\ufeff{"a": "KEY"}', '{"a": "KEY \\ud83d"}', '{"a": "KEY']
)
def test_arguments_that_are_no_proper_json_are_read_too(hiding, provider, arguments):
    provider.answer(says("Hi"))
    response = ask(hiding, [user("Save it."), *call(arguments.replace("KEY", KEY))])
    assert response.headers["x-hobgate-hidden"] == "secrets=1" and KEY.encode() not in provider.requests[-1].body


def test_fields_that_hobgate_does_not_know_are_read_too(hiding, provider):
    provider.answer(says("Hi"))
    schema = {"type": "object", "properties": {"id": {"description": EMAIL, "enum": [EMAIL]}}}
    response = ask(
        hiding,
        [user("Hi")],
        tools=[{"type": "function", "function": {"name": "project_heron", "parameters": schema}}],
        user=EMAIL,
        stop=[KEY],
        store=True,
        metadata={"id": EMAIL},
        prediction={"type": "content", "content": KEY},
    )
    assert response.headers["x-hobgate-hidden"] == "secrets=1,email=1,terms=1"
    assert len(placeholders_in(provider.sent)) == 7


def test_a_private_key_keeps_its_lines(hiding, provider):
    provider.answer(echo)
    lines, secret_lines = make_private_key(Random(3))
    text = "".join(f"{number:6}→{line}\r\n" for number, line in enumerate(lines, 1))
    response = hiding.chat(REMOTE, text)
    assert text_of(response) == text and response.headers["x-hobgate-hidden"] == "secrets=1"
    for line in secret_lines:
        text = text.replace(line, "*")
    assert PLACEHOLDER.sub("*", provider.sent["messages"][0]["content"]) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_document_is_read_in_any_encoding(hiding, provider, encoding):
    provider.answer(messages.message([{"type": "text", "text": "Hi"}], stream=False))
    data = files.base64(f"Très secret: {KEY}".encode(encoding))
    file = {"type": "file", "file": {"filename": "notes", "file_data": f"data:application/octet-stream;base64,{data}"}}
    assert ask(hiding, [user([file])], model="claude:claude-sonnet-4-6").is_success
    assert "Très secret: HIDDEN_SECRET_" in json.dumps(provider.sent, ensure_ascii=False)


def test_a_pdf_goes_as_text_only_if_it_has_something_to_hide(hiding, provider):
    provider.answer(says("Hi"))

    def send(data):
        url = f"data:application/pdf;base64,{files.base64(data)}"
        return ask(hiding, [user([{"type": "file", "file": {"filename": "a.pdf", "file_data": url}}])])

    for data in (files.pdf("Herons wade"), files.pdf("")):
        assert "x-hobgate-dropped" not in send(data).headers
        assert b64decode(provider.sent["messages"][0]["content"][0]["file"]["file_data"].partition(",")[2]) == data
    response = send(files.pdf("Herons wade", "wide " * 100 + EMAIL))
    assert response.headers["x-hobgate-dropped"] == "messages.document:pdf-sent-as-text"
    assert "Herons wade" in json.dumps(provider.sent) and placeholders_in(provider.sent)


def test_a_responses_clients_items_keep_their_ids_and_parts(hiding, provider):
    provider.answer(responses.response([responses.text_item("Hi")], stream=False))

    def reply(number, *texts):
        content = [{"type": "output_text", "text": text, "annotations": []} for text in texts]
        return {
            "type": "message",
            "role": "assistant",
            "id": f"msg_{number}",
            "phase": "commentary",
            "content": content,
        }

    items = [user("Who?"), reply(1, f"It is {EMAIL}.", "Yes."), reply(2, KEY), user("Thanks.")]
    assert hiding.http.post("/v1/responses", json={"model": "resp:gpt-5.6", "input": items, "store": False}).is_success
    sent = json.loads(PLACEHOLDER.sub("*", json.dumps(provider.sent["input"])))
    assert sent[1:3] == [reply(1, "It is *.", "Yes."), reply(2, "*")]


@pytest.mark.parametrize(
    ("path", "body", "reply"),
    [
        ("/v1/embeddings", {"input": [KEY]}, whole({"data": [{"index": 0, "embedding": [1.0]}]})),
        ("/api/embed", {"input": KEY}, whole({"data": [{"index": 0, "embedding": [1.0]}]})),
        (
            "/v1/rerank",
            {"model": "jina:m", "query": KEY, "documents": [{"text": KEY}]},
            whole({"results": [{"index": 0, "relevance_score": 1}]}),
        ),
        (
            "/v1/completions",
            {"model": "openai:gpt-3.5-turbo-instruct", "prompt": KEY, "suffix": KEY},
            whole({"choices": [{"index": 0, "text": "Hi", "finish_reason": "stop"}]}),
        ),
        ("/v1/audio/speech", {"input": KEY, "voice": "a", "instructions": KEY}, Reply([b"ID3"], 200, "audio/mpeg")),
        ("/v1/images/generations", {"prompt": KEY}, whole({"data": [{"b64_json": "AA=="}]})),
    ],
)
def test_every_kind_of_request_is_read(gateway, provider, path, body, reply):
    provider.answer(reply)
    response = gateway.http.post(path, json={"model": "openai:m"} | body, headers={"x-hobgate-hide": "secrets"})
    assert response.headers.get("x-hobgate-hidden") == "secrets=1", response.text
    assert KEY not in json.dumps(provider.sent)


@pytest.mark.parametrize(("path", "field"), [("/v1/embeddings", "input"), ("/v1/completions", "prompt")])
def test_token_ids_are_refused_since_they_cannot_be_read(hiding, provider, path, field):
    response = hiding.http.post(path, json={"model": "openai:m", field: [[1, 2, 3]]})
    assert error_of(response) == (400, "invalid_input") and "Send text" in message_of(response)
    assert not provider.requests


def test_too_many_values_are_refused(hiding, provider):
    response = hiding.chat(REMOTE, "Ann " * 100_001)
    assert error_of(response) == (400, "invalid_input") and "over 100,000 values" in message_of(response)
    assert not provider.requests
