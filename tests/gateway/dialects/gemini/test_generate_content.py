"""Gemini's dialect for chat, through the google-genai SDK and as plain HTTP."""

import base64
import json

import pytest
from google.genai import errors, types

from tests.contract.wires import chat_completions, converse, generate_content, messages, ollama_native, responses
from tests.contract.wires.generate_content import candidate, chunks, generated
from tests.support.dialects import run_example
from tests.support.gateway import run_command
from tests.support.genai import gemini_sdk, generate, model_turn, status_of, user
from tests.support.openai_wire import call_chunk, chunk, completion, events_of, says, stream, tool_call
from tests.support.provider import RESET, sse, whole
from tests.support.recorded import Said
from tests.support.rows import every_row

WIRES = [module.WIRE for module in (chat_completions, converse, generate_content, messages, ollama_native, responses)]
GEMINI = generate_content.WIRE.model
USAGE = (20, 9, 0, 0)
SSE = "streamGenerateContent?alt=sse"
WEATHER = {"name": "weather", "parameters": {"type": "OBJECT", "properties": {"city": {"type": "STRING"}}}}
TOOLS = [{"functionDeclarations": [WEATHER]}]
THINKING = {"thinking_config": {"include_thoughts": True, "thinking_budget": 2000}}
BYTES = b"\xfb\xff\xfe picture"
"""The two alphabets of base64 spell these bytes differently."""
BASE64 = base64.b64encode(BYTES).decode()


@pytest.fixture(scope="module")
def sdk(gateway):
    with gemini_sdk(gateway) as client:
        yield client


def send(chat, message, streams):
    replies = list(chat.send_message_stream(message)) if streams else [chat.send_message(message)]
    return [part for reply in replies for part in reply.parts], replies[-1]


def call(name, **fields):
    return {"functionCall": {"name": name, "args": {}, **fields}}


def result(name, response, **fields):
    return {"functionResponse": {"name": name, "response": response, **fields}}


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("wire", WIRES, ids=lambda wire: wire.model)
def test_the_sdk_runs_a_tool_loop_with_every_protocol(sdk, provider, wire, streams):
    calls = [("weather", {"city": "Oslo"}), ("weather", {"city": "Lima"})]
    provider.answer(
        wire.reply(Said("On it.", "Hmm.", calls=calls, finish="tool_calls", usage=USAGE), streams),
        wire.reply(Said("Cold.", finish="stop", usage=USAGE), streams),
    )
    chat = sdk.chats.create(model=wire.model, config={"tools": TOOLS, "system_instruction": "Be brief.", **THINKING})
    parts, _ = send(chat, ["Weather?", types.Part.from_bytes(data=BYTES, mime_type="image/png")], streams)
    assert "".join(part.text for part in parts if part.thought) == "Hmm."
    assert [(part.function_call.name, part.function_call.args) for part in parts if part.function_call] == calls

    results = [types.Part.from_function_response(name="weather", response={"output": text}) for text in ("1", "25")]
    parts, last = send(chat, results, streams)
    assert "".join(part.text for part in parts) == "Cold."
    assert last.candidates[0].finish_reason == "STOP"
    assert last.usage_metadata.total_token_count == 29
    heard = wire.hear(provider.requests[-1])
    assert (heard.system, heard.images, heard.callable) == ("Be brief.", [BASE64], ["weather"])
    assert ("assistant", "On it.") in heard.texts
    assert [call[1:] for call in heard.calls] == calls
    assert heard.results == [(heard.calls[0][0], "1"), (heard.calls[1][0], "25")]


@pytest.mark.parametrize(
    ("wire", "state"), [(messages.WIRE, b'"signature":"sig"'), (responses.WIRE, b'"encrypted_content":"sealed"')]
)
@pytest.mark.parametrize("new_id", [{}, {"id": "weather__1"}], ids=["no id", "another id"])
def test_another_vendors_reasoning_returns_in_the_signature_alone(gateway, provider, wire, state, new_id):
    """Gemini CLI drops thought parts, and renames calls."""
    said = Said(reasoning="Hmm.", calls=[("weather", {})], finish="tool_calls", usage=USAGE)
    provider.answer(wire.reply(said, False))
    fields = {"tools": TOOLS, "generationConfig": {"thinkingConfig": {"thinkingLevel": "HIGH"}}}
    (part,) = generate(gateway, wire.model, **fields).json()["candidates"][0]["content"]["parts"]
    returned = call("weather", **new_id) | {"thoughtSignature": part["thoughtSignature"]}
    history = user("Hello"), model_turn(returned), user(result("weather", {"output": "1"}, **new_id))
    assert generate(gateway, wire.model, *history, **fields).status_code == 200
    assert state in provider.requests[-1].body.replace(b": ", b":")


