"""The strict fakes of Messages, Converse and Gemini take real requests, and refuse by each of their rules."""

import json

import pytest

from tests.support.provider import Asked, whole
from tests.support.recorded import exchange, is_answer, names

PNG = "iVBORw0KGgo="
FILE = "JVBERi0="
OBJECT = {"type": "object", "properties": {}, "additionalProperties": False}
SAMPLING_VERSION = {"anthropic-version": "2023-06-01"}


def send(provider, path, body, headers=SAMPLING_VERSION):
    provider.answer(whole({}))
    return provider.reply_to(Asked("POST", path, headers, json.dumps(body).encode()))


def assert_refused(provider, reply, reason):
    assert reply.status == 400
    assert reason in provider.refusals[0]


def list_cases(rules):
    return [
        pytest.param(model, fields, reason, id=f"{model} {reason}")
        for model, cases in rules.items()
        for fields, reason in cases
    ]


def turns(*contents, first="user"):
    """Return messages in which the user and the assistant speak in turn. Each content is a block or a list of them."""
    roles = ["user", "assistant"] if first == "user" else ["assistant", "user"]
    lists = [content if isinstance(content, list) else [content] for content in contents]
    return {"messages": [{"role": roles[index % 2], "content": blocks} for index, blocks in enumerate(lists)]}


def having(count, schema, **keywords):
    return OBJECT | {"properties": {f"p{number}": schema for number in range(count)}} | keywords


@pytest.mark.parametrize(
    ("folder", "name"), [case for folder in ("anthropic", "bedrock", "gemini") for case in names(folder, is_answer)]
)
def test_a_real_request_is_accepted(provider, folder, name):
    recorded = exchange(folder, name)
    send(provider, recorded.entry["path"], recorded.request)
    assert provider.refusals == []


def test_a_real_refusal_has_the_same_status_and_error(provider):
    recorded = exchange("anthropic", "error-400-temperature")
    reply = send(provider, recorded.entry["path"], recorded.request)
    assert (reply.status, json.loads(reply.pieces[0])["error"]) == (400, recorded.documents[0]["error"])


def text(words="Hi", **fields):
    return {"type": "text", "text": words, **fields}


def tools(schema=OBJECT, count=1, **fields):
    return {"tools": [{"name": f"f{number}", "input_schema": schema, **fields} for number in range(count)]}


def thinks(kind, budget=None, **fields):
    return {"thinking": {"type": kind, **fields} | ({"budget_tokens": budget} if budget else {})}


def cached(ttl="5m"):
    return text(cache_control={"type": "ephemeral", "ttl": ttl})


def source(kind, media_type, data):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


