"""This module translates `functions`, which Chat Completions had before `tools`, to tools and back.

In that form a reply has at most one call, which has no id. Its result is a message with the role `function`.
"""

from contextlib import aclosing
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec.structs import replace

from adapters import jsontext
from adapters.base import Events
from adapters.errors import invalid_input
from adapters.events import Extra, Finish, Start, ToolCallDelta, ToolCallStart
from adapters.request import AssistantMessage, ChatRequest, Json, Message, Tool, ToolCall, ToolChoice, ToolMessage
from adapters.translate.fit import quote

_T = TypeVar("_T")
_Name = Annotated[str, msgspec.Meta(min_length=1)]


class _Function(msgspec.Struct):
    name: _Name
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class _Call(msgspec.Struct):
    name: _Name
    arguments: str | Json | None = None


def uses_functions(request: ChatRequest) -> bool:
    """Return whether the request or its history has anything in the older form."""
    if "functions" in request.extra or "function_call" in request.extra:
        return True
    for message in request.messages:
        if message.extra and "function_call" in message.extra:
            return True
        if type(message) is ToolMessage and message.call_id is None:
            return True
    return False


def with_tools(request: ChatRequest) -> ChatRequest:
    """Return the request with tools, tool calls and their results in the place of the older form."""
    extra = dict(request.extra)
    functions = _read(extra.pop("functions", []), list[_Function], "functions")
    choice = extra.pop("function_call", None)
    request = replace(request, extra=extra, messages=_with_tool_calls(request.messages))
    if functions and not request.tools:
        request = replace(request, parallel_tool_calls=False, options=replace(request.options, may_lose_call_ids=True))
    tools = [Tool(function.name, function.description, function.parameters, function.strict) for function in functions]
    request = replace(request, tools=[*request.tools, *tools])
    if choice is None:
        return request
    return replace(request, tool_choice=_read_choice(choice, request))


async def with_function_call(events: Events) -> Events:
    """Yield a reply's events, with each choice's first call as its `function_call`. Any other call is left out."""
    first_index_by_choice: dict[int, int] = {}
    async with aclosing(events):
        async for event in events:
            match event:
                case Start():
                    # Hobgate added that parameter itself, and keeps to it below.
                    yield replace(event, dropped=[name for name in event.dropped if name != "parallel_tool_calls"])
                case ToolCallStart():
                    if first_index_by_choice.setdefault(event.choice, event.index) == event.index:
                        yield _to_event({"name": event.name, "arguments": ""}, event.choice)
                case ToolCallDelta():
                    if first_index_by_choice[event.choice] == event.index:
                        yield _to_event({"arguments": event.arguments}, event.choice)
                case Finish(reason="tool_calls"):
                    yield replace(event, reason="function_call")
                case _:
                    yield event


def _to_event(call: Json, choice: int) -> Extra:
    return Extra("openai", "message", {"function_call": call}, choice)


def _read(value: Any, expected_type: type[_T], path: str) -> _T:
    try:
        return msgspec.convert(value, expected_type)
    except msgspec.ValidationError as error:
        raise invalid_input(f"`{path}` is not valid: {error}.", path) from None


def _read_choice(value: Any, request: ChatRequest) -> ToolChoice | None:
    if value in ("auto", "none"):
        return ToolChoice(value) if request.tools else None
    if not isinstance(value, dict):
        raise invalid_input("`function_call` must be 'auto', 'none' or name a function.", "function_call")
    choice = _read(value, _Call, "function_call")
    if all(tool.name != choice.name for tool in request.tools):
        message = f"`function_call` names '{quote(choice.name)}', which is not in `functions`."
        raise invalid_input(message, "function_call")
    return ToolChoice("required", [choice.name])


def _with_tool_calls(messages: list[Message]) -> list[Message]:
    """Give each call an id from its position, which stays the same on later turns, and give its result that id."""
    translated = []
    open_call_id = None
    for index, message in enumerate(messages):
        own_id = f"call_at_{index}"
        if isinstance(message, AssistantMessage) and "function_call" in message.extra:
            extra = dict(message.extra)
            call = _read_call(extra.pop("function_call"), own_id, f"messages[{index}].function_call")
            message = replace(message, extra=extra, tool_calls=[*message.tool_calls, call])
            open_call_id = own_id
        elif isinstance(message, ToolMessage) and message.call_id is None:
            # A result that answers no call is later shown as text, with its id. The function's name says more.
            message = replace(message, call_id=open_call_id or message.name or own_id, name=None)
            open_call_id = None
        translated.append(message)
    return translated


def _read_call(value: Any, call_id: str, path: str) -> ToolCall:
    call = _read(value, _Call, path)
    if isinstance(call.arguments, dict):
        return ToolCall(call_id, call.name, jsontext.to_text(call.arguments))
    return ToolCall(call_id, call.name, (call.arguments or "").strip() or "{}")
