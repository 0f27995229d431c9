"""This module does what Anthropic's tool search does, for a model that lacks it.

A Messages client may mark a tool with `defer_loading`. The model is not shown such a tool until the conversation
refers to it, in a tool's result or in a system message. A system message may also define a tool, or withdraw one.
"""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from adapters.anthropic import PROTOCOL
from adapters.request import AssistantMessage, ChatRequest, Json, Message, OpaquePart, OpaqueTool, Part, TextPart, Tool

_DEFER_FIELD = "defer_loading"
_CHANGE_KINDS = ("tool_addition", "tool_removal")
_HOSTED_SEARCH_PREFIX = "tool_search_tool"


def has_deferred_tools(request: ChatRequest) -> bool:
    return any(map(_is_deferred, request.tools))


def has_tool_changes(request: ChatRequest) -> bool:
    """Return whether a message of the conversation adds or withdraws a tool."""
    return any(part.kind in _CHANGE_KINDS for message in request.messages for part in _list_opaque_parts(message))


def with_loaded_tools(request: ChatRequest) -> ChatRequest:
    """Return the request with just the tools that the model has at the end of the conversation, and none deferred.

    Loaded tools come last, in the order in which they were loaded, so that a prompt cache keeps what it can.
    """
    known_tools = {tool.name: tool for tool in request.tools if tool.name}
    # Only Anthropic can run its own search, so without it nothing would ever load a deferred tool.
    loads_all = any(map(_is_hosted_search, request.tools))
    offered_tools = {name: tool for name, tool in known_tools.items() if loads_all or not _is_deferred(tool)}
    for message in request.messages:
        for name, is_added, definition in _find_changes(message):
            if definition:
                known_tools[name] = definition
            if not is_added:
                offered_tools.pop(name, None)
            elif name in known_tools:
                offered_tools[name] = known_tools[name]
    if request.tool_choice:
        offered_tools |= {name: known_tools[name] for name in request.tool_choice.names if name in known_tools}

    unnamed_tools = [tool for tool in request.tools if not tool.name]
    tools = [_without_deferral(tool) for tool in (*unnamed_tools, *offered_tools.values())]
    messages = [_without_references(message) for message in request.messages]
    return replace(request, messages=messages, tools=tools, tool_choice=request.tool_choice if tools else None)


def _is_deferred(tool: Tool | OpaqueTool) -> bool:
    return PROTOCOL in tool.native and bool(tool.native[PROTOCOL].get(_DEFER_FIELD))


def _is_hosted_search(tool: Tool | OpaqueTool) -> bool:
    return isinstance(tool, OpaqueTool) and tool.kind.startswith(_HOSTED_SEARCH_PREFIX)


def _without_deferral(tool: Tool | OpaqueTool) -> Tool | OpaqueTool:
    if not _is_deferred(tool):
        return tool
    fields = {name: value for name, value in tool.native[PROTOCOL].items() if name != _DEFER_FIELD}
    return replace(tool, native={PROTOCOL: fields})


def _list_opaque_parts(message: Message) -> list[OpaquePart]:
    if not isinstance(message.content, list):
        return []
    return [part for part in message.content if isinstance(part, OpaquePart) and PROTOCOL in part.native]


def _find_changes(message: Message) -> Iterator[tuple[str, bool, Tool | OpaqueTool | None]]:
    """Yield the name of each tool that a message adds or withdraws, whether it is added, and any new definition."""
    for part in _list_opaque_parts(message):
        match part.native[PROTOCOL]:
            case {"type": "tool_reference", "tool_name": str(name)}:
                yield name, True, None
            case {"type": "tool_search_tool_result", "content": {"tool_references": list(references)}}:
                yield from ((name, True, None) for name in _list_referenced_names(references))
            case {"type": "tool_addition", "tool": {"type": "tool_reference", "name": str(name)}}:
                yield name, True, None
            case {"type": "tool_addition", "tool": {"definition": {"name": str(name)} as definition}}:
                yield name, True, _read_definition(name, dict(definition))
            case {"type": "tool_removal", "tool": {"type": "tool_reference", "name": str(name)}}:
                yield name, False, None
            case _:
                pass
    if isinstance(message, AssistantMessage):
        # A client that trims its history may keep a call, and lose the reference that came before it.
        yield from ((call.name, True, None) for call in message.tool_calls)


def _list_referenced_names(references: list[Any]) -> list[str]:
    names = [reference.get("tool_name") for reference in references if isinstance(reference, dict)]
    return [name for name in names if isinstance(name, str)]


def _read_definition(name: str, definition: Json) -> Tool | OpaqueTool:
    """Return the tool that a message defines. The definition has not been checked, so its fields may be of any type."""
    schema = definition.get("input_schema")
    if not isinstance(schema, dict):
        return OpaqueTool(str(definition.get("type")), name, native={PROTOCOL: definition})
    description = str(definition.get("description") or "")
    return Tool(name, description or None, schema, strict=definition.get("strict") is True or None)


def _without_references(message: Message) -> Message:
    """Return the message with words in the place of its references to tools, and of its changes to them."""
    if not _list_opaque_parts(message):
        return message
    parts = [_describe_reference(part) for part in message.parts]
    if len(parts) == 1 and isinstance(parts[0], TextPart):
        return replace(message, content=parts[0].text)
    return replace(message, content=parts)


def _describe_reference(part: Part) -> Part:
    if isinstance(part, OpaquePart) and part.kind in ("tool_reference", *_CHANGE_KINDS) and part.as_text:
        return TextPart(part.as_text)
    return part
