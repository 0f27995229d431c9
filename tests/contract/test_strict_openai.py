"""The strict fakes of Chat Completions, Responses and Ollama take real requests, and refuse by each of their rules."""

import json

import pytest

from tests.support.needs import shared
from tests.support.provider import Asked, whole
from tests.support.recorded import exchange, is_answer, names
from tests.support.rows import KEYS

CHAT = "/v1/chat/completions"
RESPONSES = "/v1/responses"
SYSTEM = {"role": "system", "content": "Be brief."}
DEVELOPER = {"role": "developer", "content": "Be brief."}
USER = {"role": "user", "content": "Hi"}
ASSISTANT = {"role": "assistant", "content": "Hello"}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
BITMAP = "data:image/bmp;base64,AAAA"
PDF = {"type": "file", "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,AAAA"}}
CUSTOM = {"type": "custom", "custom": {"name": "patch"}}
JSON_MODE = {"type": "json_object"}
NAMED = {"type": "function", "function": {"name": "f"}}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def send(provider, vendor, path, body):
    key = KEYS.get(f"{vendor.upper()}_API_KEY")
    headers = {"api-key": "azure"} if vendor == "azure" else {"authorization": f"Bearer {key}"}
    provider.answer(whole({}))
    return provider.reply_to(Asked("POST", path, headers, json.dumps(body).encode()))


def assert_refused(provider, vendor, path, body, reason):
    reply = send(provider, vendor, path, body)
    assert reply.status in (400, 422)
    assert reason in provider.refusals[0]


def says(*parts, role="user"):
    return {"messages": [{"role": role, "content": list(parts)}]}


def turns(*messages):
    return {"messages": list(messages)}


def calls(*ids, name="f", arguments="{}"):
    """Return an assistant's message with a call for each id, and then the results."""
    listed = [{"id": one, "type": "function", "function": {"name": name, "arguments": arguments}} for one in ids]
    results = [{"role": "tool", "tool_call_id": one, "content": "Done"} for one in ids]
    return [{"role": "assistant", "content": None, "tool_calls": listed}, *results]


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def offers(parameters=None, name="f", **more):
    return {"tools": [{"type": "function", "function": {"name": name, "parameters": parameters or closed(), **more}}]}


def answers(schema, name="answer"):
    return {"response_format": {"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": True}}}


def nested(levels):
    return closed(inner=nested(levels - 1)) if levels else {"type": "string"}


@pytest.mark.parametrize(
    ("folder", "name"),
    [one for folder in ("azure", "deepseek", "ollama", "openai", "xai") for one in names(folder, is_answer)],
)
def test_a_request_that_the_vendor_answered_is_taken(provider, folder, name):
    recorded = exchange(folder, name)
    send(provider, folder, recorded.entry["path"], recorded.request)
    assert provider.refusals == []


@pytest.mark.parametrize(
    ("folder", "name"),
    [("openai", "error-400-role"), ("openai", "error-400-temperature"), ("deepseek", "error-400-forced-tool")],
)
def test_a_request_that_the_vendor_refused_is_refused_in_the_same_form(provider, folder, name):
    recorded = exchange(folder, name)
    reply = send(provider, folder, recorded.entry["path"], recorded.request)
    assert reply.status == recorded.entry["status"]
    assert json.loads(reply.pieces[0])["error"].keys() == recorded.documents[0]["error"].keys()


def test_a_vendor_refuses_in_its_own_form(provider):
    xai = send(provider, "xai", RESPONSES, {"model": "grok-4"})
    assert json.loads(xai.pieces[0]).keys() == exchange("xai", "error-400-model").documents[0].keys()
    assert send(provider, "mistral", CHAT, {"model": "m", "messages": [USER], "seed": 1}).status == 422


