"""A request with tools as one without: the tools go in the system text, and earlier calls are told in words."""

import json

from msgspec.structs import replace

from adapters.request import (
    AssistantMessage,
    ChatRequest,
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
from adapters.translate.fit import unsupported
from adapters.translate.schemas import inline_all

_TAGGED = """To call a tool, write this and then stop. You will be given the result.
<tool_call>{"name": "the tool's name", "arguments": {"a parameter": "its value"}}</tool_call>"""
_CONSTRAINED = """Reply with this JSON and nothing else:
{"tool_calls": [{"name": "the tool's name", "arguments": {"a parameter": "its value"}}]}"""


def without_tools(request: ChatRequest, *, constrain: bool) -> ChatRequest:
    """With `constrain`, a call that is required is asked for through a `response_format`."""
    for tool in request.tools:
        if isinstance(tool, OpaqueTool):
            raise unsupported(request, f"a tool of type '{tool.kind}' in a prompt", "tools")
    messages, tools = _told(request.messages), request.callable_tools
    is_forced = bool(request.tool_choice and request.tool_choice.mode == "required")
    is_single = request.parallel_tool_calls is False
    wanted = None if is_forced else request.response_format
    if tools:
        rules = [_CONSTRAINED if is_forced and constrain else _TAGGED]
        rules += ["Make at most one call." if is_single else "You may make several calls at once."]
        rules += ["You must call a tool now." if is_forced else "If no tool is needed, answer without one."]
        if wanted:  # The backend's own constraint would leave no way to write a call.
            rules += [f"An answer must be JSON that fits this schema: {_json(wanted.schema or {'type': 'object'})}"]
        messages = _with_system(messages, "\n".join(["You have these tools:", *map(_described, tools), "", *rules]))
        wanted = ResponseFormat(_calls_schema(tools, is_single), "tool_calls") if is_forced and constrain else None
    return replace(
        request, messages=messages, tools=[], tool_choice=None, parallel_tool_calls=None, response_format=wanted
    )


def format_call(call: ToolCall) -> str:
    inside = f'{{"name": {_json(call.name)}, "arguments": {call.arguments}}}' if call.name else call.arguments
    return f"<tool_call>{inside}</tool_call>"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _described(tool: Tool) -> str:
    return _json({"name": tool.name, "description": tool.description or "", "parameters": tool.parameters or {}})


def _with_system(messages: list[Message], text: str) -> list[Message]:
    """Some templates take only one system message."""
    if isinstance(messages[0], SystemMessage):
        return [replace(messages[0], content=f"{messages[0].text}\n\n{text}"), *messages[1:]]
    return [SystemMessage(content=text), *messages]


def _told(messages: list[Message]) -> list[Message]:
    told: list[Message] = []
    names: dict[str | None, str] = {}
    for previous, message in zip([None, *messages], messages, strict=False):
        if isinstance(message, AssistantMessage) and message.tool_calls:
            names |= {call.id: call.name for call in message.tool_calls}
            text = "\n".join(filter(None, [message.text, *map(format_call, message.tool_calls)]))
            message = AssistantMessage(content=text)
        elif isinstance(message, ToolMessage):
            name = names.get(message.call_id, message.name or "a tool")
            parts: list[Part] = told.pop().parts if isinstance(previous, ToolMessage) else []
            parts += [TextPart(f"Result of {name}:\n{message.text}")]
            parts += [part for part in message.parts if not isinstance(part, TextPart)]
            message = UserMessage(content=parts)
            if all(isinstance(part, TextPart) for part in parts):
                message = UserMessage(content=message.text)
        told.append(message)
    return told


def _calls_schema(tools: list[Tool], is_single: bool) -> Json:
    def closed(properties: Json) -> Json:
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    schemas = inline_all(tool.parameters or closed({}) for tool in tools)
    calls = [
        closed({"name": {"type": "string", "enum": [tool.name]}, "arguments": schema})
        for tool, schema in zip(tools, schemas, strict=True)
    ]
    items = calls[0] if len(calls) == 1 else {"anyOf": calls}
    return closed(
        {"tool_calls": {"type": "array", "items": items, "minItems": 1} | ({"maxItems": 1} if is_single else {})}
    )