@pytest.mark.parametrize("streams", [False, True])
def test_claudes_thinking_returns_without_a_call(sdk, provider, streams):
    provider.answer(messages.WIRE.reply(Said("Yes.", "Hmm.", finish="stop", usage=USAGE), streams))
    chat = sdk.chats.create(model=messages.WIRE.model, config=THINKING)
    send(chat, "Really?", streams)
    send(chat, "Why?", streams)
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": "sig"}
    assert provider.sent["messages"][1]["content"] == [thinking, {"type": "text", "text": "Yes."}]


def test_a_request_reaches_gemini_whole(gateway, provider):
    schema = {"type": "object", "properties": {"snake_case": {"type": "string"}}}
    body = {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            user(
                "Look.",
                {
                    "fileData": {"fileUri": "https://example.com/v", "mimeType": "video/mp4"},
                    "videoMetadata": {"fps": 2},
                },
                {"fileData": {"fileUri": "https://example.com/p", "mimeType": "image/png"}},
                {"inlineData": {"mimeType": "audio/wav", "data": BASE64}},
                {"inlineData": {"mimeType": "application/pdf", "data": BASE64}},
            ),
            model_turn(
                {"text": "Hmm.", "thought": True},
                {"executableCode": {"language": "PYTHON", "code": "1"}},
                call("f", id="a") | {"thoughtSignature": BASE64},
                {"text": "And:", "thoughtSignature": "c2ln"},
                call("f", id="b"),
            ),
            user(result("f", {"snake_case": [1]}, id="a", willContinue=False), result("f", {"error": "No."}, id="b")),
        ],
        "tools": [
            {
                "functionDeclarations": [
                    {"name": "f", "description": "F.", "parametersJsonSchema": schema, "behavior": "BLOCKING"}
                ]
            },
            {"googleSearch": {}},
        ],
        "toolConfig": {"functionCallingConfig": {"mode": "VALIDATED"}, "retrievalConfig": {"languageCode": "nb"}},
        "safetySettings": [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_NONE"}],
        "generationConfig": {"topK": 3, "responseModalities": ["TEXT"], "thinkingConfig": {"thinkingBudget": 777}},
    }
    provider.answer(generated([{"text": "Hi"}], False))
    reply = gateway.http.post(f"/v1/models/{GEMINI}:generateContent", json=body)
    assert provider.sent == body
    assert reply.status_code == 200
    assert "x-hobgate-dropped" not in reply.headers


@pytest.mark.parametrize("streams", [False, True])
def test_geminis_reply_arrives_whole(gateway, provider, streams):
    parts = [
        {"executableCode": {"language": "PYTHON", "code": "1"}, "thoughtSignature": "YQ=="},
        {"inlineData": {"mimeType": "image/png", "data": BASE64}},
        call("weather", id="own") | {"thoughtSignature": "Yg=="},
    ]
    fields = {"finishReason": "RECITATION", "groundingMetadata": {"webSearchQueries": ["q"]}, "index": 0}
    usage = {
        "promptTokenCount": 7,
        "totalTokenCount": 7,
        "promptTokensDetails": [{"modality": "TEXT", "tokenCount": 7}],
    }
    document = candidate(*parts, **fields) | {"responseId": "r", "usageMetadata": usage, "unheardOf": 1}
    provider.answer(chunks(document) if streams else whole(document))
    reply = generate(gateway, GEMINI, tools=TOOLS, method=SSE if streams else "generateContent")
    replies = events_of(reply) if streams else [reply.json()]
    candidates = [reply["candidates"][0] for reply in replies]
    assert [part for item in candidates for part in item["content"]["parts"]] == parts
    assert {name: value for item in candidates for name, value in item.items() if name != "content"} == fields
    assert replies[-1] | {"candidates": []} == document | {"candidates": []}


def test_a_blocked_prompt_has_no_candidates(sdk, provider):
    provider.answer(whole({"promptFeedback": {"blockReason": "SAFETY"}}))
    reply = sdk.models.generate_content(model=GEMINI, contents="Hello")
    assert (reply.candidates, reply.prompt_feedback.block_reason) == (None, "SAFETY")


def test_what_only_gemini_has_is_named_or_refused_elsewhere(gateway, provider):
    provider.answer(says("Hi"))
    code = {"executableCode": {"language": "PYTHON", "code": "print(6 * 7)"}}
    fields = {"tools": [{"codeExecution": {}}], "safetySettings": [{}], "generationConfig": {"topK": 3}}
    reply = generate(gateway, "lab:m", user("Go."), model_turn(code), user("And?"), **fields)
    dropped = set(reply.headers["x-hobgate-dropped"].split(", "))
    assert dropped == {"tools.codeExecution", "safetySettings", "generationConfig.topK"}
    assert b"print(6 * 7)" in provider.requests[-1].body

    refusal = generate(gateway, "lab:m", cachedContent="cachedContents/1")
    assert status_of(refusal) == (400, "INVALID_ARGUMENT")
    assert "`cachedContent` to 'm'" in refusal.text


