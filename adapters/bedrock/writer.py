"""This module writes a `ChatRequest` as the body of a Converse request."""

from adapters import jsontext
from adapters.errors import invalid_input
from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import ChatRequest, DocumentPart, ImagePart, Json, OpaquePart, Sealed, TextPart, Tool, ToolChoice
from adapters.translate.claude.blocks import PROTOCOL
from adapters.translate.claude.schemas import (
    JSON_INSTRUCTION,
    answer_schema,
    refuse_oversized_schemas,
    tool_schema,
    unenforced_fields,
)
from adapters.translate.claude.thinking import thinking_fields
from adapters.translate.fit import dropped_fields, refuse_alternatives, refuse_untranslatable, unsupported
from adapters.translate.media import inline_file
from adapters.translate.turns import Call, Conversation, Item, Result, Turn

_UNSUPPORTED_FIELDS = ("seed", "presence_penalty", "frequency_penalty")
_MODEL_FIELDS = "additionalModelRequestFields"
# A client can send these settings of Converse's beside the OpenAI ones.
_PASSTHROUGH_FIELDS = ("guardrailConfig", "performanceConfig", "requestMetadata", "serviceTier")
_IMAGE_FORMATS = {"image/jpeg": "jpeg", "image/png": "png", "image/gif": "gif", "image/webp": "webp"}
_CACHE_POINT = {"cachePoint": {"type": "default"}}
# Converse takes no higher temperature than this, although Chat Completions does.
MAX_TEMPERATURE = 1
# An error message quotes at most this much of a media type that the client sent.
MAX_QUOTED_CHARACTERS = 50


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the request's body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request)
    refuse_alternatives(request)
    refuse_oversized_schemas(request, profile)
    # Converse has no tool choice of `none`, and refuses tool blocks in a request that offers no tools.
    conversation = Conversation(request, profile.tool_id_pattern, PROTOCOL, tools_as_text=not request.callable_tools)
    dropped = dropped_fields(request, lacks=_UNSUPPORTED_FIELDS, reads=(*_PASSTHROUGH_FIELDS, _MODEL_FIELDS))
    dropped += unenforced_fields(request, profile)

    temperature = request.temperature
    if temperature is not None and temperature > MAX_TEMPERATURE:
        temperature = None
        dropped.append("temperature")

    system = [{"text": part.text} for part in conversation.system]
    if "response_format" in dropped:
        system.append({"text": JSON_INSTRUCTION})

    max_tokens = request.max_tokens or profile.max_output_tokens
    reasoning = _write_reasoning_fields(request, profile, conversation, max_tokens or 0)
    if reasoning is None:
        reasoning = {}
        dropped.append("reasoning_effort")
    if request.callable_tools and request.parallel_tool_calls is False:
        dropped.append("parallel_tool_calls")

    model_fields = request.extra.get(_MODEL_FIELDS, {})
    if not isinstance(model_fields, dict):
        raise invalid_input(f"`{_MODEL_FIELDS}` must be an object.", _MODEL_FIELDS)
    inference_config = {
        "maxTokens": max_tokens,
        "temperature": temperature,
        "topP": request.top_p,
        "stopSequences": request.stop,
    }
    fields: Json = {
        "system": system,
        "messages": [_write_turn(turn, request) for turn in conversation.turns],
        "inferenceConfig": without_nulls(inference_config),
        "toolConfig": _write_tool_config(request, profile),
        "outputConfig": _write_output_config(request),
        _MODEL_FIELDS: reasoning | model_fields,
    }
    for name in _PASSTHROUGH_FIELDS:
        fields[name] = request.extra.get(name)
    body = {name: value for name, value in fields.items() if value}
    if profile.prompt_cache:
        _add_cache_breakpoints(body)
    return body, dropped


