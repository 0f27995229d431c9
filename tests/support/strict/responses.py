"""What OpenAI, Azure, xAI and other servers of the Responses API demand of a request."""

import re

from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.support.provider import whole
from tests.support.strict import openai_models, openai_schemas
from tests.support.strict.chat_messages import demand_object_arguments
from tests.support.strict.openai_bounds import check_bounds
from tests.support.strict.refusal import demand
from tests.support.strict.typed import TypeCheck
from tests.support.strict.vendors import vendor_of

# The SDK's types require these fields, but Codex leaves them out and OpenAI takes its requests.
_OPTIONAL = ("stream", "id", "status", "annotations", "detail", "strict", "parameters", "logprobs")
_check_open_type = TypeCheck(is_open=True, optional=_OPTIONAL)
_check_closed_type = TypeCheck(is_open=False, optional=_OPTIONAL)
# Codex sends this field to OpenAI, though the SDK does not list it.
_UNLISTED_PARAMETERS = ("client_metadata",)
_OUTPUT_TYPES = {"function_call": "function_call_output", "custom_tool_call": "custom_tool_call_output"}
_ID_PREFIXES = {"message": "msg", "reasoning": "rs", "function_call": "fc", "custom_tool_call": "ctc"}
# `FunctionToolParam` in OpenAI's OpenAPI description.
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")


def serves(asked):
    return asked.path.partition("?")[0].endswith("/responses")


def check(asked):
    body = asked.json
    vendor = vendor_of(asked)
    demand("model" in body, "Missing required parameter: 'model'.")
    demand(body.get("input") or body.get("previous_response_id"), "Missing required parameter: 'input'.")
    if isinstance(body.get("input", ""), str):
        body["input"] = [{"role": "user", "content": body.get("input", "")}]
    # An assistant's message may have either of the SDK's two forms without saying its type.
    body["input"] = [{"type": "message", **item} if "role" in item else item for item in body["input"]]
    if vendor in ("openai", "azure"):
        _check_closed_type({n: body[n] for n in body if n not in _UNLISTED_PARAMETERS}, ResponseCreateParamsStreaming)
    else:
        _check_open_type(body, ResponseCreateParamsStreaming)
    _check_pairs(body)
    _check_tool_choice(body)
    for item in body["input"]:
        _check_part_types(item)
    if vendor == "xai":
        _check_xai(body)
    elif vendor in ("openai", "azure") or openai_models.reasoning_of(body["model"]):
        _check_openai(body)
    if vendor in ("openai", "azure"):
        _check_stored_items(body)