def test_snake_case_and_single_objects_are_read(gateway, provider):
    provider.answer(says("{}"))
    body = {
        "system_instruction": {"parts": {"text": "Be brief."}},
        "contents": {"parts": {"inline_data": {"mime_type": "text/plain", "data": "Pz8_Pg"}}},
        "tools": {"function_declarations": {"name": "f", "parameters_json_schema": {"type": "OBJECT"}}},
        "tool_config": {"function_calling_config": {"mode": "any", "allowed_function_names": ["f"]}},
        "generation_config": {"max_output_tokens": 50, "stop_sequences": ["END"], "top_p": 0.5},
    }
    gateway.http.post("/v1beta/models/lab:a/b:generateContent", json=body, headers={"x-hobgate-repair": "0"})
    sent = provider.sent
    assert (sent["model"], sent["max_tokens"], sent["stop"], sent["top_p"]) == ("a/b", 50, ["END"], 0.5)
    assert sent["tools"][0]["function"]["parameters"]["type"] == "object"
    assert sent["tool_choice"] == {"type": "function", "function": {"name": "f"}}
    assert "base64,Pz8/Pg==" in json.dumps(sent["messages"][1])


def test_an_openapi_schema_becomes_json_schema(sdk, provider):
    provider.answer(says('{"type": null}'))
    properties = {
        "type": {"type": "STRING", "format": "enum", "enum": ["A"], "nullable": True},
        "my_list": {"type": "ARRAY", "min_items": 1, "items": {"any_of": [{"type": "INTEGER", "enum": ["1"]}]}},
    }
    schema = {"type": "OBJECT", "properties": properties, "property_ordering": ["my_list", "type"]}
    config = {"response_mime_type": "application/json", "response_schema": schema}
    assert sdk.models.generate_content(model="lab:m", contents="Hello", config=config).parsed == {"type": None}
    sent = provider.sent["response_format"]["json_schema"]["schema"]
    assert list(sent["properties"].items()) == [
        ("my_list", {"type": "array", "minItems": 1, "items": {"anyOf": [{"type": "integer", "enum": [1]}]}}),
        ("type", {"type": ["string", "null"], "enum": ["A", None]}),
    ]


@pytest.mark.parametrize("streams", [False, True])
def test_an_enum_comes_back_bare_from_any_model(sdk, provider, streams):
    config = {"response_mime_type": "text/x.enum", "response_schema": {"type": "STRING", "enum": ["Oboe", "Harp"]}}
    provider.answer(says('{"value": "Harp"}'), generated([{"text": "Harp"}], streams))
    for model in ("lab:m", GEMINI):
        parts, _ = send(sdk.chats.create(model=model, config=config), "Which has strings?", streams)
        assert [part.text for part in parts] == ["Harp"]
    schema = {"type": "string", "enum": ["Oboe", "Harp"]}
    assert provider.requests[0].json["response_format"]["json_schema"]["schema"]["properties"] == {"value": schema}
    assert provider.sent["generationConfig"] == {"responseMimeType": "text/x.enum", "responseJsonSchema": schema}


def test_a_signed_tool_loop_is_recorded_and_replayed(start_gateway, provider, tmp_path):
    def run_loop(server):
        with gemini_sdk(server) as client:
            chat = client.chats.create(model=messages.WIRE.model, config={"tools": TOOLS, **THINKING})
            send(chat, "Weather?", True)
            parts, _ = send(chat, types.Part.from_function_response(name="weather", response={"output": "1"}), True)
        server.stop()
        return "".join(part.text for part in parts)

    provider.answer(
        messages.WIRE.reply(Said(reasoning="Hmm.", calls=[("weather", {})], finish="tool_calls", usage=USAGE), True),
        messages.WIRE.reply(Said("Cold.", finish="stop", usage=USAGE), True),
    )
    config, env = every_row(provider.url)
    assert run_loop(start_gateway("--allow-remote", "--record", tmp_path / "tapes", config=config, env=env)) == "Cold."
    assert run_loop(start_gateway("--replay", tmp_path / "tapes")) == "Cold."
    assert len(provider.requests) == 2


def test_the_example_in_the_docs_runs(gateway, provider, capsys):
    provider.answer(says("Paris"))
    run_example("google_genai_sdk", gateway, "lab:m")
    assert capsys.readouterr().out == "Paris"


def test_responses_find_their_calls_by_id_and_then_by_name(gateway, provider):
    provider.answer(says("Hi"))
    calls = model_turn(call("f", id="first"), call("g"), call("f"))
    results = user(result("g", {"n": 2}), result("f", {"n": 1}, id="first"), result("f", {"n": 3}))
    generate(gateway, "lab:m", user("Go."), calls, results)
    assert [message["content"] for message in provider.sent["messages"][2:]] == ['{"n":1}', '{"n":2}', '{"n":3}']


