"""What each family on Bedrock is sent. The strict fake refuses a request that lacks a repair."""

import json

import pytest

from tests.contract.wires.converse import converse
from tests.support import files
from tests.support.sdk import HELLO
from tests.support.tool_loop import TOOLS

CLAUDE = "us.anthropic.claude-sonnet-4-6"
NOVA = "us.amazon.nova-pro-v1:0"
FAMILIES = [
    CLAUDE,
    NOVA,
    "us.anthropic.claude-fable-5",
    "amazon.nova-micro-v1:0",
    "amazon.titan-text-premier-v1:0",
    "us.meta.llama4-maverick-17b-instruct-v1:0",
    "mistral.pixtral-large-2502-v1:0",
    "mistral.mistral-large-3-675b-instruct",
    "cohere.command-r-plus-v1:0",
    "writer.palmyra-x5-v1:0",
    "us.deepseek.r1-v1:0",
    "qwen.qwen3-vl-235b-a22b",
    "moonshotai.kimi-k2.5",
    "openai.gpt-oss-120b-1:0",
    "us.openai.gpt-6-astra",
    "us.xai.grok-4.6",
    "zai.glm-5.3",
]
MARK = {"cache_control": {"type": "ephemeral"}}
HOUR_MARK = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
POINT = {"cachePoint": {"type": "default"}}
TOOL = {"name": "f", "input_schema": {"type": "object"}}
USE = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}


@pytest.fixture
def ask(gateway, provider):
    """Sends a Messages request that must be served, and returns the names that were dropped."""

    def ask(model, *contents, betas="", **fields):
        provider.answer(converse([{"text": '{"port": "Vigo"}'}], False))
        roles = ("user", "assistant")
        messages = [{"role": roles[index % 2], "content": content} for index, content in enumerate(contents)]
        body = {"model": f"bedrock:{model}", "max_tokens": 32_000, "messages": messages or HELLO, **fields}
        response = gateway.http.post("/v1/messages", json=body, headers={"anthropic-beta": betas})
        assert response.is_success, response.text
        return set(response.headers.get("x-hobgate-dropped", "").split(", ")) - {""}

    return ask


def text(words="Hi"):
    return {"type": "text", "text": words}


def file(kind, data, media_type, **fields):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": files.base64(data)}, **fields}


def pdf(words="High tide", **fields):
    return file("document", files.pdf(words), "application/pdf", **fields)


def result(*blocks, **fields):
    return {"type": "tool_result", "tool_use_id": "a", "content": list(blocks), **fields}


def sent_blocks(provider, kind):
    return [block[kind] for message in provider.sent["messages"] for block in message["content"] if kind in block]


@pytest.mark.parametrize("model", FAMILIES)
def test_every_family_takes_an_agents_conversation(ask, provider, model):
    thinking = {"type": "thinking", "thinking": "Hm", "signature": "signed"}
    failure = result(text("No port"), file("image", files.image(0), "image/png"), pdf(), is_error=True)
    ask(
        model,
        [text() | MARK],
        [thinking, USE],
        [failure, text("Try this"), pdf("Low tide")],
        system="Be brief.",
        tools=[TOOL | {"strict": True}],
        temperature=0.5,
        top_p=0.5,
        stop_sequences=["END", "\n"],
        output_config={"effort": "max", "format": {"type": "json_schema", "schema": SCHEMA}},
        betas="context-1m-2025-08-07",
    )
    sent = json.dumps(provider.sent)
    assert [words for words in ("Be brief.", "No port", "Try this", "port\\") if words not in sent] == []


@pytest.mark.parametrize(
    ("model", "dropped"),
    [
        ("us.openai.gpt-5.6-sol", "temperature, top_p, stop"),
        ("us.xai.grok-4.6", "temperature, top_p, stop"),
        ("openai.gpt-oss-120b-1:0", "stop"),
        ("moonshotai.kimi-k2.5", "stop"),
        ("mistral.mistral-large-3-675b-instruct", "stop"),
        (NOVA, None),
    ],
)
def test_a_parameter_that_a_family_refuses_is_named(gateway, provider, model, dropped):
    provider.answer(converse([{"text": "Hi"}], False))
    response = gateway.chat(f"bedrock:{model}", temperature=0.5, top_p=0.5, stop=["END"], tools=TOOLS)
    assert (response.status_code, response.headers.get("x-hobgate-dropped")) == (200, dropped)


@pytest.mark.parametrize("model", ["us.anthropic.claude-fable-5", NOVA])
def test_a_schema_that_bedrock_would_refuse_is_asked_for_in_words(ask, provider, model):
    dropped = ask(model, max_tokens=100, output_config={"format": {"type": "json_schema", "schema": SCHEMA}})
    assert dropped == {"response_format"}
    assert json.loads(provider.sent["system"][0]["text"].rpartition("Schema: ")[2]) == SCHEMA


