"""This module gives a model the custom tools of Chat Completions as functions. `restore_reply` turns its calls back."""

import re
from functools import partial

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import OpaqueTool, Tool, ToolCall
from adapters.translate.custom_tools import to_arguments, to_function


def offer_as_functions(draft: Draft) -> None:
    """Replace each custom tool by a function with one argument, unless the model takes custom tools."""
    tools: list[Tool | OpaqueTool] = []
    for tool in draft.request.tools:
        match tool:
            case OpaqueTool(kind="custom", name=str(name)) if not tool.native and not _stays_custom(draft, name):
                draft.custom_tools.add(name)
                tool = _to_function(draft, name, tool)
        tools.append(tool)
    if draft.custom_tools:
        draft.update(tools=tools)


def rewrite_earlier_calls(draft: Draft) -> None:
    """Rewrite the history's calls to custom tools as calls to functions, unless the model takes custom tools."""
    if any(call.kind == "custom" for call in draft.list_calls()):
        draft.map_calls(partial(_to_function_call, draft))


def _stays_custom(draft: Draft, name: str) -> bool:
    """Return whether the model takes this custom tool. Only a function can be given another name."""
    if not draft.traits.takes_extra or draft.profile.custom_tools is False:
        return False
    return re.fullmatch(draft.profile.tool_name_pattern, name) is not None


def _to_function(draft: Draft, name: str, tool: OpaqueTool) -> Tool:
    definition = tool.extra["custom"]
    match definition:
        case {"format": {"grammar": {"definition": str(grammar)}}}:
            draft.report("tools.format")
        case _:
            grammar = ""
    description = definition.get("description")
    return to_function(name, description if isinstance(description, str) else None, grammar)


def _to_function_call(draft: Draft, call: ToolCall) -> ToolCall:
    if call.kind != "custom" or call.native or _stays_custom(draft, call.name):
        return call
    return replace(call, kind="function", arguments=to_arguments(call.arguments))
