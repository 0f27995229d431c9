"""This module writes a `ChatRequest` as the body of a Responses request."""

from collections.abc import Iterator

from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import (
    AssistantMessage,
    ChatRequest,
    DocumentPart,
    ImagePart,
    Json,
    Message,
    OpaquePart,
    OpaqueTool,
    Part,
    ResponseFormat,
    SystemMessage,
    TextPart,
    Tool,
    ToolChoice,
    ToolMessage,
    UserMessage,
)
from adapters.responses import PROTOCOL
from adapters.translate.calls import fit_call_id
from adapters.translate.fit import METADATA_FIELDS, dropped_fields, refuse_untranslatable, unsupported
from adapters.translate.media import is_link

_UNSUPPORTED_FIELDS = ("seed", "stop", "presence_penalty", "frequency_penalty")
# These fields mean the same in Chat Completions and in Responses, so they are forwarded unchanged.
_PASSTHROUGH_FIELDS = (*METADATA_FIELDS, "store", "service_tier", "prompt_cache_retention")
_CALL_ID_PATTERN = "[A-Za-z0-9_-]{1,64}"


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the request's body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request, protocol=PROTOCOL)
    if request.n > 1:
        raise unsupported(request, "`n` above 1", "n")
    will_reason = profile.reasons(request.reasoning_effort)
    text_options = {"format": _write_format(request.response_format), "verbosity": request.extra.get("verbosity")}
    input_items: list[Json] = []
    for message in request.messages:
        input_items += _write_items(message, profile)
    include = []
    if will_reason:
        include.append("reasoning.encrypted_content")
    if request.logprobs:
        include.append("message.output_text.logprobs")
    fields: Json = {
        "model": request.model,
        "input": input_items,
        "max_output_tokens": request.max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "top_logprobs": request.top_logprobs,
        "reasoning": _write_reasoning(request.reasoning_effort, will_reason),
        "text": without_nulls(text_options) or None,
        "include": include,
        "store": False,
        "stream": request.options.stream or None,
    }
    for name in _PASSTHROUGH_FIELDS:
        if name in request.extra:
            fields[name] = request.extra[name]
    nonempty_fields = {name: value for name, value in fields.items() if value not in (None, [])}
    body = request.native.get(PROTOCOL, {}) | nonempty_fields | _write_tool_fields(request)
    dropped = dropped_fields(
        request, lacks=_UNSUPPORTED_FIELDS, reads=("verbosity", "messages.detail", *_PASSTHROUGH_FIELDS)
    )
    return body, dropped


def _write_reasoning(effort: str | None, will_reason: bool) -> Json | str | None:
    """Return the `reasoning` field. An effort that is None or empty is returned as it is."""
    # Some accounts are refused summaries, so one is asked for only if the client asked for reasoning.
    if not effort:
        return effort
    if will_reason:
        return {"effort": effort, "summary": "auto"}
    return {"effort": effort}


def _write_items(message: Message, profile: Profile) -> Iterator[Json]:
    """Yield the input items for a message. An assistant's reasoning, text and tool calls are separate items."""
    match message:
        case SystemMessage():
            role = message.role if profile.developer_role else "system"
            yield {"role": role, "content": _write_content(message)}
        case UserMessage():
            yield {"role": "user", "content": _write_content(message)}
        case AssistantMessage():
            for sealed in message.sealed:
                if sealed.protocol == PROTOCOL:
                    yield sealed.data
            if message.text:
                yield {"role": "assistant", "content": message.text}
            for call in message.tool_calls:
                call_id = fit_call_id(call.id, _CALL_ID_PATTERN)
                yield {"type": "function_call", "call_id": call_id, "name": call.name, "arguments": call.arguments}
        case ToolMessage():
            call_id = fit_call_id(message.call_id or "", _CALL_ID_PATTERN)
            yield {"type": "function_call_output", "call_id": call_id, "output": _write_content(message)}


def _write_content(message: Message) -> str | list[Json]:
    """Return a message's content as one string if it is all text, and otherwise as a list of parts."""
    if all(isinstance(part, TextPart) for part in message.parts):
        return message.text
    return [_write_part(part) for part in message.parts]


def _write_part(part: Part) -> Json:
    match part:
        case TextPart():
            return {"type": "input_text", "text": part.text}
        case ImagePart():
            return {"type": "input_image", "image_url": part.url, "detail": part.detail or "auto"}
        case DocumentPart():
            if is_link(part.url):
                return {"type": "input_file", "file_url": part.url}
            return {"type": "input_file", "filename": part.name or "document.pdf", "file_data": part.url}
        case OpaquePart():
            return part.native[PROTOCOL]


def _write_format(response_format: ResponseFormat | None) -> Json | None:
    """Return the `text.format` field, or None if the request does not ask for JSON."""
    if response_format is None:
        return None
    if response_format.schema is None:
        return {"type": "json_object"}
    fields = {
        "type": "json_schema",
        "name": response_format.name or "response",
        "description": response_format.description,
        "schema": response_format.schema,
        "strict": bool(response_format.strict),
    }
    return without_nulls(fields)


def _write_tool_fields(request: ChatRequest) -> Json:
    """Return the fields that offer the tools and say which of them the model may call."""
    if not request.tools:
        return {}
    choice = request.tool_choice or ToolChoice()
    tool_choice: Json | str = choice.mode
    tools = request.tools
    if choice.mode == "required" and len(choice.names) == 1 and request.callable_tools:
        tool_choice = {"type": "function", "name": choice.names[0]}
    elif choice.mode != "none" and choice.names:
        tools = [tool for tool in tools if tool.name in choice.names]
    fields = {
        "tools": [_write_tool(tool) for tool in tools],
        "tool_choice": tool_choice,
        "parallel_tool_calls": request.parallel_tool_calls,
    }
    return without_nulls(fields)


def _write_tool(tool: Tool | OpaqueTool) -> Json:
    if isinstance(tool, OpaqueTool):
        return tool.native[PROTOCOL]
    fields = {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters or {"type": "object", "properties": {}},
        # `strict` is always sent, because its default is true here and false in Chat Completions.
        "strict": bool(tool.strict),
    }
    return without_nulls(fields)
