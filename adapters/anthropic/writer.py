"""A `ChatRequest` as the body of a Messages request."""

from adapters.anthropic import PROTOCOL
from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import ChatRequest, ImagePart, Json, OpaquePart, OpaqueTool, Sealed, TextPart, Tool, ToolChoice
from adapters.translate.claude import blocks
from adapters.translate.claude.schemas import (
    JSON_INSTRUCTION,
    answer_schema,
    refuse_oversized_schemas,
    tool_schema,
    unenforced_fields,
)
from adapters.translate.claude.thinking import thinking_fields
from adapters.translate.fit import dropped_fields, refuse_alternatives, refuse_untranslatable, unsupported
from adapters.translate.images import inline_image
from adapters.translate.turns import Call, Conversation, Item, Result

# The version of the API that the SDK speaks rejects every sampling parameter.
_UNSUPPORTED_FIELDS = ("temperature", "top_p", "seed", "presence_penalty", "frequency_penalty")
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_ID_PATTERN = "[A-Za-z0-9_-]{1,64}"
DEFAULT_MAX_TOKENS = 8192


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """The body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request, protocol=PROTOCOL)
    refuse_alternatives(request)
    refuse_oversized_schemas(request, profile)
    conversation = Conversation(request, _ID_PATTERN, blocks.PROTOCOL)
    native = request.native.get(PROTOCOL, {})
    dropped = dropped_fields(request, lacks=_UNSUPPORTED_FIELDS, reads=["thinking"]) + unenforced_fields(
        request, profile
    )
    max_tokens = request.max_tokens or profile.max_output_tokens or DEFAULT_MAX_TOKENS
    system = conversation.system + ([TextPart(JSON_INSTRUCTION)] if "response_format" in dropped else [])
    stops = [stop for stop in request.stop or () if stop.strip()]  # One of white space alone is refused.
    is_told = "thinking" in native or "output_config" in native
    thinking = {} if is_told else thinking_fields(request, profile, conversation, max_tokens)
    dropped += ["stop"] * (len(stops) < len(request.stop or ())) + ["reasoning_effort"] * (thinking is None)
    fields = {
        "model": request.model,
        "max_tokens": max_tokens,
        "system": [_block(part, request) for part in system] or None,
        "messages": _messages(conversation, request),
        "stop_sequences": stops or None,
        "stream": request.options.stream or None,
    }
    body = native | without_nulls(fields) | _tool_fields(request, profile) | (thinking or {})
    if "thinking" in request.extra:
        body["thinking"] = request.extra["thinking"]
    if schema := answer_schema(request):
        body["output_config"] = body.get("output_config", {}) | {"format": {"type": "json_schema", "schema": schema}}
    if profile.prompt_cache and not _has_breakpoints(body):
        _mark_breakpoints(body)
    return body, dropped


def _messages(conversation: Conversation, request: ChatRequest) -> list[Json]:
    messages: list[Json] = [
        {"role": turn.role, "content": [_block(item, request) for item in turn.items]} for turn in conversation.turns
    ]
    last = messages[-1]["content"][-1]
    if messages[-1]["role"] == "assistant" and "text" in last:  # A prefill may not end in white space.
        last["text"] = last["text"].rstrip()
    return messages


def _block(item: Item, request: ChatRequest) -> Json:
    return _known_fields(item, request) | ({} if isinstance(item, Sealed) else item.native.get(PROTOCOL, {}))


def _known_fields(item: Item, request: ChatRequest) -> Json:
    match item:
        case OpaquePart():
            return {}
        case TextPart():
            return {"type": "text", "text": item.text}
        case ImagePart():
            return {"type": "image", "source": _image_source(item, request)}
        case Call():
            return {"type": "tool_use", "id": item.id, "name": item.name, "input": item.arguments}
        case Result():
            content = [_block(part, request) for part in item.parts]
            return without_nulls({"type": "tool_result", "tool_use_id": item.call.id, "content": content or None})
        case Sealed():
            if item.data["redacted"]:
                return {"type": "redacted_thinking", "data": item.data["redacted"]}
            return {"type": "thinking", "thinking": item.data["text"], "signature": item.data["signature"]}


def _image_source(part: ImagePart, request: ChatRequest) -> Json:
    if part.url.lower().startswith(("https://", "http://")):
        return {"type": "url", "url": part.url}
    image = inline_image(part, request)
    if image.media_type not in _IMAGE_TYPES:
        raise unsupported(
            request, f"an image of type '{image.media_type[:50]}', only JPEG, PNG, GIF or WebP", "messages"
        )
    return {"type": "base64", "media_type": image.media_type, "data": image.base64}


def _tool_fields(request: ChatRequest, profile: Profile) -> Json:
    if not request.tools:
        return {}
    choice = request.tool_choice or ToolChoice()
    written: Json = {"type": "any" if choice.mode == "required" else choice.mode}
    # Where the choice can be said, every tool stays: a shorter list would miss the prompt cache.
    tools = request.tools
    if choice.mode == "required" and len(choice.names) == 1:
        written = {"type": "tool", "name": choice.names[0]}
    elif choice.mode != "none" and choice.names:
        tools = [tool for tool in tools if tool.name in choice.names]
    if request.parallel_tool_calls is False and choice.mode != "none":
        written["disable_parallel_tool_use"] = True
    return {"tools": [_tool(tool, profile) for tool in tools], "tool_choice": written}


def _tool(tool: Tool | OpaqueTool, profile: Profile) -> Json:
    if isinstance(tool, OpaqueTool):
        return dict(tool.native[PROTOCOL])
    schema, strict = tool_schema(tool, profile)
    fields = {"name": tool.name, "description": tool.description, "input_schema": schema, "strict": strict or None}
    return without_nulls(fields) | tool.native.get(PROTOCOL, {})


def _has_breakpoints(body: Json) -> bool:
    """Ours beside the client's could be too many, or shorter-lived than one that follows."""
    content = [block for message in body["messages"] for block in message["content"]]
    within = [inner for block in content if block["type"] == "tool_result" for inner in block.get("content", ())]
    return any(
        "cache_control" in one for one in (body, *body.get("tools", ()), *body.get("system", ()), *content, *within)
    )


def _mark_breakpoints(body: Json) -> None:
    """Four are allowed: after the tools, the system text, and the last two user turns.

    The last is written for the next request, and the one before it is what the previous request wrote.
    """
    user_turns = [message["content"] for message in body["messages"] if message["role"] == "user"]
    for section in (body.get("tools"), body.get("system"), *user_turns[-2:]):
        if section:
            section[-1]["cache_control"] = {"type": "ephemeral"}