def _write_reasoning_fields(
    request: ChatRequest, profile: Profile, conversation: Conversation, max_tokens: int
) -> Json | None:
    """Return the model's own fields for the reasoning effort, or None if the effort has to be dropped.

    The effort goes at the profile's dotted `effort_field` if it has one. Otherwise the fields are Claude's.
    """
    if not profile.effort_field or not request.reasoning_effort:
        return thinking_fields(request, profile, conversation, max_tokens)
    *parent_names, field_name = profile.effort_field.split(".")
    fields: Json = {field_name: request.reasoning_effort}
    for parent_name in reversed(parent_names):
        fields = {parent_name: fields}
    return fields


def _write_turn(turn: Turn, request: ChatRequest) -> Json:
    return {"role": turn.role, "content": [_write_block(item, request) for item in turn.items]}


def _write_block(item: Item, request: ChatRequest) -> Json:
    """Return an item as a content block. Refuse content that Converse cannot carry."""
    match item:
        case TextPart():
            return {"text": item.text}
        case ImagePart():
            return _write_image(item, request)
        case DocumentPart():
            return {
                "document": {
                    "format": "pdf",
                    "name": "document",
                    "source": {"bytes": inline_file(item, request).base64},
                }
            }
        case OpaquePart():
            raise unsupported(request, f"content of type '{item.kind}'", "messages")
        case Call():
            return {"toolUse": {"toolUseId": item.id, "name": item.name, "input": item.arguments}}
        case Result():
            content = [_write_block(part, request) for part in item.parts] or [{"text": "(no output)"}]
            return {"toolResult": {"toolUseId": item.call.id, "content": content}}
        case Sealed():
            if item.data["redacted"]:
                return {"reasoningContent": {"redactedContent": item.data["redacted"]}}
            thinking = {"text": item.data["text"], "signature": item.data["signature"]}
            return {"reasoningContent": {"reasoningText": thinking}}


def _write_image(part: ImagePart, request: ChatRequest) -> Json:
    image = inline_file(part, request)
    if image.media_type not in _IMAGE_FORMATS:
        media_type = image.media_type[:MAX_QUOTED_CHARACTERS]
        raise unsupported(request, f"an image of type '{media_type}', only JPEG, PNG, GIF or WebP", "messages")
    return {"image": {"format": _IMAGE_FORMATS[image.media_type], "source": {"bytes": image.base64}}}


def _write_tool_config(request: ChatRequest, profile: Profile) -> Json | None:
    """Return the `toolConfig` field, or None if the model may call no tool."""
    if not request.callable_tools:
        return None
    choice = request.tool_choice or ToolChoice()
    config: Json = {"tools": [_write_tool(tool, profile) for tool in request.callable_tools]}
    # `toolChoice` is sent only to force a call, since `auto` is the default and some models refuse the field.
    if choice.mode == "required" and len(choice.names) == 1:
        config["toolChoice"] = {"tool": {"name": choice.names[0]}}
    elif choice.mode == "required":
        config["toolChoice"] = {"any": {}}
    return config


def _write_tool(tool: Tool, profile: Profile) -> Json:
    schema, strict = tool_schema(tool, profile)
    fields = {"name": tool.name, "description": tool.description or None, "strict": strict or None}
    return {"toolSpec": without_nulls(fields) | {"inputSchema": {"json": schema}}}


def _write_output_config(request: ChatRequest) -> Json | None:
    """Return the `outputConfig` field, or None if the answer has no schema to follow."""
    if not request.response_format:
        return None
    schema = answer_schema(request)
    if not schema:
        return None
    json_schema = {"name": request.response_format.name or "response", "schema": jsontext.to_text(schema)}
    return {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": json_schema}}}


def _add_cache_breakpoints(body: Json) -> None:
    """Add a cache point after the tools, the system text and the last two user turns, as for Anthropic's own API."""
    user_turns = [message["content"] for message in body["messages"] if message["role"] == "user"]
    for blocks in (body.get("toolConfig", {}).get("tools"), body.get("system"), *user_turns[-2:]):
        if blocks:
            blocks.append(_CACHE_POINT)
