"""This module writes a `ChatRequest` as the body of a Messages request."""

from base64 import b64decode

from adapters.anthropic import BETA_HEADER, PROTOCOL
from adapters.errors import invalid_input
from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import (
    ChatRequest,
    DocumentPart,
    ImagePart,
    Json,
    OpaquePart,
    OpaqueTool,
    Sealed,
    TextPart,
    Tool,
    ToolChoice,
)
from adapters.translate.claude import blocks
from adapters.translate.claude.schemas import answer_schema, fit_constraints, tool_schema
from adapters.translate.claude.thinking import BINDING_BETA, allow_stale_thinking, thinking_fields
from adapters.translate.fit import dropped_fields, refuse_alternatives, refuse_untranslatable, unsupported
from adapters.translate.media import inline_file, is_link
from adapters.translate.schemas import JSON_INSTRUCTION
from adapters.translate.turns import Call, Conversation, Item, Result

# The version of the API that the SDK speaks rejects every sampling parameter.
_UNSUPPORTED_FIELDS = ("temperature", "top_p", "seed", "presence_penalty", "frequency_penalty")
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_CALL_ID_PATTERN = "[A-Za-z0-9_-]{1,64}"
# The protocol requires a limit on the output. This one is sent if neither the client nor the profile gives one.
DEFAULT_MAX_TOKENS = 8192
# An error message quotes at most this much of a media type that the client sent.
MAX_QUOTED_CHARACTERS = 50


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the request's body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request, protocol=PROTOCOL)
    refuse_alternatives(request)
    request, unenforced_fields = fit_constraints(request, profile)
    conversation = Conversation(request, _CALL_ID_PATTERN, blocks.PROTOCOL)
    native = request.native.get(PROTOCOL, {})
    max_tokens = request.max_tokens or profile.max_output_tokens or DEFAULT_MAX_TOKENS
    dropped = dropped_fields(request, lacks=_UNSUPPORTED_FIELDS, reads=["thinking"])
    dropped += unenforced_fields

    system = list(conversation.system)
    if "response_format" in dropped:
        system.append(TextPart(JSON_INSTRUCTION))

    # Anthropic refuses a stop sequence that is only white space.
    requested_stops = request.stop or []
    stops = [stop for stop in requested_stops if stop.strip()]
    if len(stops) < len(requested_stops):
        dropped.append("stop")

    # A client of this protocol may set the thinking itself, and then its fields stand.
    thinking: Json | None = {}
    if "thinking" not in native and "output_config" not in native:
        thinking = thinking_fields(request, profile, conversation, max_tokens)
    if thinking is None:
        dropped.append("reasoning_effort")

    fields = {
        "model": request.model,
        "max_tokens": max_tokens,
        "system": [_write_block(part, request) for part in system] or None,
        "messages": _write_messages(conversation, request),
        "stop_sequences": stops or None,
        "stream": request.options.stream or None,
    }
    body = native | without_nulls(fields) | _write_tool_fields(request, profile)
    if thinking:
        body |= thinking
    if "thinking" in request.extra:
        body["thinking"] = request.extra["thinking"]
    schema = answer_schema(request)
    if schema:
        output_format = {"type": "json_schema", "schema": schema}
        body["output_config"] = body.get("output_config", {}) | {"format": output_format}
    if request.options.anthropic_version is None and allow_stale_thinking(body, profile, conversation):
        body[BETA_HEADER] = BINDING_BETA
    # Our breakpoints beside the client's could be too many, or shorter-lived than one that follows them.
    if profile.prompt_cache and not _has_cache_breakpoints(body):
        _add_cache_breakpoints(body)
    return body, dropped


def _write_messages(conversation: Conversation, request: ChatRequest) -> list[Json]:
    messages: list[Json] = []
    for turn in conversation.turns:
        content = [_write_block(item, request) for item in turn.items]
        messages.append({"role": turn.role, "content": content})
    last_message = messages[-1]
    last_block = last_message["content"][-1]
    # A final assistant message is a prefill for the model to continue, and may not end in white space.
    if last_message["role"] == "assistant" and "text" in last_block:
        last_block["text"] = last_block["text"].rstrip()
    return messages


def _write_block(item: Item, request: ChatRequest) -> Json:
    """Return an item as a content block, with any native fields that a client of this protocol gave it."""
    block = _write_known_fields(item, request)
    if isinstance(item, Sealed):
        return block
    native = item.native.get(PROTOCOL, {})
    if "source" in block and "source" in native:
        return block | native | {"source": native["source"] | block["source"]}
    return block | native


