"""A `ChatRequest` as the body of a Chat Completions request."""

from msgspec.structs import replace

from adapters.jsontext import without_nulls
from adapters.openai.sealed import restore_sealed_fields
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
from adapters.translate.calls import fit_call_id


def write_request(request: ChatRequest, profile: Profile) -> Json:
    stream = request.options.stream
    fields = {
        "model": request.model,
        "messages": [write_message(message, profile) for message in request.messages],
        profile.max_tokens_field or request.options.max_tokens_field: request.max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "seed": request.seed,
        "stop": request.stop,
        "presence_penalty": request.presence_penalty,
        "frequency_penalty": request.frequency_penalty,
        "reasoning_effort": request.reasoning_effort,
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
    if request.reasoning_effort == "none" and profile.reasoning_off:
        del body["reasoning_effort"]
        body |= profile.reasoning_off
    if profile.reasoning_history == "required" and not _turns_reasoning_off(body, profile):
        # DeepSeek refuses a tool turn without the field, and takes an empty one for a turn that was not its own.
        for message in body["messages"]:
            if "tool_calls" in message:
                message.setdefault("reasoning_content", "")
    return {profile.rename.get(name, name): value for name, value in body.items()} if profile.rename else body


def _turns_reasoning_off(body: Json, profile: Profile) -> bool:
    return bool(profile.reasoning_off) and all(body.get(name) == value for name, value in profile.reasoning_off.items())


def write_tool_call(call: ToolCall, call_id: str) -> Json:
    given = {"name": call.name, "arguments" if call.kind == "function" else "input": call.arguments}
    return {"id": call_id, "type": call.kind, call.kind: given, **call.extra}


def write_message(message: Message, profile: Profile) -> Json:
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
    return {"role": role, **fields, **(message.extra if profile.unknown_message_fields else {})}


def _assistant_fields(message: AssistantMessage, profile: Profile) -> Json:
    calls = [
        write_tool_call(
            call if profile.unknown_message_fields else replace(call, extra={}),
            fit_call_id(call.id, profile.tool_id_pattern),
        )
        for call in message.tool_calls
    ]
    reasoning = None if profile.reasoning_history == "drop" else message.reasoning
    fields = {"tool_calls": calls or None, "reasoning_content": reasoning}
    return without_nulls(fields) | restore_sealed_fields(message.sealed)


def _part(part: Part) -> Json:
    match part:
        case TextPart():
            return {"type": "text", "text": part.text, **part.extra}
        case ImagePart():
            image = without_nulls({"url": part.url, "detail": part.detail})
            return {"type": "image_url", **part.extra, "image_url": image | part.extra.get("image_url", {})}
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
        return {"type": "json_object", **wanted.extra}
    fields = {
        "name": wanted.name or "response",
        "description": wanted.description,
        "schema": {"type": "object"} if wanted.schema is None else wanted.schema,
        "strict": wanted.strict,
    }
    schema = without_nulls(fields) | wanted.extra.get("json_schema", {})
    return {"type": "json_schema", **wanted.extra, "json_schema": schema}