def refusal_reply(message):
    return whole({"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}, 400)


def _check_pairs(body):
    if body.get("previous_response_id") or body.get("conversation"):
        return
    unanswered = set()
    for item in body["input"]:
        kind = item.get("type")
        if kind in _OUTPUT_TYPES:
            awaited = (_OUTPUT_TYPES[kind], item["call_id"])
            demand(awaited not in unanswered, f"Duplicate call_id {item['call_id']}.")
            unanswered.add(awaited)
        elif kind in _OUTPUT_TYPES.values():
            answer = (kind, item.get("call_id"))
            demand(answer in unanswered, f"No tool call found for the output with call_id {item.get('call_id')}.")
            unanswered.remove(answer)
    demand(not unanswered, "No tool output found for a function call.")


def _check_tool_choice(body):
    choice = body.get("tool_choice")
    if isinstance(choice, dict) and choice["type"] in ("function", "custom"):
        offered = [(tool["type"], tool.get("name")) for tool in _callable_tools(body)]
        demand((choice["type"], choice["name"]) in offered, f"Tool choice '{choice['name']}' not found in 'tools'.")


def _check_part_types(item):
    # `OutputMessageContent` and `InputContent` in OpenAI's OpenAPI description.
    for part in _parts_of(item):
        if item.get("role") == "assistant":
            is_allowed = not part["type"].startswith("input_")
        else:
            is_allowed = part["type"] not in ("output_text", "refusal")
        demand(is_allowed, f"Invalid value: '{part['type']}' in this kind of item.")


def _check_openai(body):
    check_bounds(body, "CreateResponse")
    # https://github.com/farion1231/cc-switch/pull/7287
    demand((body.get("max_output_tokens") or 16) >= 16, "Invalid 'max_output_tokens': expected a value >= 16.")
    effort = (body.get("reasoning") or {}).get("effort")
    wants_logprobs = "message.output_text.logprobs" in (body.get("include") or ()) or body.get("top_logprobs")
    openai_models.check_reasoning(body, effort, wants_logprobs=wants_logprobs)
    for tool in _callable_tools(body):
        demand(_TOOL_NAME.fullmatch(tool["name"]), f"Invalid name of a tool: '{tool['name']}'.")
        if tool["type"] == "function":
            openai_schemas.check_parameters(tool["name"], tool.get("parameters"), strict=tool.get("strict"))
    for item in body["input"]:
        if item.get("type") in _OUTPUT_TYPES:
            demand(_TOOL_NAME.fullmatch(item["name"]), f"Invalid name in a call: '{item['name']}'.")
            # `FunctionCallOutputItemParam` in OpenAI's OpenAPI description.
            demand(1 <= len(item["call_id"]) <= 64, "Invalid 'call_id': expected 1 to 64 characters.")
        for part in _parts_of(item):
            if part.get("image_url"):
                openai_models.check_image_url(part["image_url"], openai_models.IMAGE_TYPES)
            demand(not part.get("file_data") or part.get("filename"), "Missing required parameter: 'filename'.")
    _check_openai_format(body)


def _check_openai_format(body):
    given = (body.get("text") or {}).get("format") or {}
    if given.get("type") == "json_schema":
        openai_schemas.check_response_format(given["name"], given["schema"], strict=given.get("strict"))
    elif given.get("type") == "json_object":
        # The word does not count in `instructions`, as pydantic-ai's models/openai notes.
        texts = [item["content"] for item in body["input"] if isinstance(item.get("content"), str)]
        texts += [part.get("text", "") for item in body["input"] for part in _parts_of(item)]
        has_word = any("json" in text.lower() for text in texts)
        demand(has_word, "Response input messages must contain the word 'json' in some form.")


def _check_stored_items(body):
    items = body["input"]
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
        kind = item.get("type")
        if item.get("id") and kind in _ID_PREFIXES:  # pydantic-ai, models/openai
            prefix = _ID_PREFIXES[kind]
            demand(item["id"].startswith(prefix), f"Expected an ID that begins with '{prefix}'.")
        if kind != "reasoning" or not item.get("id"):
            continue
        # https://github.com/vercel/ai/issues/7543
        is_readable = item.get("encrypted_content") or body.get("store") is not False
        demand(is_readable, f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false.")
        # https://github.com/continuedev/continue/issues/8933
        is_followed = following.get("role") in (None, "assistant")
        demand(is_followed, f"Item '{item['id']}' of type 'reasoning' lacks its required following item.")


def _check_xai(body):
    openai_models.check_grok_effort(body["model"], (body.get("reasoning") or {}).get("effort"))
    # pydantic-ai, models/xai.py
    for name in ("presence_penalty", "frequency_penalty", "stop"):
        demand(name not in body, f"Argument not supported on this model: {name}")
    # https://github.com/router-for-me/CLIProxyAPI/issues/3704
    demand(body.get("tools") or "tool_choice" not in body, "A tool_choice was set but no tools were specified.")
    for entry in (*(body.get("tools") or ()), *body["input"]):
        kind = entry.get("type", "")
        demand(not kind.startswith(("custom", "namespace")), f"Failed to deserialize the JSON body: '{kind}'")
    for item in body["input"]:
        if item.get("type") == "function_call":
            demand_object_arguments(item["arguments"])
        for part in _parts_of(item):
            if part.get("image_url"):
                openai_models.check_image_url(part["image_url"], openai_models.GROK_IMAGE_TYPES)


def _callable_tools(body):
    """Return the functions and the custom tools, with those in namespaces and in `additional_tools` items."""
    tools = list(body.get("tools") or ())
    tools += [tool for item in body["input"] if item.get("type") == "additional_tools" for tool in item["tools"]]
    tools += [member for tool in tools if tool["type"] == "namespace" for member in tool["tools"]]
    return [tool for tool in tools if tool["type"] in ("function", "custom")]


def _parts_of(item):
    if item.get("type") == "message":
        content = item["content"]
    elif item.get("type") in _OUTPUT_TYPES.values():
        content = item["output"]
    else:
        return []
    return content if isinstance(content, list) else []
