"""A `ChatRequest` as the body of a Converse request."""

from functools import reduce

from adapters import jsontext
from adapters.errors import invalid_input
from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import ChatRequest, ImagePart, Json, OpaquePart, Sealed, TextPart, Tool, ToolChoice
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
from adapters.translate.images import inline_image
from adapters.translate.turns import Call, Conversation, Item, Result

_UNSUPPORTED_FIELDS = ("seed", "presence_penalty", "frequency_penalty")
_MODEL_FIELDS = "additionalModelRequestFields"
# Converse's own settings, which a client can send beside the OpenAI ones.
_PASSTHROUGH_FIELDS = ("guardrailConfig", "performanceConfig", "requestMetadata", "serviceTier")
_IMAGE_FORMATS = {"image/jpeg": "jpeg", "image/png": "png", "image/gif": "gif", "image/webp": "webp"}
_CACHE_POINT = {"cachePoint": {"type": "default"}}


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """The body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request)
    refuse_alternatives(request)
    refuse_oversized_schemas(request, profile)
    # Converse has no choice of `none`, and refuses tool blocks in a request that offers no tools.
    conversation = Conversation(request, profile.tool_id_pattern, PROTOCOL, tools_as_text=not request.callable_tools)
    is_too_hot = (request.temperature or 0) > 1
    dropped = dropped_fields(request, lacks=_UNSUPPORTED_FIELDS, reads=(*_PASSTHROUGH_FIELDS, _MODEL_FIELDS))
    dropped += unenforced_fields(request, profile) + ["temperature"] * is_too_hot
    system = [part.text for part in conversation.system] + ([JSON_INSTRUCTION] if "response_format" in dropped else [])
    max_tokens = request.max_tokens or profile.max_output_tokens
    reasoning = _reasoning_fields(request, profile, conversation, max_tokens or 0)
    dropped += ["reasoning_effort"] * (reasoning is None)
    dropped += ["parallel_tool_calls"] * bool(request.callable_tools and request.parallel_tool_calls is False)
    sampling = {
        "maxTokens": max_tokens,
        "temperature": None if is_too_hot else request.temperature,
        "topP": request.top_p,
        "stopSequences": request.stop,
    }
    if not isinstance(model_fields := request.extra.get(_MODEL_FIELDS, {}), dict):
        raise invalid_input(f"`{_MODEL_FIELDS}` must be an object.", _MODEL_FIELDS)
    fields = {
        "system": [{"text": text} for text in system],
        "messages": [
            {"role": turn.role, "content": [_block(item, request) for item in turn.items]}
            for turn in conversation.turns
        ],
        "inferenceConfig": without_nulls(sampling),
        "toolConfig": _tool_config(request, profile),
        "outputConfig": _output_config(request),
        _MODEL_FIELDS: (reasoning or {}) | model_fields,
        **{name: request.extra.get(name) for name in _PASSTHROUGH_FIELDS},
    }
    body = {name: value for name, value in fields.items() if value}
    if profile.prompt_cache:
        _mark_breakpoints(body)
    return body, dropped


def _reasoning_fields(request: ChatRequest, profile: Profile, conversation: Conversation, limit: int) -> Json | None:
    if not (profile.effort_field and request.reasoning_effort):
        return thinking_fields(request, profile, conversation, limit)
    *outer, inner = profile.effort_field.split(".")
    innermost: Json = {inner: request.reasoning_effort}
    return reduce(lambda fields, name: {name: fields}, reversed(outer), innermost)


def _block(item: Item, request: ChatRequest) -> Json:
    match item:
        case TextPart():
            return {"text": item.text}
        case ImagePart():
            image = inline_image(item, request)
            if image.media_type not in _IMAGE_FORMATS:
                what = f"an image of type '{image.media_type[:50]}', only JPEG, PNG, GIF or WebP"
                raise unsupported(request, what, "messages")
            return {"image": {"format": _IMAGE_FORMATS[image.media_type], "source": {"bytes": image.base64}}}
        case OpaquePart():
            raise unsupported(request, f"content of type '{item.kind}'", "messages")
        case Call():
            return {"toolUse": {"toolUseId": item.id, "name": item.name, "input": item.arguments}}
        case Result():
            content = [_block(part, request) for part in item.parts] or [{"text": "(no output)"}]
            return {"toolResult": {"toolUseId": item.call.id, "content": content}}
        case Sealed():
            if item.data["redacted"]:
                return {"reasoningContent": {"redactedContent": item.data["redacted"]}}
            signed = {"text": item.data["text"], "signature": item.data["signature"]}
            return {"reasoningContent": {"reasoningText": signed}}


def _tool_config(request: ChatRequest, profile: Profile) -> Json | None:
    if not request.callable_tools:
        return None
    choice = request.tool_choice or ToolChoice()
    config: Json = {"tools": [_tool(tool, profile) for tool in request.callable_tools]}
    if choice.mode == "required":  # `auto` is the default, and some models refuse the field altogether.
        config["toolChoice"] = {"tool": {"name": choice.names[0]}} if len(choice.names) == 1 else {"any": {}}
    return config


def _tool(tool: Tool, profile: Profile) -> Json:
    schema, strict = tool_schema(tool, profile)
    fields = {"name": tool.name, "description": tool.description or None, "strict": strict or None}
    return {"toolSpec": without_nulls(fields) | {"inputSchema": {"json": schema}}}


def _output_config(request: ChatRequest) -> Json | None:
    if not (request.response_format and (schema := answer_schema(request))):
        return None
    named = {"name": request.response_format.name or "response", "schema": jsontext.to_text(schema)}
    return {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": named}}}


def _mark_breakpoints(body: Json) -> None:
    """In the same four places as for Anthropic's own protocol."""
    user_turns = [message["content"] for message in body["messages"] if message["role"] == "user"]
    for blocks in (body.get("toolConfig", {}).get("tools"), body.get("system"), *user_turns[-2:]):
        if blocks:
            blocks.append(_CACHE_POINT)