USE = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a"}
THOUGHT = {"type": "thinking", "thinking": "Hm", "signature": "signed"}
FORCED = tools() | {"tool_choice": {"type": "any"}}
MESSAGES_RULES = {
    "claude-sonnet-4-5": [
        ({"seed": 1}, "Unknown parameter: 'seed'"),
        ({"system": None}, "Invalid type for 'system'"),
        (turns({"type": "text"}), "Missing required parameter"),
        (turns(), "at least one message"),
        (turns([]), "non-empty content"),
        (turns(text(" ")), "non-whitespace text"),
        ({"messages": [{"role": "system", "content": "Hi"}]}, "role 'system'"),
        (turns(USE), "not permitted within user turns"),
        (turns(text(), THOUGHT, text()), "cannot be `thinking`"),
        (turns(text(), [THOUGHT | {"signature": ""}, text()], text()), "Invalid `signature`"),
        (turns(RESULT), "unexpected `tool_use_id`"),
        (turns(text(), USE, [RESULT, RESULT]), "a single result"),
        (turns(text(), USE, [text(), RESULT]), "without `tool_result`"),
        (turns(text(), USE, RESULT, USE, RESULT), "ids must be unique"),
        (turns(text(), USE | {"id": "a:0"}, RESULT | {"tool_use_id": "a:0"}), "tool_use.id"),
        (turns(text(), USE | {"name": ""}, RESULT), "tool_use.name"),
        (turns(text(), USE, RESULT | {"is_error": True}), "if `is_error` is true"),
        (turns(source("image", "image/jpeg", PNG)), "does not match the provided media type"),
        (turns(source("image", "image/png", "?")), "invalid base64"),
        (turns(source("document", "application/pdf", "")), "PDF specified"),
        (turns(text(), text("It is ")), "trailing whitespace"),
        (turns(text(), text()) | thinks("enabled", 1024), "cannot be prefilled"),
        (turns([cached()] * 5), "maximum of 4"),
        (turns([cached(), cached("1h")]), "must not come after"),
        ({"stop_sequences": ["\n"]}, "each stop sequence"),
        ({"max_tokens": 64_001}, "> 64000"),
        (thinks("enabled", 1023), "at least 1024"),
        (thinks("enabled", 2000), "must be greater"),
        (thinks("adaptive"), "thinking.type.adaptive"),
        ({"output_config": {"effort": "high"}}, "the effort 'high'"),
        ({"temperature": 0, "top_p": 0.5}, "cannot both"),
        (thinks("enabled", 1024) | {"temperature": 0}, "only be set to 1"),
        (thinks("enabled", 1024) | {"top_p": 0.5}, "at least 0.95"),
        (thinks("enabled", 1024) | {"top_k": 5}, "`top_k` must be unset"),
        (thinks("enabled", 1024) | FORCED, "forces tool use"),
        ({"tool_choice": {"type": "any"}}, "while providing tools"),
        (tools() | {"tool_choice": {"type": "tool", "name": "g"}}, "Tool not found"),
        (tools(count=2, name="f"), "names must be unique"),
        (tools(name="a.b"), "tools.name"),
        (tools(defer_loading=True, cache_control={"type": "ephemeral"}), "deferred tool"),
        (tools(OBJECT | {"anyOf": []}), "at the top level"),
        (tools({"type": "object", "properties": {"$filter": {}}}), "Property keys"),
        (tools({"type": "object"}, strict=True), "explicitly set to false"),
        (tools(having(1, {"type": "integer", "minimum": 1}), strict=True), "'minimum'"),
        (tools(having(1, {"type": "array", "minItems": 2}), strict=True), "'minItems'"),
        (tools(having(1, {"$ref": "#"}), strict=True), "Circular reference"),
        (tools(having(1, {"$ref": "#/$defs/a"}), strict=True), "does not exist"),
        (tools(count=21, strict=True), "Too many strict tools"),
        (tools(having(25, {"type": "string"}), strict=True), "optional parameters"),
        (tools(having(17, {"type": ["string", "null"]}), strict=True), "union types"),
    ],
    "claude-sonnet-4-0": [
        (tools(strict=True), "structured outputs"),
        (turns(text("word " * 150_000)) | {"max_tokens": 64_000}, "exceed context limit"),
    ],
    "claude-opus-5": [
        ({"temperature": 1}, "not supported for this model"),
        (thinks("enabled", 1024), "thinking.type.enabled"),
        (thinks("disabled") | {"output_config": {"effort": "max"}}, "while thinking is off"),
        (turns(text(), text()), "message prefill"),
    ],
    "claude-sonnet-5-6": [
        (thinks("disabled"), "thinking.type.disabled"),
        (FORCED, '"tool" and "any"'),
        (thinks("adaptive", block_binding={}), "block_binding"),
        (turns(text(), [THOUGHT | {"signature": "bound:other"}, text()], text()), "different conversation"),
    ],
}


@pytest.mark.parametrize(("model", "fields", "reason"), list_cases(MESSAGES_RULES))
def test_each_rule_of_messages_refuses(provider, model, fields, reason):
    body = {"model": model, "max_tokens": 2000} | turns(text()) | fields
    assert_refused(provider, send(provider, "/v1/messages", body), reason)


@pytest.mark.parametrize(
    ("headers", "reason"), [({}, "header is required"), ({"anthropic-version": "2026-10-21"}, "API version")]
)
def test_the_version_of_messages_is_checked(provider, headers, reason):
    body = {"model": "m", "max_tokens": 1, "temperature": 1} | turns(text())
    assert_refused(provider, send(provider, "/v1/messages", body, headers), reason)


def specs(schema=OBJECT, count=1, choice=None, **fields):
    listed = [{"toolSpec": {"name": "f", "inputSchema": {"json": schema}, **fields}}] * count
    return {"toolConfig": {"tools": listed} | ({"toolChoice": choice} if choice else {})}


def document(name="a", kind="pdf"):
    return {"document": {"name": name, "format": kind, "source": {"bytes": FILE}}}


def result(*blocks, **fields):
    return {"toolResult": {"toolUseId": "a", "content": list(blocks), **fields}}


def loop(*blocks):
    """Return a request whose last turn, with these blocks, follows a call."""
    return specs() | turns(HI, CALL, list(blocks))


def model_fields(**fields):
    return {"additionalModelRequestFields": fields}


