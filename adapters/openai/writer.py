"""A `ChatRequest` as the body of a Chat Completions request."""

from adapters.calls import fit_call_id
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
    ToolCall,
    ToolChoice,
    ToolMessage,
    UserMessage,
)


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """The body, and the names of the parameters that were left out of it."""
    stream = request.options.stream
    fields = {
        "model": request.model,
        "messages": [_message(message, profile) for message in request.messages],
        profile.max_tokens_field or request.options.max_tokens_field: request.max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "seed": request.seed,
        "stop": request.stop,
        "presence_penalty": request.presence_penalty,
        "frequency_penalty": request.frequency_penalty,
        "reasoning_effort": request.reasoning_effort and profile.nearest_effort(request.reasoning_effort),
        "n": request.n if request.n > 1 else None,  # The newest OpenAI models refuse even `n: 1`.
        "logprobs": request.logprobs or None,
        "top_logprobs": request.top_logprobs,
        "response_format": request.response_format and _response_format(request.response_format, profile),
        "stream": stream or None,
        # Asked for whatever the client wants: a whole request may be served from this stream's cache entry.
        "stream_options": {"include_usage": True} if stream and profile.stream_usage else None,
    }
    body = request.extra | without_nulls(fields)
    if request.tools:
        body |= _tool_fields(request, profile)
    dropped = [name for name in profile.drop if body.pop(name, None) is not None]
    return body, dropped


def write_tool_call(call: ToolCall, call_id: str) -> Json:
    given = {"name": call.name, "arguments" if call.kind == "function" else "input": call.arguments}
    return {"id": call_id, "type": call.kind, call.kind: given, **call.extra}


def _message(message: Message, profile: Profile) -> Json:
    content = message.content
    fields: Json = {"content": [_part(part) for part in content] if isinstance(content, list) else content}
    if message.name is not None:
        fields["name"] = message.name
    match message:
        case SystemMessage():
            role: str = message.role if profile.developer_role else "system"
        case UserMessage():
            role = "user"
        case AssistantMessage():
            role = "assistant"
            fields |= _assistant_fields(message, profile)
        case ToolMessage():
            role = "function" if message.call_id is None else "tool"
            if message.call_id is not None:
                fields["tool_call_id"] = fit_call_id(message.call_id, profile.tool_id_pattern)
    return {"role": role, **fields, **message.extra}


def _assistant_fields(message: AssistantMessage, profile: Profile) -> Json:
    calls = [write_tool_call(c, fit_call_id(c.id, profile.tool_id_pattern)) for c in message.tool_calls]
    return without_nulls({"tool_calls": calls or None, "reasoning_content": message.reasoning})


def _part(part: Part) -> Json:
    match part:
        case TextPart():
            return {"type": "text", "text": part.text, **part.extra}
        case ImagePart():
            image = without_nulls({"url": part.url, "detail": part.detail})
            return {"type": "image_url", "image_url": image, **part.extra}
        case OpaquePart():
            return {"type": part.kind, **part.extra}


def _tool_fields(request: ChatRequest, profile: Profile) -> Json:
    tools, choice = request.tools, request.tool_choice
    written: Json | str | None = choice.mode if choice else None
    if choice and choice.names:
        chosen = [tool for tool in tools if tool.name in choice.names]
        written = _choice_by_name(choice, chosen, profile)
        if written is None:
            tools, written = chosen, choice.mode
    return without_nulls(
        {
            "tools": [_tool(tool) for tool in tools],
            "tool_choice": written,
            "parallel_tool_calls": request.parallel_tool_calls,
        }
    )


def _choice_by_name(choice: ToolChoice, chosen: list[Tool | OpaqueTool], profile: Profile) -> Json | None:
    kinds = ["function" if isinstance(tool, Tool) else tool.kind for tool in chosen]
    named = [{"type": kind, kind: {"name": tool.name}} for kind, tool in zip(kinds, chosen, strict=True)]
    if choice.mode == "required" and len(named) == 1 and profile.tool_choice != "modes":
        return named[0]
    if profile.tool_choice == "full":
        return {"type": "allowed_tools", "allowed_tools": {"mode": choice.mode, "tools": named}}
    return None


def _tool(tool: Tool | OpaqueTool) -> Json:
    if isinstance(tool, OpaqueTool):
        return {"type": tool.kind, **tool.extra}
    known = {"description": tool.description, "parameters": tool.parameters, "strict": tool.strict}
    function = {"name": tool.name, **without_nulls(known), **tool.extra.get("function", {})}
    return {"type": "function", **tool.extra, "function": function}


def _response_format(wanted: ResponseFormat, profile: Profile) -> Json:
    if wanted.schema is None and profile.json_object:
        return {"type": "json_object"}
    fields = {
        "name": wanted.name or "response",
        "description": wanted.description,
        "schema": {"type": "object"} if wanted.schema is None else wanted.schema,
        "strict": wanted.strict,
    }
    return {"type": "json_schema", "json_schema": without_nulls(fields)}
