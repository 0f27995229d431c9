"""Each vendor of Chat Completions and Responses gets a request in the form that it takes. The fakes are strict."""

import pytest

from tests.contract.wires import responses as responses_wire
from tests.support import files
from tests.support.openai_wire import says, tool, tool_call
from tests.support.recorded import Said

USER = {"role": "user", "content": "Hello"}
JSON_MODE = {"type": "json_object"}
PDF_URL = files.data_url(files.pdf("High tide is at six."))
PDF_PART = {"type": "file", "file": {"filename": "tides.pdf", "file_data": PDF_URL}}
CLOSED = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


@pytest.fixture(autouse=True)
def answering(provider):
    def reply(asked):
        if asked.path.endswith("/responses"):
            return responses_wire.WIRE.reply(Said("{}", finish="stop", usage=(1, 1, 0, 0)), stream=False)
        return says("{}")(asked)

    provider.answer(reply)


def dropped_by(response):
    """Return the names in the header of a reply, which must be a success."""
    assert response.status_code == 200, response.text
    return response.headers.get("x-hobgate-dropped", "")


def function(parameters, **more):
    return {"type": "function", "function": {"name": "f", "parameters": parameters, **more}}


def turn_with_calls(*calls, result="Done"):
    results = [{"role": "tool", "tool_call_id": call["id"], "content": result} for call in calls]
    return [USER, {"role": "assistant", "tool_calls": list(calls)}, *results]


def roles_in(body):
    return [message["role"] for message in body["messages"]]


@pytest.mark.parametrize("model", ["vllm:Qwen/Qwen3.5-9B", "llamacpp:default", "lab:qwen3.6-27b"])
def test_a_chat_template_gets_one_leading_system_message(gateway, provider, model):
    items = [{"role": "developer", "content": "Be brief."}, USER, {"role": "developer", "content": "Stop now."}]
    response = gateway.http.post("/v1/responses", json={"model": model, "instructions": "Be kind.", "input": items})
    assert dropped_by(response) == ""
    assert provider.sent["messages"] == [
        {"role": "system", "content": "Be kind.\n\nBe brief."},
        USER,
        {"role": "user", "content": "Stop now."},
    ]


def test_a_chat_template_gets_a_user_and_one_prefill(gateway, provider):
    said = [{"role": "assistant", "content": text} for text in ("One.", "Two.")]
    dropped_by(gateway.chat("llamacpp:qwen3.5", messages=[{"role": "system", "content": "Count."}, *said]))
    assert roles_in(provider.sent) == ["system", "user", "assistant"]
    assert provider.sent["messages"][-1]["content"] == "One.\n\nTwo."


def test_llama_gets_one_call_at_a_time(gateway, provider):
    dropped_by(gateway.chat("vllm:Llama-3.1-8B", messages=turn_with_calls(tool_call("a", "f"), tool_call("b", "g"))))
    _, first_call, first_result, second_call, second_result = provider.sent["messages"]
    assert (first_call["tool_calls"], first_result["tool_call_id"]) == ([tool_call("a", "f")], "a")
    assert (second_call["tool_calls"], second_result["tool_call_id"]) == ([tool_call("b", "g")], "b")


@pytest.mark.parametrize(
    ("model", "roles"),
    [
        ("llamacpp:gemma-3-12b-it", ["system", "user", "assistant", "user"]),
        ("vllm:google/gemma-2-9b-it", ["user", "assistant", "user"]),
        ("vllm:mistralai/Mistral-Nemo", ["user", "assistant", "tool", "assistant", "user"]),
        ("mistral:mistral-small-latest", ["user", "assistant", "tool", "assistant", "user"]),
    ],
)
def test_the_user_can_speak_after_a_result(gateway, provider, model, roles):
    dropped_by(gateway.chat(model, messages=[*turn_with_calls(tool_call("call_1", "f")), USER], tools=[tool("f")]))
    assert roles_in(provider.sent) == roles


def test_a_pdf_goes_in_the_part_that_the_vendor_reads(gateway, provider):
    assert dropped_by(gateway.chat("openai:gpt-4.1", [PDF_PART])) == ""
    assert provider.sent["messages"][0]["content"] == [PDF_PART]
    assert dropped_by(gateway.chat("mistral:mistral-small-latest", [PDF_PART])) == ""
    part = {"type": "document_url", "document_url": PDF_URL, "document_name": "tides.pdf"}
    assert provider.sent["messages"][0]["content"] == [part]


