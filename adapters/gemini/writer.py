"""This module writes a `ChatRequest` as the body of a `generateContent` request."""

from collections.abc import Iterator

from adapters.gemini import PROTOCOL
from adapters.gemini.native import JSON_RESPONSE_NOTE, MEDIA_TYPE_NOTE, restore_request_fields, with_native_fields
from adapters.jsontext import decode_object, without_nulls
from adapters.profile import Profile
from adapters.request import ChatRequest, DocumentPart, ImagePart, Json, OpaquePart, Sealed, TextPart, Tool, ToolChoice
from adapters.translate.fit import dropped_fields, refuse_untranslatable
from adapters.translate.media import inline_file
from adapters.translate.turns import Call, Conversation, Result, Turn

# Google accepts this placeholder as the signature of a call that Gemini did not make:
# https://ai.google.dev/gemini-api/docs/thought-signatures
NO_SIGNATURE = "skip_thought_signature_validator"
# A client can send these settings of Gemini's beside the OpenAI ones. Each maps to its name in Gemini's API.
_PASSTHROUGH_FIELDS = {"safety_settings": "safetySettings", "cached_content": "cachedContent"}
_THINKING_TOKENS_BY_EFFORT = {"none": 0, "minimal": 512, "low": 1024, "medium": 8192, "high": 24576}
_TOOL_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}
# https://ai.google.dev/gemini-api/docs/function-calling#multimodal
_RESULT_MEDIA_TYPES = ("image/png", "image/jpeg", "image/webp", "application/pdf", "text/plain")
_CALL_ID_PATTERN = "[A-Za-z0-9_-]{1,64}"


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the request's body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request, protocol=PROTOCOL)
    conversation = Conversation(request, _CALL_ID_PATTERN, PROTOCOL)
    system_parts = [{"text": part.text} for part in conversation.system]
    fields: Json = {
        "systemInstruction": {"parts": system_parts} if system_parts else None,
        "contents": [_write_turn(turn, request) for turn in conversation.turns],
        "generationConfig": _write_generation_config(request, profile) or None,
    }
    for client_name, gemini_name in _PASSTHROUGH_FIELDS.items():
        fields[gemini_name] = request.extra.get(client_name)
    body = without_nulls(fields) | _write_tool_fields(request)
    return restore_request_fields(body, request, profile), _list_dropped_fields(request, profile)


def _list_dropped_fields(request: ChatRequest, profile: Profile) -> list[str]:
    """Return the names of the request's parameters that the model cannot take."""
    unsupported_fields = ["reasoning_effort"] if profile.thinking == "none" else []
    dropped = dropped_fields(request, lacks=unsupported_fields, reads=("top_k", *_PASSTHROUGH_FIELDS))
    if request.callable_tools and request.parallel_tool_calls is False:
        dropped.append("parallel_tool_calls")
    if any(tool.strict for tool in request.callable_tools):
        dropped.append("tools.strict")
    return dropped


def _write_generation_config(request: ChatRequest, profile: Profile) -> Json:
    fields: Json = {
        "maxOutputTokens": request.max_tokens,
        "temperature": request.temperature,
        "topP": request.top_p,
        "topK": request.extra.get("top_k"),
        "seed": None if request.seed is None else _wrap_to_int32(request.seed),
        "stopSequences": request.stop,
        "presencePenalty": request.presence_penalty,
        "frequencyPenalty": request.frequency_penalty,
        "candidateCount": request.n if request.n > 1 else None,
        "responseLogprobs": request.logprobs or bool(request.top_logprobs) or None,
        "logprobs": request.top_logprobs or None,
    }
    if request.response_format:
        fields["responseMimeType"] = "application/json"
        fields["responseJsonSchema"] = request.response_format.schema
    fields["thinkingConfig"] = _write_thinking_config(request.reasoning_effort, profile)
    return without_nulls(fields)


def _wrap_to_int32(seed: int) -> int:
    """Wrap a seed into the range of a signed 32-bit integer, which is all that Gemini accepts."""
    return (seed + 2**31) % 2**32 - 2**31


def _write_thinking_config(effort: str | None, profile: Profile) -> Json | None:
    """Return the `thinkingConfig` field, with a budget or a level as the model needs, or None if it would be empty."""
    if profile.thinking == "none":
        return None
    config: Json = {}
    if profile.reasons(effort):
        config["includeThoughts"] = True
    if effort and profile.thinking == "budget":
        config["thinkingBudget"] = _THINKING_TOKENS_BY_EFFORT.get(effort, _THINKING_TOKENS_BY_EFFORT["high"])
    elif effort:
        config["thinkingLevel"] = effort.upper()
    return config or None


def _write_turn(turn: Turn, request: ChatRequest) -> Json:
    """Return a turn as an item of `contents`."""
    parts = list(_write_parts(turn, request))
    if turn.role == "user":
        return {"role": "user", "parts": parts}
    _attach_signatures(turn, parts)
    return {"role": "model", "parts": parts}


