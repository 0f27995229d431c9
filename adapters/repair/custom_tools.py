"""This module gives a model the custom tools of Chat Completions as functions. `restore_reply` turns its calls back."""

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import OpaqueTool, Tool, ToolCall
from adapters.translate.custom_tools import to_arguments, to_function


def offer_as_functions(draft: Draft) -> None:
    """Replace each custom tool by a function with one argument, unless the model takes custom tools."""
    if _takes_custom_tools(draft):
        return
    tools: list[Tool | OpaqueTool] = []
    for tool in draft.request.tools:
        if isinstance(tool, OpaqueTool) and tool.kind == "custom" and tool.name and not tool.native:
            draft.custom_tools.add(tool.name)
            tool = _to_function(draft, tool.name, tool)
        tools.append(tool)
    if draft.custom_tools:
        draft.update(tools=tools)


def rewrite_earlier_calls(draft: Draft) -> None:
    """Rewrite the history's calls to custom tools as calls to functions, unless the model takes custom tools."""
    if not _takes_custom_tools(draft):
        draft.map_calls(_to_function_call)


def _takes_custom_tools(draft: Draft) -> bool:
    return draft.traits.takes_extra and draft.profile.custom_tools is not False


def _to_function(draft: Draft, name: str, tool: OpaqueTool) -> Tool:
    definition = tool.extra["custom"]
    match definition:
        case {"format": {"grammar": {"definition": str(grammar)}}}:
            draft.report("tools.format")
        case _:
            grammar = ""
    description = definition.get("description")
    return to_function(name, description if isinstance(description, str) else None, grammar)


def _to_function_call(call: ToolCall) -> ToolCall:
    if call.kind != "custom" or call.native:
        return call
    return replace(call, kind="function", arguments=to_arguments(call.arguments))