@pytest.mark.parametrize("model", ["deepseek:deepseek-v4-pro", "groq:m", "grok:grok-4", "vllm:m", "lmstudio:m"])
def test_a_vendor_that_reads_no_pdf_gets_its_text(gateway, provider, model):
    assert dropped_by(gateway.chat(model, [PDF_PART])) == "messages.document:pdf-sent-as-text"
    assert "High tide is at six." in provider.requests[0].body.decode()


@pytest.mark.parametrize("model", ["openai:gpt-4.1", "openai:gpt-5-codex", "deepseek:m", "groq:m"])
def test_json_mode_gets_the_word_that_it_needs(gateway, provider, model):
    assert dropped_by(gateway.chat(model, response_format=JSON_MODE)) == ""
    assert len(provider.sent.get("messages") or provider.sent["input"]) == 2
    dropped_by(gateway.chat(model, "Answer in Json.", response_format=JSON_MODE))
    assert len(provider.sent.get("messages") or provider.sent["input"]) == 1


@pytest.mark.parametrize("model", ["deepseek:deepseek-v4-pro", "groq:llama-3.3-70b-versatile"])
def test_a_model_that_takes_no_schema_is_told_it_in_words(gateway, provider, model):
    wanted = {"type": "json_schema", "json_schema": {"name": "answer", "schema": CLOSED}}
    assert dropped_by(gateway.chat(model, response_format=wanted)) == "response_format.schema"
    assert provider.sent["response_format"] == JSON_MODE
    assert '"additionalProperties":false' in provider.sent["messages"][0]["content"]


def test_groq_is_asked_for_json_in_words_beside_tools(gateway, provider):
    assert dropped_by(gateway.chat("groq:m", tools=[tool("f")], response_format=JSON_MODE)) == "response_format"
    assert "JSON" in provider.sent["messages"][0]["content"]


def test_openai_gets_items_for_every_array(gateway, provider):
    def schema(**items):
        rows = {"anyOf": [{"type": "array", "items": {"type": ["array", "null"], **items}}]}
        return {"type": "object", "properties": {"rows": rows, "type": {"default": {"type": "array"}}}}

    assert dropped_by(gateway.chat("openai:gpt-4.1", tools=[function(schema())])) == ""
    assert provider.sent["tools"] == [function(schema(items={}))]


def holding(inner):
    return CLOSED | {"properties": {"inner": inner}, "required": ["inner"]}


def nested(levels):
    return holding(nested(levels - 1)) if levels > 1 else CLOSED


@pytest.mark.parametrize(
    ("schema", "stays_strict"),
    [
        (nested(10), True),
        (nested(11), False),
        (holding({"type": "string", "pattern": r"\(?=a"}), True),
        (holding({"type": "string", "pattern": "(?!a)b"}), False),
        (holding({"$ref": "#"}), True),
        (holding({"$ref": "#/properties/inner"}), False),
    ],
)
def test_a_schema_is_strict_only_within_openais_subset(gateway, provider, schema, stays_strict):
    response = gateway.chat("openai:gpt-4.1", tools=[function(schema, strict=True)])
    assert dropped_by(response) == ("" if stays_strict else "tools.strict")
    assert provider.sent["tools"] == [function(schema, strict=stays_strict)]


def test_a_custom_tool_with_a_refused_name_goes_as_a_function(gateway, provider):
    tools = [{"type": "custom", "custom": {"name": name}} for name in ("patch", "files.patch")]
    dropped_by(gateway.chat("openai:gpt-5", tools=tools))
    assert [sent["type"] for sent in provider.sent["tools"]] == ["custom", "function"]


@pytest.mark.parametrize(
    ("model", "asked", "field", "sent"),
    [
        ("openai:gpt-5-codex", 1, "max_output_tokens", 16),
        ("openai:gpt-4o-mini", 32_000, "max_completion_tokens", 16_384),
        ("openai:gpt-4.1", 64_000, "max_completion_tokens", 32_768),
        ("deepseek:deepseek-flash", 1_000_000, "max_tokens", 393_216),
    ],
)
def test_the_limit_on_the_output_is_brought_within_the_models(gateway, provider, model, asked, field, sent):
    response = gateway.http.post("/v1/messages", json={"model": model, "max_tokens": asked, "messages": [USER]})
    assert dropped_by(response) == "max_tokens"
    assert provider.sent[field] == sent