HI = {"text": "Hi"}
CALL = {"toolUse": {"toolUseId": "a", "name": "f", "input": {}}}
PICTURE = {"image": {"format": "png", "source": {"bytes": PNG}}}
POINT = {"cachePoint": {"type": "default"}}
SIGNED = {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "signed"}}}
CONVERSE_RULES = {
    "anthropic.claude-sonnet-4-5": [
        ({"seed": 1}, "Unknown field"),
        ({"system": "Hi"}, "of the type list"),
        ({"inferenceConfig": {"temperature": 2}}, "outside its limits"),
        (specs(name="a.b"), "must satisfy pattern"),
        (turns([HI, document(kind="json")]), "enum value set"),
        (turns(HI | PICTURE), "exactly one key"),
        (turns({"image": {"format": "png"}}), "must not be null"),
        (turns(), "must start with a user message"),
        (turns([]), "Message object is empty"),
        (turns({"text": " "}), "non-whitespace"),
        (turns([HI, {"text": ""}]), "is blank"),
        (turns(HI, PICTURE, HI), "Only a user message"),
        (turns([PICTURE] * 21), "more than 20 images"),
        (turns([HI, *map(document, "abcdef")]), "more than 5 documents"),
        (turns(document()), "A text block must be included"),
        (turns([HI, document("a.pdf")]), "document file name"),
        (turns([HI, document(), document()]), "duplicate document names"),
        (turns([POINT, HI]), "nothing available to cache"),
        (turns([HI, document(kind="txt"), POINT]), "cannot follow this document"),
        (turns([HI, POINT] * 5), "maximum of 4"),
        (turns(result(HI)), "exceeds that of toolUse"),
        (loop(HI), "Expected toolResult"),
        (specs() | turns(HI, CALL, result(HI), CALL, result(HI)), "duplicate Ids"),
        (turns(HI, CALL, result(HI)), "toolConfig field must be defined"),
        (specs() | turns(HI, {"toolUse": CALL["toolUse"] | {"input": ""}}, result(HI)), "toolUse.input"),
        (loop(result()), "toolResult cannot be empty"),
        (loop(result(HI), HI, document()), "document beside toolResult"),
        (specs(count=2), "already defined"),
        (specs({}), "inputSchema.json.type"),
        (specs(choice={"tool": {"name": "g"}}), "toolChoice is not defined"),
        ({"inferenceConfig": {"stopSequences": [" "]}}, "stop sequence value"),
        (model_fields(anthropic_beta=["unheard-of"]), "invalid beta flag"),
        (turns(HI, {"text": "It is "}), "trailing whitespace"),
        (turns(HI, SIGNED, HI), "cannot be `thinking`"),
        (turns(HI, [{"reasoningContent": {"reasoningText": HI}}, HI], HI), "thinking.signature"),
        (loop(result(HI)) | model_fields(**thinks("enabled", 1024)), "Expected `thinking`"),
    ],
    "anthropic.claude-sonnet-4-20250514": [
        (specs(strict=True), "structured outputs"),
        (turns([HI, {"cachePoint": {"type": "default", "ttl": "1h"}}]), "cachePoint.ttl"),
    ],
    "anthropic.claude-fable-5": [(specs(strict=True), "strict")],
    "amazon.nova-micro-v1": [
        (turns(HI, HI, first="assistant"), "leading assistant turn"),
        (turns(PICTURE), "image"),
        (turns([HI, document()]), "document"),
        (turns(HI, [SIGNED, HI], HI), "reasoningContent.signature"),
        (model_fields(anthropic_beta=[]), "anthropic_beta"),
        ({"inferenceConfig": {"maxTokens": 10_001}}, "limit of 10000"),
    ],
    "meta.llama4-maverick": [
        (specs(choice={"any": {}}), "toolChoice"),
        (loop(result(HI), HI), "text beside toolResult"),
        (turns([HI, POINT]), "cachePoint"),
    ],
    "mistral.mistral-7b": [({"system": [HI]}, "system"), (specs(), "toolConfig")],
    "writer.palmyra-x5": [(loop(result(HI, status="error")), "status")],
    "openai.gpt-5.6-sol": [
        ({"inferenceConfig": {"temperature": 1}}, "temperature"),
        ({"inferenceConfig": {"stopSequences": ["a"]}}, "stopSequences"),
        (loop(result(PICTURE)), "toolResult.image"),
        (model_fields(reasoning={"effort": "minimal"}), "The effort 'minimal'"),
    ],
}


@pytest.mark.parametrize(("model", "fields", "reason"), list_cases(CONVERSE_RULES))
def test_each_rule_of_converse_refuses(provider, model, fields, reason):
    assert_refused(provider, send(provider, f"/model/{model}/converse", turns(HI) | fields), reason)


