"""A `ChatRequest` as the body of a `generateContent` request."""

from collections.abc import Iterator

from adapters.gemini import PROTOCOL
from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import ChatRequest, ImagePart, Json, OpaquePart, Sealed, TextPart, Tool, ToolChoice
from adapters.translate.fit import dropped_fields, refuse_untranslatable
from adapters.translate.images import inline_image
from adapters.translate.turns import Call, Conversation, Result, Turn

# Google's stand-in for the signature of a call that Gemini did not make:
# https://ai.google.dev/gemini-api/docs/thought-signatures
NO_SIGNATURE = "skip_thought_signature_validator"
_PASSTHROUGH_FIELDS = {"safety_settings": "safetySettings", "cached_content": "cachedContent"}
_BUDGETS = {"none": 0, "minimal": 512, "low": 1024, "medium": 8192, "high": 24576}
_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}
_ID_PATTERN = "[A-Za-z0-9_-]{1,64}"


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """The body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request)
    conversation = Conversation(request, _ID_PATTERN, PROTOCOL)
    system = [{"text": part.text} for part in conversation.system]
    fields = {
        "systemInstruction": {"parts": system} if system else None,
        "contents": [_content(turn, request) for turn in conversation.turns],
        "generationConfig": _generation_config(request, profile) or None,
        **{theirs: request.extra.get(ours) for ours, theirs in _PASSTHROUGH_FIELDS.items()},
    }
    lacks = ["reasoning_effort"] if profile.thinking == "none" else []
    dropped = dropped_fields(request, lacks=lacks, reads=("top_k", *_PASSTHROUGH_FIELDS))
    dropped += ["parallel_tool_calls"] * bool(request.callable_tools and request.parallel_tool_calls is False)
    dropped += ["tools.strict"] * any(tool.strict for tool in request.callable_tools)
    return without_nulls(fields) | _tool_fields(request), dropped


def _generation_config(request: ChatRequest, profile: Profile) -> Json:
    wanted = request.response_format
    fields = {
        "maxOutputTokens": request.max_tokens,
        "temperature": request.temperature,
        "topP": request.top_p,
        "topK": request.extra.get("top_k"),
        "seed": request.seed and (request.seed + 2**31) % 2**32 - 2**31,  # Gemini's has 32 bits.
        "stopSequences": request.stop,
        "presencePenalty": request.presence_penalty,
        "frequencyPenalty": request.frequency_penalty,
        "candidateCount": request.n if request.n > 1 else None,
        "responseLogprobs": request.logprobs or None,
        "logprobs": request.top_logprobs or None,
        "responseMimeType": wanted and "application/json",
        "responseJsonSchema": wanted and wanted.schema,
        "thinkingConfig": _thinking_config(request.reasoning_effort, profile),
    }
    return without_nulls(fields)


def _thinking_config(effort: str | None, profile: Profile) -> Json | None:
    if profile.thinking == "none":
        return None
    config: Json = {"includeThoughts": True} if profile.reasons(effort) else {}
    if effort and profile.thinking == "budget":
        config["thinkingBudget"] = _BUDGETS.get(effort, _BUDGETS["high"])
    elif effort:
        config["thinkingLevel"] = effort.upper()
    return config or None


def _content(turn: Turn, request: ChatRequest) -> Json:
    parts = list(_parts(turn, request))
    if turn.role == "user":
        return {"role": "user", "parts": parts}
    signatures = {item.data.get("call"): item.data.get("signature") for item in turn.items if isinstance(item, Sealed)}
    calls = [part for part in parts if "functionCall" in part]
    for call, part in zip((item for item in turn.items if isinstance(item, Call)), calls, strict=True):
        if signature := signatures.get(call.original_id):
            part["thoughtSignature"] = signature
    # A signature that came on text goes back on text. If the client kept none, the first call can carry it.
    if signature := signatures.get(None):
        parts[0].setdefault("thoughtSignature", signature)
    if calls and not any("thoughtSignature" in part for part in parts):
        calls[0]["thoughtSignature"] = NO_SIGNATURE
    return {"role": "model", "parts": parts}


def _parts(turn: Turn, request: ChatRequest) -> Iterator[Json]:
    images_of_results: list[ImagePart] = []
    for item in turn.items:
        match item:
            case TextPart():
                yield {"text": item.text}
            case ImagePart():
                yield _image(item, request)
            case Call():
                yield {"functionCall": {"id": item.id, "name": item.name, "args": item.arguments}}
            case Result():
                response = {"output": item.text}
                yield {"functionResponse": {"id": item.call.id, "name": item.call.name, "response": response}}
                images_of_results += [part for part in item.parts if isinstance(part, ImagePart)]
            case Sealed() | OpaquePart():
                pass
    yield from (_image(part, request) for part in images_of_results)


def _image(part: ImagePart, request: ChatRequest) -> Json:
    image = inline_image(part, request)
    return {"inlineData": {"mimeType": image.media_type, "data": image.base64}}


def _tool_fields(request: ChatRequest) -> Json:
    if not request.tools:
        return {}
    choice = request.tool_choice or ToolChoice()
    config: Json = {"mode": _MODES[choice.mode]}
    tools = [tool for tool in request.tools if isinstance(tool, Tool)]
    if choice.mode == "auto":  # Names can be given only to the mode that forces a call.
        tools = request.callable_tools
    elif choice.mode == "required" and choice.names:
        config["allowedFunctionNames"] = choice.names
    declarations = [
        without_nulls(
            {"name": t.name, "description": t.description or "", "parametersJsonSchema": t.parameters or None}
        )
        for t in tools
    ]
    return {"tools": [{"functionDeclarations": declarations}], "toolConfig": {"functionCallingConfig": config}}