def _write_known_fields(item: Item, request: ChatRequest) -> Json:
    """Return the fields of a content block that Hobgate understands. An opaque part has only native fields."""
    match item:
        case OpaquePart():
            return {}
        case TextPart():
            return {"type": "text", "text": item.text}
        case ImagePart():
            return {"type": "image", "source": _write_image_source(item, request)}
        case DocumentPart():
            return without_nulls(
                {"type": "document", "source": _write_document_source(item, request), "title": item.name}
            )
        case Call():
            return {"type": "tool_use", "id": item.id, "name": item.name, "input": item.arguments}
        case Result():
            content = [_write_block(part, request) for part in item.parts]
            fields = {"tool_use_id": item.call.id, "content": content or None, "is_error": item.is_error or None}
            return {"type": "tool_result"} | without_nulls(fields)
        case Sealed():
            if item.data["redacted"]:
                return {"type": "redacted_thinking", "data": item.data["redacted"]}
            return {"type": "thinking", "thinking": item.data["text"], "signature": item.data["signature"]}


def _write_image_source(part: ImagePart, request: ChatRequest) -> Json:
    """Return an image's `source`, as a link or as data. Refuse data of a type that Anthropic does not read."""
    if is_link(part.url):
        return {"type": "url", "url": part.url}
    image = inline_file(part, request)
    if image.media_type not in _IMAGE_TYPES:
        media_type = image.media_type[:MAX_QUOTED_CHARACTERS]
        raise unsupported(request, f"an image of type '{media_type}', only JPEG, PNG, GIF or WebP", "messages")
    return {"type": "base64", "media_type": image.media_type, "data": image.base64}


def _write_document_source(part: DocumentPart, request: ChatRequest) -> Json:
    if is_link(part.url):
        return {"type": "url", "url": part.url}
    document = inline_file(part, request)
    if not document.media_type.startswith("text/"):
        return {"type": "base64", "media_type": document.media_type, "data": document.base64}
    try:
        text = b64decode(document.base64, validate=True).decode(errors="replace")
    except ValueError:
        raise invalid_input("A document's data is not valid base64.", "messages") from None
    return {"type": "text", "media_type": "text/plain", "data": text}


def _write_tool_fields(request: ChatRequest, profile: Profile) -> Json:
    """Return the fields that offer the tools and say which of them the model may call."""
    if not request.tools:
        return {}
    choice = request.tool_choice or ToolChoice()
    tool_choice: Json = {"type": "any" if choice.mode == "required" else choice.mode}
    # If `tool_choice` can express the choice, every tool is sent, because a shorter list would miss the prompt cache.
    tools = request.tools
    if choice.mode == "required" and len(choice.names) == 1:
        tool_choice = {"type": "tool", "name": choice.names[0]}
    elif choice.mode != "none" and choice.names:
        tools = [tool for tool in tools if tool.name in choice.names]
    if request.parallel_tool_calls is False and choice.mode != "none":
        tool_choice["disable_parallel_tool_use"] = True
    return {"tools": [_write_tool(tool, profile) for tool in tools], "tool_choice": tool_choice}


def _write_tool(tool: Tool | OpaqueTool, profile: Profile) -> Json:
    if isinstance(tool, OpaqueTool):
        # The fields are copied because a cache breakpoint may be added to them.
        return dict(tool.native[PROTOCOL])
    schema, strict = tool_schema(tool, profile)
    fields = {"name": tool.name, "description": tool.description, "input_schema": schema, "strict": strict or None}
    return without_nulls(fields) | tool.native.get(PROTOCOL, {})


def _has_cache_breakpoints(body: Json) -> bool:
    """Return whether the client has put `cache_control` anywhere in the request."""
    candidates = [body, *body.get("tools", ()), *body.get("system", ())]
    for message in body["messages"]:
        for block in message["content"]:
            candidates.append(block)
            if block["type"] == "tool_result":
                candidates.extend(block.get("content", ()))
    return any("cache_control" in candidate for candidate in candidates)


def _add_cache_breakpoints(body: Json) -> None:
    """Mark the four breakpoints that are allowed: after the tools, the system text, and the last two user turns.

    The last breakpoint writes the cache for the next request. The one before it reads what the previous request wrote.
    """
    user_turns = [message["content"] for message in body["messages"] if message["role"] == "user"]
    for section in (body.get("tools"), body.get("system"), *user_turns[-2:]):
        if section:
            section[-1]["cache_control"] = {"type": "ephemeral"}
