"""This module rewrites a request with tools as one without, for a model that has no tool calls of its own.

The tools are described in the system text, and earlier calls and their results become ordinary messages.
"""

import json

from msgspec.structs import replace

from adapters.request import (
    AssistantMessage,
    ChatRequest,
    ImagePart,
    Json,
    Message,
    OpaqueTool,
    Part,
    ResponseFormat,
    SystemMessage,
    TextPart,
    Tool,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from adapters.translate.fit import untranslatable
from adapters.translate.media import FROM_TOOL_NOTE
from adapters.translate.schemas import inline_all
from adapters.translate.tools.losses import note_losses

_TAGGED_CALL_RULE = """To call a tool, write this and then stop. You will be given the result.
<tool_call>{"name": "the tool's name", "arguments": {"a parameter": "its value"}}</tool_call>"""
_CONSTRAINED_CALL_RULE = """Reply with this JSON and nothing else:
{"tool_calls": [{"name": "the tool's name", "arguments": {"a parameter": "its value"}}]}"""


def without_tools(request: ChatRequest, *, constrain: bool) -> ChatRequest:
    """Return the request with its tools moved into the prompt.

    Hosted tools stay, since the provider runs those itself, or else they are dropped and named further down.
    If `constrain` is set and the request forces a call, a `response_format` holds the model to the calls' schema.
    """
    hosted_tools: list[Tool | OpaqueTool] = [tool for tool in request.tools if isinstance(tool, OpaqueTool)]
    for tool in request.tools:
        if isinstance(tool, OpaqueTool) and tool.kind == "custom":
            raise untranslatable(request, "a tool of type 'custom' in a prompt", "tools")
    messages = _tool_history_as_text(request.messages)
    tools = request.callable_tools
    is_forced = request.tool_choice is not None and request.tool_choice.mode == "required"
    is_single = request.parallel_tool_calls is False
    response_format = None if is_forced and tools else request.response_format
    if tools:
        is_constrained = is_forced and constrain
        lines = [
            "You have these tools:",
            *map(_describe_tool, tools),
            "",
            _CONSTRAINED_CALL_RULE if is_constrained else _TAGGED_CALL_RULE,
            "Make at most one call." if is_single else "You may make several calls at once.",
            "You must call a tool now." if is_forced else "If no tool is needed, answer without one.",
        ]
        if response_format:
            # The format moves into the prompt, since the backend's own constraint would leave no way to write a call.
            schema = response_format.schema or {"type": "object"}
            lines.append(f"An answer must be JSON that fits this schema: {_to_json(schema)}")
        messages = _add_system_text(messages, "\n".join(lines))
        response_format = ResponseFormat(_calls_schema(tools, is_single), "tool_calls") if is_constrained else None
    return replace(
        request,
        messages=messages,
        tools=hosted_tools,
        tool_choice=request.tool_choice if hosted_tools and not tools else None,
        parallel_tool_calls=None,
        response_format=response_format,
        native=note_losses(request),
    )


def format_call(call: ToolCall) -> str:
    """Return a call in the form that the prompt asks the model to write. An unreadable call keeps its own text."""
    if not call.name:
        return f"<tool_call>{call.arguments}</tool_call>"
    return f'<tool_call>{{"name": {_to_json(call.name)}, "arguments": {call.arguments}}}</tool_call>'


def _to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _describe_tool(tool: Tool) -> str:
    return _to_json({"name": tool.name, "description": tool.description or "", "parameters": tool.parameters or {}})


def _add_system_text(messages: list[Message], text: str) -> list[Message]:
    """Return the messages with `text` added to the first system message, since some chat templates take only one."""
    first = messages[0]
    if isinstance(first, SystemMessage):
        return [replace(first, content=f"{first.text}\n\n{text}"), *messages[1:]]
    return [SystemMessage(content=text), *messages]


def _tool_history_as_text(messages: list[Message]) -> list[Message]:
    """Return the messages with each call as the assistant's text, and each run of results as one user message."""
    rewritten: list[Message] = []
    tool_names_by_call_id: dict[str | None, str] = {}
    follows_result = False
    for message in messages:
        if isinstance(message, AssistantMessage) and message.tool_calls:
            tool_names_by_call_id |= {call.id: call.name for call in message.tool_calls}
            rewritten.append(_calls_as_text(message))
        elif isinstance(message, ToolMessage):
            tool_name = tool_names_by_call_id.get(message.call_id, message.name or "a tool")
            earlier_results = rewritten.pop().parts if follows_result else []
            rewritten.append(_result_as_text(message, tool_name, earlier_results))
        else:
            rewritten.append(message)
        follows_result = isinstance(message, ToolMessage)
    return rewritten


def _calls_as_text(message: AssistantMessage) -> AssistantMessage:
    lines = [message.text] if message.text else []
    lines += map(format_call, message.tool_calls)
    return AssistantMessage(content="\n".join(lines), reasoning=message.reasoning)


def _result_as_text(result: ToolMessage, tool_name: str, earlier_results: list[Part]) -> UserMessage:
    """Return a user message with the earlier results and then this one. Its content is a string if it is all text."""
    outcome = "Error from" if result.is_error else "Result of"
    parts = [*earlier_results, TextPart(f"{outcome} {tool_name}:\n{result.text}")]
    parts += [_mark_as_result(part) for part in result.parts if not isinstance(part, TextPart)]
    message = UserMessage(content=parts)
    if all(isinstance(part, TextPart) for part in parts):
        return UserMessage(content=message.text)
    return message


def _mark_as_result(part: Part) -> Part:
    """Note on an image that a tool returned it, so that it is left out for a model that cannot see, and not refused."""
    if isinstance(part, ImagePart):
        return replace(part, native=part.native | FROM_TOOL_NOTE)
    return part


def _calls_schema(tools: list[Tool], is_single: bool) -> Json:
    """Return the schema of a reply that holds nothing but calls to these tools."""
    argument_schemas = inline_all(tool.parameters or _closed_object({}) for tool in tools)
    call_schemas = [
        _closed_object({"name": {"type": "string", "enum": [tool.name]}, "arguments": arguments})
        for tool, arguments in zip(tools, argument_schemas, strict=True)
    ]
    any_call = call_schemas[0] if len(call_schemas) == 1 else {"anyOf": call_schemas}
    call_list = {"type": "array", "items": any_call, "minItems": 1}
    if is_single:
        call_list["maxItems"] = 1
    return _closed_object({"tool_calls": call_list})


def _closed_object(properties: Json) -> Json:
    """Return the schema of an object that has all of these properties and no others."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