def test_a_stream_without_alt_is_one_json_array(gateway, provider):
    provider.answer(stream(chunk(content="a"), chunk(index=1, content="b"), chunk("length", index=1)))
    reply = generate(gateway, "lab:m", method="streamGenerateContent", generationConfig={"candidateCount": 2})
    assert reply.headers["content-type"] == "application/json"
    *texts, last = [item["candidates"] for item in reply.json()]
    assert [(item["index"], item["content"]["parts"]) for (item,) in texts] == [
        (0, [{"text": "a"}]),
        (1, [{"text": "b"}]),
    ]
    assert [item["finishReason"] for item in last] == ["STOP", "MAX_TOKENS"]


@pytest.mark.parametrize(("finish", "reason"), [("tool_calls", "MALFORMED_FUNCTION_CALL"), ("length", "MAX_TOKENS")])
def test_a_call_with_broken_arguments_is_never_sent(gateway, provider, finish, reason):
    provider.answer(whole(completion(None, finish, tool_calls=[tool_call("a", "weather", '{"city')])))
    (answer,) = generate(gateway, "lab:m", tools=TOOLS, headers={"x-hobgate-repair": "0"}).json()["candidates"]
    assert (answer["finishReason"], answer["content"]["parts"]) == (reason, [{"text": ""}])


def test_a_broken_stream_ends_with_an_error_that_each_client_reads(gateway, sdk, provider):
    provider.answer(sse(chunk(content="a"), 0.05, RESET))
    with pytest.raises(errors.ServerError, match="UNAVAILABLE"):
        list(sdk.models.generate_content_stream(model="lab:m", contents="Hello"))
    assert events_of(generate(gateway, "lab:m", method=SSE))[-1]["error"]["code"] == 502
    assert generate(gateway, "lab:m", method="streamGenerateContent").json()[-1]["error"]["code"] == 502


def test_a_rate_limit_says_how_long_to_wait(gateway, provider):
    provider.answer(whole({"error": {"message": "Slow down."}}, 429, {"retry-after": "7"}))
    reply = generate(gateway, "groq:m")
    assert status_of(reply) == (429, "RESOURCE_EXHAUSTED")
    assert reply.json()["error"]["details"][1]["retryDelay"] == "7s"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ([], "must be an object"),
        ({"contents": []}, "`contents` must hold"),
        ({"contents": "Hello"}, "`contents` must be an array"),
        ({"contents": [{"role": "robot"}]}, "`contents[0].role`"),
        ({"contents": [user()]}, "`contents[0].parts`"),
        ({"contents": [user({"inlineData": {"data": "AA=="}})]}, "`contents[0].parts[0].inlineData.mimeType`"),
        ({"contents": [user("a")], "generationConfig": {"temperature": 3}}, "`generationConfig.temperature`"),
        ({"contents": [user("a")], "toolConfig": {"functionCallingConfig": {"mode": "ANY"}}}, "declares no function"),
        ({"contents": [user("a")], "deep": json.loads("[" * 200 + "]" * 200)}, "nested deeper than"),
    ],
)
def test_a_bad_request_names_its_field(gateway, body, words):
    reply = gateway.http.post("/v1beta/models/lab:m:generateContent", json=body)
    assert status_of(reply) == (400, "INVALID_ARGUMENT")
    assert words in reply.json()["error"]["message"]


def test_keys_and_keep_alives(start_gateway, lab, provider, tmp_path):
    key = run_command(tmp_path, "keys", "create").stdout.strip()
    server = start_gateway(config=f"{lab}[server]\nkeep_alive_seconds = 0.1\n")
    provider.answer(says("Hi"))
    assert status_of(generate(server, "lab:m", method="generateContent?key=wrong-secret")) == (401, "UNAUTHENTICATED")
    assert generate(server, "lab:m", method=f"generateContent?key={key}").status_code == 200
    assert status_of(generate(server, "nowhere:m", method=f"generateContent?key={key}")) == (404, "NOT_FOUND")
    assert server.http.get(f"/usage?key={key}").status_code == 401
    assert key not in server.log
    assert "wrong-secret" not in server.log

    provider.answer(stream(chunk(content="a"), 0.5, call_chunk(0, "c", "weather", "{}")))
    assert "\n\n\n" in generate(server, "lab:m", method=f"{SSE}&key={key}", tools=TOOLS).text
    with gemini_sdk(server, key) as client:
        chat = client.chats.create(model="lab:m", config={"tools": TOOLS})
        list(chat.send_message_stream("Again"))
        assert [content.role for content in chat.get_history(curated=True)] == ["user", "model", "model"]
