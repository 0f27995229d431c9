"""A `ChatRequest` as the body of a Responses request."""

from collections.abc import Iterator

from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import (
    AssistantMessage,
    ChatRequest,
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

_UNSUPPORTED_FIELDS = ("seed", "stop", "presence_penalty", "frequency_penalty")
_PASSTHROUGH_FIELDS = (*METADATA_FIELDS, "store", "service_tier", "prompt_cache_retention")
_ID_PATTERN = "[A-Za-z0-9_-]{1,64}"


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """The body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request, protocol=PROTOCOL)
    if request.n > 1:
        raise unsupported(request, "`n` above 1", "n")
    effort, reasons = request.reasoning_effort, profile.reasons(request.reasoning_effort)
    text = {"format": _format(request.response_format), "verbosity": request.extra.get("verbosity")}
    fields = {
        "model": request.model,
        "input": [item for message in request.messages for item in _items(message, profile)],
        "max_output_tokens": request.max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "top_logprobs": request.top_logprobs,
        # Some accounts are refused summaries, so only a client that asks for reasoning asks for one.
        "reasoning": effort and without_nulls({"effort": effort, "summary": "auto" if reasons else None}),
        "text": without_nulls(text) or None,
        "include": ["reasoning.encrypted_content"] * reasons + ["message.output_text.logprobs"] * request.logprobs,
        "store": False,
        "stream": request.options.stream or None,
        **{name: request.extra[name] for name in _PASSTHROUGH_FIELDS if name in request.extra},
    }
    body = {name: value for name, value in fields.items() if value not in (None, [])} | _tool_fields(request)
    return request.native.get(PROTOCOL, {}) | body, dropped_fields(
        request, lacks=_UNSUPPORTED_FIELDS, reads=("verbosity", *_PASSTHROUGH_FIELDS)
    )


def _items(message: Message, profile: Profile) -> Iterator[Json]:
    match message:
        case SystemMessage():
            yield {"role": message.role if profile.developer_role else "system", "content": _content(message)}
        case UserMessage():
            yield {"role": "user", "content": _content(message)}
        case AssistantMessage():
            yield from (sealed.data for sealed in message.sealed if sealed.protocol == PROTOCOL)
            if message.text:
                yield {"role": "assistant", "content": message.text}
            for call in message.tool_calls:
                call_id = fit_call_id(call.id, _ID_PATTERN)
                yield {"type": "function_call", "call_id": call_id, "name": call.name, "arguments": call.arguments}
        case ToolMessage():
            call_id = fit_call_id(message.call_id or "", _ID_PATTERN)
            yield {"type": "function_call_output", "call_id": call_id, "output": _content(message)}


def _content(message: Message) -> str | list[Json]:
    if all(isinstance(part, TextPart) for part in message.parts):
        return message.text
    return [_part(part) for part in message.parts]


def _part(part: Part) -> Json:
    match part:
        case TextPart():
            return {"type": "input_text", "text": part.text}
        case ImagePart():
            return {"type": "input_image", "image_url": part.url, "detail": part.detail or "auto"}
        case OpaquePart():
            return part.native[PROTOCOL]


def _format(wanted: ResponseFormat | None) -> Json | None:
    if wanted is None or wanted.schema is None:
        return {"type": "json_object"} if wanted else None
    named = {"type": "json_schema", "name": wanted.name or "response", "description": wanted.description}
    return without_nulls(named) | {"schema": wanted.schema, "strict": bool(wanted.strict)}


def _tool_fields(request: ChatRequest) -> Json:
    if not request.tools:
        return {}
    choice = request.tool_choice or ToolChoice()
    written: Json | str = choice.mode
    tools = request.tools
    if choice.mode == "required" and len(choice.names) == 1 and request.callable_tools:
        written = {"type": "function", "name": choice.names[0]}
    elif choice.mode != "none" and choice.names:
        tools = [tool for tool in tools if tool.name in choice.names]
    fields = {"tools": [_tool(tool) for tool in tools], "tool_choice": written}
    return without_nulls(fields | {"parallel_tool_calls": request.parallel_tool_calls})


def _tool(tool: Tool | OpaqueTool) -> Json:
    if isinstance(tool, OpaqueTool):
        return tool.native[PROTOCOL]
    # Left out, `strict` is true here and false in Chat Completions.
    parameters = tool.parameters or {"type": "object", "properties": {}}
    fields = {"name": tool.name, "description": tool.description, "parameters": parameters, "strict": bool(tool.strict)}
    return {"type": "function", **without_nulls(fields)}