@pytest.mark.parametrize(
    ("model", "asked", "sent"),
    [
        ("openai:gpt-5-pro", "medium", "high"),
        ("openai:gpt-5.2-pro", "low", "medium"),
        ("openai:gpt-5.3-codex", "xhigh", "xhigh"),
        ("openai:gpt-5.6", "max", "max"),
        ("openai:gpt-5-search-api", "low", None),
        ("mistral:mistral-small-latest", "low", "high"),
        ("mistral:mistral-large-latest", "none", "low"),
        ("mistral:codestral-latest", "low", None),
        ("groq:openai/gpt-oss-120b", "xhigh", "high"),
        ("groq:qwen/qwen3-32b", "none", "none"),
        ("groq:qwen/qwen3-32b", "high", None),
        ("groq:llama-3.3-70b-versatile", "low", None),
    ],
)
def test_an_effort_is_one_that_the_model_has(gateway, provider, model, asked, sent):
    assert dropped_by(gateway.chat(model, reasoning_effort=asked)) == ("" if sent else "reasoning_effort")
    assert provider.sent.get("reasoning", {}).get("effort", provider.sent.get("reasoning_effort")) == sent


@pytest.mark.parametrize("model", ["openai:gpt-5", "openai:gpt-5-pro", "openai:o3", "groq:m", "mistral:m"])
def test_logprobs_are_named_where_the_model_has_none(gateway, provider, model):
    assert dropped_by(gateway.chat(model, logprobs=True, top_logprobs=2)) == "logprobs"
    assert b"logprobs" not in provider.requests[0].body


@pytest.mark.parametrize("include", [["message.output_text.logprobs"], []])
def test_a_responses_client_gets_no_logprobs_from_a_model_that_reasons(gateway, provider, include):
    body = {"model": "openai:gpt-5-pro", "input": "Hi", "include": include, "top_logprobs": 2}
    assert dropped_by(gateway.http.post("/v1/responses", json=body)) == "logprobs"
    assert provider.sent["include"] == ["reasoning.encrypted_content"]


def test_logprobs_reach_a_model_that_is_not_reasoning(gateway, provider):
    assert dropped_by(gateway.chat("openai:gpt-5.2", logprobs=True)) == ""
    assert provider.sent["logprobs"] is True


@pytest.mark.parametrize("model", ["openai:gpt-4.1", "groq:m", "mistral:m"])
def test_another_vendors_field_is_named(gateway, provider, model):
    assert dropped_by(gateway.chat(model, top_k=5, store=False, user="ann")) == "top_k"


def test_mistral_gets_no_unknown_field_inside_a_request(gateway, provider):
    messages = [
        {"role": "user", "name": "Ana", "content": [{"type": "text", "text": "Hi", "cache_control": {"type": "x"}}]},
        {"role": "assistant", "content": "Hel", "prefix": True},
    ]
    tools = [{"type": "function", "function": {"name": "f"}, "defer_loading": True}]
    response = gateway.chat("mistral:m", messages=messages, tools=tools, safe_prompt=True)
    assert dropped_by(response) == "tools.defer_loading, messages.name, messages.cache_control"
    assert provider.sent["messages"] == [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}, messages[1]]
    assert (provider.sent["tools"], provider.sent["safe_prompt"]) == ([tool("f")], True)


def test_xai_goes_on_after_a_broken_call_and_a_gif(gateway, provider):
    gif = {"type": "image_url", "image_url": {"url": files.data_url(files.image(1, "gif"), "image/gif")}}
    response = gateway.chat("grok:grok-4", messages=turn_with_calls(tool_call("a", "f", '{"port'), result=[gif]))
    assert dropped_by(response) == "messages.image"
    _, call, result = provider.sent["input"]
    assert call["arguments"] == '{"invalid_json":"{\\"port"}'
    assert "image/gif" in result["output"]


def test_foundry_names_the_limit_as_each_family_does(start_gateway, provider):
    env = {"AZURE_FOUNDRY_API_KEY": "key", "AZURE_FOUNDRY_ENDPOINT_0": provider.url}
    gateway = start_gateway("--allow-remote", env=env)
    for model in ("gpt-5-mini", "o4-mini", "gpt-6-sol", "Llama-4-Scout"):
        dropped_by(gateway.chat(f"azure-foundry:{model}", max_tokens=50))
    assert [asked.json.get("max_completion_tokens") for asked in provider.requests] == [50, 50, 50, None]