def contents(*parts):
    messages = turns(*parts)["messages"]
    return {"contents": [{"role": m["role"].replace("assistant", "model"), "parts": m["content"]} for m in messages]}


def declares(count=1, calling=None, **fields):
    declared = {"tools": [{"functionDeclarations": [{"name": "f", **fields}] * count}]}
    return declared | ({"toolConfig": {"functionCallingConfig": calling}} if calling else {})


def config(**fields):
    return {"generationConfig": fields}


def response(**fields):
    return {"functionResponse": {"name": "f", "response": {}, **fields}}


def inline(media_type):
    return {"inlineData": {"mimeType": media_type, "data": FILE}}


UNSIGNED_CALL = {"functionCall": {"name": "f"}}
SIGNED_CALL = UNSIGNED_CALL | {"thoughtSignature": "c2ln"}
JSON_MODE = config(responseMimeType="application/json")
GEMINI_RULES = {
    "gemini-3-pro-preview": [
        ({"seed": 1}, "Invalid JSON payload"),
        (contents(), "contents is not specified"),
        ({"contents": [{"role": "assistant", "parts": [HI]}]}, "valid role"),
        (contents([]), "parts must not be empty"),
        (contents({"thoughtSignature": "c2ln"}), "oneof field 'data'"),
        (contents(inline("application/zip")), "Unsupported MIME type: application/zip"),
        (contents(response()), "immediately after a function call"),
        (contents(HI, SIGNED_CALL, HI), "must equal the function call parts"),
        (contents(SIGNED_CALL), "in a turn of the model"),
        ({"contents": [{"role": "model", "parts": [SIGNED_CALL]}]}, "immediately after a user turn"),
        (contents(HI, UNSIGNED_CALL, response()), "missing a thought_signature"),
        (contents(HI, SIGNED_CALL, response(response=None)), "response: required"),
        (contents(HI, SIGNED_CALL, response(id="other")), "matches no function call"),
        (contents(HI, SIGNED_CALL, response(parts=[inline("image/gif")])), "in a function response"),
        (declares(count=2), "Duplicate function"),
        (declares(name="1st"), "Invalid function name"),
        (declares(parametersJsonSchema=OBJECT, parameters={}), "mutually exclusive"),
        (declares(parametersJsonSchema={"anyOf": []}), "must describe an object"),
        (declares(count=0, calling={"mode": "AUTO"}), "without function_declarations"),
        (declares(calling={"mode": "ANY"}) | JSON_MODE, "Forced function calling"),
        (declares(calling={"mode": "AUTO", "allowedFunctionNames": ["f"]}), "needs the mode ANY"),
        (declares(calling={"mode": "ANY", "allowedFunctionNames": ["g"]}), "must be declared"),
        (declares() | {"cachedContent": "cachedContents/a"}, "with cached content"),
        (config(seed=2**31), "seed must be in the range"),
        (config(stopSequences=list("abcdef")), "must not exceed 5"),
        (config(presencePenalty=1), "Penalty is not enabled"),
        (config(logprobs=1), "needs response_logprobs"),
        (config(responseJsonSchema=OBJECT), "needs a response mime type"),
        (config(thinkingConfig={"thinkingBudget": 128, "thinkingLevel": "LOW"}), "only set one"),
        (config(thinkingConfig={"thinkingLevel": "MEDIUM"}), "thinking level"),
        (config(thinkingConfig={"thinkingBudget": 0}), "only works in thinking mode"),
    ],
    "gemini-3.6-flash": [(contents(HI, HI), "ending with a model turn")],
    "gemini-2.5-flash": [
        (declares() | JSON_MODE, "response mime type of JSON"),
        (contents(HI, SIGNED_CALL, response(parts=[inline("image/png")])), "Multimodal function responses"),
        (config(thinkingConfig={"thinkingBudget": 24_577}), "between 1 and 24576"),
    ],
    "gemma-3-27b-it": [
        ({"systemInstruction": {"parts": [HI]}}, "Developer instruction"),
        (declares(), "Function calling is not enabled"),
        (JSON_MODE, "JSON mode is not enabled"),
        (config(thinkingConfig={}), "Thinking is not enabled"),
    ],
    "gemma-4-31b-it": [(config(thinkingConfig={"thinkingBudget": 512}), "Thinking budget")],
}


@pytest.mark.parametrize(("model", "fields", "reason"), list_cases(GEMINI_RULES))
def test_each_rule_of_gemini_refuses(provider, model, fields, reason):
    assert_refused(provider, send(provider, f"/v1beta/models/{model}:generateContent", contents(HI) | fields), reason)