def test_documents_get_their_formats_and_legal_names_of_their_own(ask, provider):
    table = file("document", b"a,b", "text/csv", title="Marées  2027.csv")
    assert ask(CLAUDE, [table, table, pdf(title="潮"), pdf(), pdf(title="document (4)")]) == set()
    assert [(document["format"], document["name"]) for document in sent_blocks(provider, "document")] == [
        ("csv", "Marees 2027 csv"),
        ("csv", "Marees 2027 csv (2)"),
        ("pdf", "document"),
        ("pdf", "document (4)"),
        ("pdf", "document (4) (5)"),
    ]


def test_a_sixth_document_and_one_of_another_type_go_as_text(ask, provider):
    documents = [file("document", b'{"port": 1}', "application/json"), *(pdf(f"Tide {number}") for number in range(6))]
    assert ask(CLAUDE, documents) == {"messages.document:pdf-sent-as-text"}
    assert len(sent_blocks(provider, "document")) == 5
    assert [words.splitlines()[1] for words in sent_blocks(provider, "text")] == ['{"port": 1}', "Tide 5"]


def test_a_result_holds_its_files_and_its_failure_where_the_model_takes_them(ask, provider):
    failure = result(text("No port"), file("image", files.image(0), "image/png"), pdf(), is_error=True)
    ask(CLAUDE, "Hi", [USE], [failure], tools=[TOOL])
    (sent,) = sent_blocks(provider, "toolResult")
    assert (sent["status"], [kind for block in sent["content"] for kind in block]) == (
        "error",
        ["text", "image", "document"],
    )
    ask("moonshotai.kimi-k2.5", "Hi", [USE], [failure], tools=[TOOL])
    (sent,) = sent_blocks(provider, "toolResult")
    assert "failed" in sent["content"][0]["text"]
    assert (len(sent_blocks(provider, "image")), len(sent_blocks(provider, "document"))) == (1, 1)


def test_a_failure_is_still_one_when_no_tool_is_offered(ask, provider):
    ask(CLAUDE, "Hi", [USE], [result(text("No port"), is_error=True)])
    assert sent_blocks(provider, "text")[-2:] == ["The error of the tool call a:", "No port"]


@pytest.mark.parametrize(
    ("model", "betas", "sent", "dropped"),
    [
        (CLAUDE, "context-1m-2025-08-07, effort-2025-11-24", ["context-1m-2025-08-07", "effort-2025-11-24"], set()),
        (CLAUDE, "unheard-of,effort-2025-11-24", ["effort-2025-11-24"], {"anthropic-beta"}),
        (NOVA, "effort-2025-11-24", None, {"anthropic-beta"}),
    ],
)
def test_beta_flags_are_passed_on_or_named(ask, provider, model, betas, sent, dropped):
    assert ask(model, betas=betas, max_tokens=100) == dropped
    assert provider.sent.get("additionalModelRequestFields", {}).get("anthropic_beta") == sent


def test_a_clients_cache_marks_become_the_only_cache_points(ask, provider):
    table = file("document", b"a,b", "text/csv")
    contents = ([text(), table | MARK], [USE], [result(text() | MARK), text()])
    assert ask(CLAUDE, *contents, tools=[TOOL | HOUR_MARK], system=[text() | MARK, text()]) == set()
    assert provider.sent["toolConfig"]["tools"][1] == {"cachePoint": {"type": "default", "ttl": "1h"}}
    assert provider.sent["system"] == [{"text": "Hi"}, POINT, {"text": "Hi"}]
    places = [[block == POINT for block in message["content"]] for message in provider.sent["messages"]]
    assert places == [[False, False, False, True], [False], [False, True, False]]


def test_a_mark_on_the_request_is_one_on_its_last_block(ask, provider):
    assert ask(CLAUDE, "Hi", system="Be brief.", **MARK) == set()
    assert (provider.sent["messages"][0]["content"][-1], len(provider.sent["system"])) == (POINT, 1)


@pytest.mark.parametrize(
    ("model", "blocks", "dropped"),
    [
        (CLAUDE, [text() | MARK] * 5, "cache_control"),
        (CLAUDE, [text() | MARK, text() | HOUR_MARK], "cache_control.ttl"),
        ("anthropic.claude-sonnet-4-20250514-v1:0", [text() | HOUR_MARK], "cache_control.ttl"),
        (NOVA, [text() | MARK], "messages.cache_control"),
    ],
)
def test_a_mark_that_bedrock_would_refuse_is_named(ask, model, blocks, dropped):
    assert ask(model, blocks, max_tokens=100) == {dropped}