CHAT_RULES = {
    "lab:m": [
        ({"messages": []}, "empty array"),
        ({"temperature": "hot"}, "Invalid type for 'temperature'"),
        (turns({"role": "robot", "content": "Hi"}), "messages[0].role"),
        (turns({"role": "user"}), "Missing required parameter: 'messages[0].content'"),
        (says(), "content': empty array"),
        (says(IMAGE, role="system"), "messages[0]"),
        (turns(USER, {"role": "assistant", "content": None}), "got null"),
        (turns(USER, ASSISTANT | {"tool_calls": []}), "tool_calls': empty array"),
        (turns(USER, calls("a")[0]), "must be followed by a tool message"),
        (turns(USER, calls("a")[1]), "must answer a preceding message"),
        (turns(USER, *calls("a", "a")), "Duplicate id"),
        ({"tools": []}, "'tools': empty array"),
        ({"tool_choice": "auto"}, "'tool_choice' is only allowed"),
        ({"parallel_tool_calls": False}, "'parallel_tool_calls' is only allowed"),
        (offers(name="g") | {"tool_choice": NAMED}, "no function has that name"),
        ({"stream_options": {"include_usage": True}}, "'stream_options' is only allowed"),
        ({"top_logprobs": 2}, "'top_logprobs' is only allowed"),
    ],
    "openai:gpt-4.1": [
        ({"top_k": 5}, "Unrecognized request argument"),
        ({"stop": list("abcde")}, "Invalid 'stop'"),
        ({"max_tokens": 32_769}, "max_tokens is too large"),
        ({"reasoning_effort": "low"}, "the effort 'low'"),
        ({"response_format": JSON_MODE}, "the word 'json'"),
        (turns(USER, *calls("a" * 41)), "Invalid id"),
        (turns(USER, *calls("a", name="files.read")), "Invalid name"),
        (turns(USER | {"name": "Ana Lima"}), "Invalid 'name'"),
        (offers(name="f" * 65), "Invalid name"),
        ({"tools": offers()["tools"] * 129}, "array too long"),
        (offers({"type": "string"}), "must be a JSON Schema of"),
        (offers(closed() | {"anyOf": [closed()]}), "at the top level"),
        (offers(closed(tags={"type": "array"})), "missing items"),
        (offers({"type": "object"}, strict=True), "'additionalProperties' must be false"),
        (answers(closed(), name="an answer"), "Invalid name"),
        (answers(closed(a={"type": "string"}) | {"required": []}), "every key"),
        (answers(closed(a={})), "'type' key"),
        (answers(closed(a={"type": "string", "not": {}})), "'not' is not permitted"),
        (answers(closed(a={"type": "string", "format": "uri"})), "format is not valid"),
        (answers(closed(a={"type": "string", "pattern": "(?=a)"})), "lookaround"),
        (answers(closed(a={"$ref": "#/properties/b"})), "must be to a definition"),
        (answers(closed(a={"$ref": "#", "title": "A"})), "cannot have keywords"),
        (answers(nested(11)), "too many levels"),
        (answers(closed(**{f"p{number}": {"type": "null"} for number in range(5001)})), "too many properties"),
        (says({"type": "video_url"}), "Unknown type of content"),
        (says({"type": "image_url", "image_url": {"url": BITMAP}}), "Unsupported image"),
        (says({"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}), "does not take audio"),
        (says({"type": "file", "file": {"filename": "a", "file_data": "data:text/csv;base64,AA"}}), "application/pdf"),
        (says({"type": "file", "file": {"file_data": PDF["file"]["file_data"]}}), "file.filename"),
    ],
    "openai:gpt-5": [
        ({"max_tokens": 9}, "'max_completion_tokens' instead"),
        ({"stop": ["a"]}, "'stop' is not supported"),
        ({"temperature": 0.2}, "'temperature' is not supported"),
        ({"logprobs": True}, "logprobs are not supported"),
        ({"reasoning_effort": "none"}, "the effort 'none'"),
    ],
    "openai:gpt-5-pro": [({}, "only in v1/responses")],
    "openai:gpt-5.6": [(offers(), "need /v1/responses"), ({"reasoning_effort": "max"}, "the effort 'max'")],
    "azure:gpt-5": [({"max_tokens": 9}, "'max_completion_tokens' instead"), (says(PDF), "Unknown type of content")],
    "azure:mistral-large": [
        ({"max_completion_tokens": 9}, "Extra inputs"),
        (turns(USER, *calls("a" * 9), USER), "Unexpected role 'user' after role 'tool'"),
    ],
    "deepseek:deepseek-v4-pro": [
        (turns(DEVELOPER, USER), "unknown variant `developer`"),
        ({"tools": [CUSTOM]}, "Unknown type of tool"),
        (offers(name="files.read"), "Invalid name"),
        ({"max_tokens": 400_000}, "valid range of max_tokens"),
        (offers({"anyOf": []}), "must be a JSON Schema of"),
        (says(IMAGE), "Unknown type of content"),
        (answers(closed()), "response_format type is unavailable"),
        ({"response_format": JSON_MODE}, "the word 'json'"),
        (turns(USER, *calls("a")), "`reasoning_content` must be passed back"),
    ],
    "mistral:mistral-small-latest": [
        ({"seed": 1}, "Extra inputs are not permitted: seed"),
        (turns(USER | {"name": "Ana"}), "Extra inputs are not permitted: name"),
        (says({"type": "text", "text": "Hi", "cache_control": {}}), "Extra inputs are not permitted: cache_control"),
        (turns(DEVELOPER, USER), "Unknown role"),
        (says(PDF), "file_id"),
        ({"tools": [NAMED]}, "function.parameters"),
        (turns(USER, *calls("call_1")), "Invalid id"),
        (turns(USER, ASSISTANT, SYSTEM, USER), "Unexpected role 'system' after role 'assistant'"),
        (turns(USER, ASSISTANT), "Expected last role"),
        (turns(USER, ASSISTANT | {"content": ""}, USER), "must have content or tool_calls"),
        ({"reasoning_effort": "low"}, "reasoning_effort 'low'"),
    ],
    "mistral:codestral-latest": [(says(IMAGE), "Image input is not enabled")],
    "groq:llama-3.3-70b-versatile": [
        ({"store": False}, "unsupported: store"),
        (turns(USER, ASSISTANT | {"reasoning_content": "Hm"}, USER), "unsupported: reasoning_content"),
        (says(PDF), "Unknown type of content"),
        ({"n": 2}, "at most 1"),
        ({"stop": list("abcde")}, "Invalid 'stop'"),
        ({"reasoning_effort": "low"}, "reasoning_effort 'low'"),
        (offers() | answers(closed()), "cannot be combined with tools"),
    ],
    "openrouter:openai/gpt-5": [(offers(closed(tags={"type": "array"})), "missing items")],
    "lmstudio:m": [
        (offers() | {"tool_choice": NAMED}, "Invalid tool_choice type"),
        ({"response_format": JSON_MODE}, "must be 'json_schema' or 'text'"),
    ],
    "llamacpp:m": [(turns(USER, ASSISTANT, ASSISTANT), "2 or more assistant messages")],
    "vllm:m": [
        (says(PDF), "Unsupported type of content"),
        ({"tools": [CUSTOM]}, "Unknown type of tool"),
        (turns(USER, *calls("a", arguments="{")), "Failed to parse the arguments"),
        (turns(USER, *calls("a", arguments="[]")), "must be a JSON object"),
    ],
    "vllm:Qwen/Qwen3.5-9B": [
        (turns(SYSTEM, SYSTEM, USER), "must be at the beginning"),
        (turns(DEVELOPER, USER), "Unexpected message role"),
        (turns(SYSTEM), "No user query"),
    ],
    "vllm:google/gemma-2-9b-it": [(turns(SYSTEM, USER), "System role not supported")],
    "llamacpp:gemma-3-4b-it": [(turns(USER, USER), "must alternate"), (turns(USER, *calls("a")), "must alternate")],
    "vllm:Mistral-Nemo": [
        (turns(USER, SYSTEM), "Only an initial system message"),
        (turns(USER, *calls("a" * 9), USER), "must alternate"),
        (turns(USER, *calls("call_1")), "Invalid id"),
    ],
    "vllm:Llama-3.1-8B": [
        (turns(USER, *calls("a", "b")), "single tool-calls"),
        (turns(SYSTEM) | offers(), "no first user message"),
    ],
}


def items(*listed):
    return {"input": list(listed)}


def function_items(call_id="a", name="f", arguments="{}"):
    call = {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
    return [call, {"type": "function_call_output", "call_id": call_id, "output": "Done"}]


def holds(part, role="user"):
    return items({"role": role, "content": [part]})


RESPONSES_RULES = {
    "resp:m": [
        (items(), "Missing required parameter: 'input'"),
        (items(function_items()[0]), "No tool output found"),
        (items(function_items()[1]), "No tool call found"),
        (items(function_items()[0], *function_items()), "Duplicate call_id"),
        ({"tool_choice": {"type": "function", "name": "f"}}, "not found in 'tools'"),
        (holds({"type": "input_text", "text": "Hi"}, "assistant"), "Invalid value: 'input_text'"),
        (holds({"type": "output_text", "text": "Hi"}), "Invalid value: 'output_text'"),
    ],
    "openai:gpt-5": [
        ({"seed": 1}, "Unknown parameter: 'seed'"),
        ({"max_output_tokens": 15}, "max_output_tokens"),
        ({"top_p": 0.5}, "'top_p' is not supported"),
        ({"include": ["message.output_text.logprobs"]}, "logprobs are not supported"),
        ({"tools": [{"type": "function", "name": "files.read"}]}, "Invalid name of a tool"),
        ({"tools": [{"type": "function", "name": "f", "parameters": {"type": "array"}}]}, "must be a JSON Schema of"),
        (items(*function_items(name="files.read")), "Invalid name in a call"),
        (items(*function_items("a" * 65)), "Invalid 'call_id'"),
        (holds({"type": "input_image", "image_url": BITMAP}), "Unsupported image"),
        (holds({"type": "input_file", "file_data": "data:application/pdf;base64,AAAA"}), "'filename'"),
        ({"instructions": "Use JSON.", "text": {"format": JSON_MODE}}, "the word 'json'"),
        (items(REASONING | {"id": "1"}, ASSISTANT), "begins with 'rs'"),
        (items(REASONING | {"encrypted_content": None}, ASSISTANT) | {"store": False}, "not persisted"),
        (items(REASONING, USER), "required following item"),
    ],
    "openai:gpt-5-pro": [({"reasoning": {"effort": "medium"}}, "the effort 'medium'")],
    "xai:grok-4": [
        ({"reasoning": {"effort": "low"}}, "does not support the reasoningEffort"),
        ({"presence_penalty": 1}, "Argument not supported"),
        ({"tool_choice": "auto"}, "no tools were specified"),
        ({"tools": [{"type": "custom", "name": "patch"}]}, "Failed to deserialize"),
        (items(*function_items(arguments="{")), "Failed to parse the arguments"),
        (holds({"type": "input_image", "image_url": "data:image/gif;base64,AAAA"}), "Unsupported image"),
    ],
}
OLLAMA_RULES = {
    "ollama:llama3.2": [({"think": True}, "does not support thinking"), (turns(USER | {"images": ["AAAA"]}), "vision")],
    "ollama:gemma3": [(offers(), "does not support tools"), (turns(USER | {"images": ["data:"]}), "illegal base64")],
    "ollama:m": [
        ({"think": "minimal"}, "invalid think value"),
        ({"top_logprobs": 21}, "between 0 and 20"),
        ({"options": {"stop": "a"}}, "Invalid type for 'options.stop'"),
        (says(IMAGE), "Invalid type for 'messages[0].content'"),
        (turns(DEVELOPER), "unknown role"),
        (turns(USER, *calls("a")), "function.arguments"),
        (offers(closed(anything=True)), "properties.anything"),
    ],
}


def list_cases(path, usual_fields, rules):
    return [
        pytest.param(path, target, usual_fields, fields, reason, id=f"{target} {reason}")
        for target, cases in rules.items()
        for fields, reason in cases
    ]


@pytest.mark.parametrize(
    ("path", "target", "usual_fields", "fields", "reason"),
    [
        *list_cases(CHAT, turns(USER), CHAT_RULES),
        *list_cases(RESPONSES, items(USER), RESPONSES_RULES),
        *list_cases("/api/chat", turns(USER), OLLAMA_RULES),
    ],
)
def test_each_rule_refuses(provider, path, target, usual_fields, fields, reason):
    vendor, _, model = target.partition(":")
    assert_refused(provider, vendor, path, {"model": model, **usual_fields, **fields}, reason)


def test_the_bounds_of_the_openapi_description_hold(provider):
    shared("openai-spec/openapi.json")
    assert_refused(provider, "openai", RESPONSES, {"model": "gpt-4.1", "input": "Hi", "top_p": 2}, "Invalid 'top_p'")
