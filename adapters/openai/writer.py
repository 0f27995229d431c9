"""This module writes a `ChatRequest` as the body of a Chat Completions request."""

from adapters.jsontext import without_nulls
from adapters.openai.sealed import restore_sealed_fields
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
    ToolCall,
    ToolChoice,
    ToolMessage,
    UserMessage,
)


def write_request(request: ChatRequest, profile: Profile) -> Json:
    """Return the request's body, in the form that the profile says the server reads."""
    stream = request.options.stream
    max_tokens_field = profile.max_tokens_field or request.options.max_tokens_field
    fields = {
        "model": request.model,
        "messages": [write_message(message, profile) for message in request.messages],
        max_tokens_field: request.max_tokens,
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
    }
    body = request.extra | without_nulls(fields)
    if request.response_format:
        body["response_format"] = _write_response_format(request.response_format, profile)
    if stream:
        body["stream"] = True
        if profile.stream_usage:
            # Usage is asked for even if this client does not want it, because the cache may serve the same reply
            # to a request that is not streamed.
            body["stream_options"] = {"include_usage": True}
    if request.tools:
        body |= _write_tool_fields(request, profile)
    if request.reasoning_effort == "none" and profile.reasoning_off:
        del body["reasoning_effort"]
        body |= profile.reasoning_off
    if profile.reasoning_history == "required" and not _is_reasoning_off(body, profile):
        # DeepSeek refuses a tool turn without the field, and takes an empty one for a turn that was not its own.
        for message in body["messages"]:
            if "tool_calls" in message:
                message.setdefault("reasoning_content", "")
    if profile.rename:
        return {profile.rename.get(name, name): value for name, value in body.items()}
    return body


def _is_reasoning_off(body: Json, profile: Profile) -> bool:
    """Return whether the body holds all the fields with which this model's reasoning is turned off."""
    if not profile.reasoning_off:
        return False
    return all(body.get(name) == value for name, value in profile.reasoning_off.items())


def write_tool_call(call: ToolCall) -> Json:
    """Return a tool call as an item of `tool_calls`."""
    arguments_field = "arguments" if call.kind == "function" else "input"
    details = {"name": call.name, arguments_field: call.arguments}
    return {"id": call.id, "type": call.kind, call.kind: details, **call.extra}


def write_message(message: Message, profile: Profile) -> Json:
    """Return a message as an item of `messages`."""
    fields: Json
    if isinstance(message.content, list):
        fields = {"content": [_write_part(part, profile) for part in message.content]}
    else:
        fields = {"content": message.content}
    if message.name is not None:
        fields["name"] = message.name
    match message:
        case SystemMessage():
            role: str = message.role if profile.developer_role else "system"
        case UserMessage():
            role = "user"
        case AssistantMessage():
            role = "assistant"
            fields |= _write_assistant_fields(message, profile)
        case ToolMessage():
            if message.call_id is None:
                role = "function"
            else:
                role = "tool"
                fields["tool_call_id"] = message.call_id
    return {"role": role, **fields, **message.extra}


def _write_assistant_fields(message: AssistantMessage, profile: Profile) -> Json:
    """Return the fields that only an assistant message has: its tool calls, and its plain and signed reasoning."""
    fields: Json = {}
    if message.tool_calls:
        fields["tool_calls"] = [write_tool_call(call) for call in message.tool_calls]
    if message.reasoning is not None and profile.reasoning_history != "drop":
        fields["reasoning_content"] = message.reasoning
    return fields | restore_sealed_fields(message.sealed)


def _write_part(part: Part, profile: Profile) -> Json:
    match part:
        case TextPart():
            return {"type": "text", "text": part.text, **part.extra}
        case ImagePart():
            image = without_nulls({"url": part.url, "detail": part.detail})
            image |= part.extra.get("image_url", {})
            return {"type": "image_url", **part.extra, "image_url": image}
        case DocumentPart() if profile.document_part == "document_url":
            return without_nulls({"type": "document_url", "document_url": part.url, "document_name": part.name})
        case DocumentPart():
            file = {"filename": part.name or "document.pdf", "file_data": part.url} | part.extra.get("file", {})
            return {"type": "file", **part.extra, "file": file}
        case OpaquePart():
            return {"type": part.kind, **part.extra}


def _write_tool_fields(request: ChatRequest, profile: Profile) -> Json:
    """Return the fields that offer the tools and say which of them the model may call."""
    tools = request.tools
    choice = request.tool_choice
    tool_choice: Json | str | None = choice.mode if choice else None
    if choice and choice.names:
        chosen_tools = [tool for tool in tools if tool.name in choice.names]
        named_choice = _write_named_choice(choice, chosen_tools, profile)
        if named_choice is None:
            # The server cannot be told the names, so it is offered only the chosen tools.
            tools = chosen_tools
        else:
            tool_choice = named_choice
    fields = {
        "tools": [_write_tool(tool, profile) for tool in tools],
        "tool_choice": tool_choice,
        "parallel_tool_calls": request.parallel_tool_calls,
    }
    return without_nulls(fields)


def _write_named_choice(choice: ToolChoice, chosen_tools: list[Tool | OpaqueTool], profile: Profile) -> Json | None:
    """Return a `tool_choice` that names the chosen tools, or None if the server reads no form that can."""
    references: list[Json] = []
    for tool in chosen_tools:
        kind = "function" if isinstance(tool, Tool) else tool.kind
        references.append({"type": kind, kind: {"name": tool.name}})
    if choice.mode == "required" and len(references) == 1 and profile.tool_choice != "modes":
        return references[0]
    if profile.tool_choice == "full":
        return {"type": "allowed_tools", "allowed_tools": {"mode": choice.mode, "tools": references}}
    return None


def _write_tool(tool: Tool | OpaqueTool, profile: Profile) -> Json:
    if isinstance(tool, OpaqueTool):
        return {"type": tool.kind, **tool.extra}
    parameters = tool.parameters
    if parameters is None and not profile.optional_parameters:
        parameters = {"type": "object", "properties": {}}
    optional_fields = {"description": tool.description, "parameters": parameters, "strict": tool.strict}
    function = {"name": tool.name, **without_nulls(optional_fields), **tool.extra.get("function", {})}
    return {"type": "function", **tool.extra, "function": function}


def _write_response_format(response_format: ResponseFormat, profile: Profile) -> Json:
    """Return the `response_format` field. A server that lacks `json_object` gets a schema that any object fits."""
    schema = response_format.schema
    if schema is None:
        if profile.json_object:
            return {"type": "json_object", **response_format.extra}
        schema = {"type": "object"}
    fields = {
        "name": response_format.name or "response",
        "description": response_format.description,
        "schema": schema,
        "strict": response_format.strict,
    }
    json_schema = without_nulls(fields) | response_format.extra.get("json_schema", {})
    return {"type": "json_schema", **response_format.extra, "json_schema": json_schema}