def _attach_signatures(turn: Turn, parts: list[Json]) -> None:
    """Put each thought signature of a model's turn back on its part. Unsigned tool calls get the placeholder."""
    # A signature that came on text belongs to no call, and so has the key None.
    signatures_by_call_id = {}
    for item in turn.items:
        if isinstance(item, Sealed) and "signature" in item.data:
            signatures_by_call_id[item.data.get("call")] = item.data.get("signature")
    calls = [item for item in turn.items if isinstance(item, Call)]
    call_parts = [part for part in parts if "functionCall" in part]
    for call, part in zip(calls, call_parts, strict=True):
        signature = signatures_by_call_id.get(call.original_id)
        if signature:
            part["thoughtSignature"] = signature
    # A signature that came on text goes back on text. If the client kept no text, the first call can carry it.
    text_signature = signatures_by_call_id.get(None)
    if text_signature:
        parts[0].setdefault("thoughtSignature", text_signature)
    if call_parts and not any("thoughtSignature" in part for part in parts):
        call_parts[0]["thoughtSignature"] = NO_SIGNATURE


def _write_parts(turn: Turn, request: ChatRequest) -> Iterator[Json]:
    """Yield the parts of a turn. A file that a tool's result cannot hold follows at the end of the turn."""
    later_parts: list[Json] = []
    document_count = len([item for item in turn.items if isinstance(item, DocumentPart)])
    for item in turn.items:
        match item:
            case TextPart():
                yield with_native_fields({"text": item.text}, item.native)
            case ImagePart() | DocumentPart():
                # Gemini has no field for a file's name, which the user's words need to tell several files apart.
                if isinstance(item, DocumentPart) and item.name and document_count > 1:
                    yield {"text": f"The document '{item.name}':"}
                yield with_native_fields(_write_file(item, request), item.native)
            case Call():
                call = {"id": item.id, "name": item.name, "args": item.arguments}
                yield with_native_fields({"functionCall": call}, item.native)
            case Result():
                result, other_files = _write_result(item, request)
                yield with_native_fields({"functionResponse": result}, item.native)
                if other_files:
                    later_parts += [{"text": f"These files belong to the result of {item.call.name}:"}, *other_files]
            case OpaquePart():
                yield dict(item.native[PROTOCOL])
            case Sealed():
                if "thought" in item.data:
                    yield {"text": item.data["thought"], "thought": True}
    yield from later_parts


def _write_result(result: Result, request: ChatRequest) -> tuple[Json, list[Json]]:
    """Return a `functionResponse`, and the parts for those of the result's files that it cannot hold."""
    fields: Json = {"id": result.call.id, "name": result.call.name, "response": _write_response(result)}
    other_files = []
    for part in result.parts:
        if isinstance(part, OpaquePart):
            other_files.append(part.native[PROTOCOL])
        if not isinstance(part, ImagePart | DocumentPart):
            continue
        file = _write_file(part, request)
        if file.get("inlineData", {}).get("mimeType") in _RESULT_MEDIA_TYPES:
            fields.setdefault("parts", []).append(file)
        else:
            other_files.append(file)
    return fields, other_files


def _write_response(result: Result) -> Json:
    """Return the `response` of a tool's result. An object from a client of Gemini's own dialect stays that object."""
    if JSON_RESPONSE_NOTE in result.native.get(PROTOCOL, ()):
        response = decode_object(result.text)
        if response is not None:
            return response
    return {"error" if result.is_error else "output": result.text}


def _write_file(part: ImagePart | DocumentPart, request: ChatRequest) -> Json:
    media_type = part.native.get(PROTOCOL, {}).get(MEDIA_TYPE_NOTE)
    if media_type:
        return {"fileData": {"mimeType": media_type, "fileUri": part.url}}
    file = inline_file(part, request)
    return {"inlineData": {"mimeType": file.media_type, "data": file.base64}}


def _write_tool_fields(request: ChatRequest) -> Json:
    """Return the fields that offer the tools and say which of them the model may call."""
    hosted_tools = [tool.native[PROTOCOL] for tool in request.tools if not isinstance(tool, Tool)]
    if len(hosted_tools) == len(request.tools):
        return {"tools": hosted_tools} if hosted_tools else {}
    choice = request.tool_choice or ToolChoice()
    config: Json = {"mode": _TOOL_MODES[choice.mode]}
    tools = [tool for tool in request.tools if isinstance(tool, Tool)]
    if choice.mode == "auto":
        # Gemini takes a list of names only in the mode that forces a call, so the other tools are left out instead.
        tools = request.callable_tools
    elif choice.mode == "required" and choice.names:
        config["allowedFunctionNames"] = choice.names
    declarations = [_write_tool(tool) for tool in tools]
    return {
        "tools": [{"functionDeclarations": declarations}, *hosted_tools],
        "toolConfig": {"functionCallingConfig": config},
    }


def _write_tool(tool: Tool) -> Json:
    # Gemini demands the schema of an object, and a schema made of `anyOf` or `$ref` often does not say that it is one.
    schema = {"type": "object"} | tool.parameters if tool.parameters else None
    fields = {"name": tool.name, "description": tool.description or "", "parametersJsonSchema": schema}
    return with_native_fields(without_nulls(fields), tool.native)
