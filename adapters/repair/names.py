"""This module replaces the names that a provider would refuse. `restore_reply` gives the tools their own back."""

import hashlib
import re

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import Tool, ToolCall

_UNSAFE_CHARACTERS = re.compile("[^A-Za-z0-9_]+")
_HASH_CHARACTERS = 8
_KEPT_LENGTHS = (54, 22, 0)
"""A new name keeps as many of the old one's characters as the first of these that the pattern allows."""


def drop_repeated_tools(draft: Draft) -> None:
    """Keep only the last of several functions with one name, since providers refuse such a list."""
    tools = draft.request.tools
    last_by_name = {tool.name: tool for tool in tools if isinstance(tool, Tool)}
    kept = [tool for tool in tools if not isinstance(tool, Tool) or last_by_name[tool.name] is tool]
    if len(kept) < len(tools):
        draft.report("tools.duplicate")
        draft.update(tools=kept)


def fit_names(draft: Draft) -> None:
    """Make the names of tools, of earlier calls, of speakers and of the answer's format match the profile's pattern."""
    pattern = re.compile(draft.profile.tool_name_pattern)
    request = draft.request
    names = {tool.name for tool in request.tools if isinstance(tool, Tool)}
    names |= {message.name for message in request.messages if message.name}
    names |= {call.name for call in draft.list_calls()}
    if request.response_format and request.response_format.name:
        names.add(request.response_format.name)
    new_names = {name: _make_name(name, pattern) for name in names if not pattern.fullmatch(name)}
    if new_names:
        _rename(draft, new_names)


def _make_name(name: str, pattern: re.Pattern[str]) -> str:
    """Return a name that matches the pattern. It depends on nothing else, so that prompt caches go on hitting.

    It keeps the end of the old name, since a long name begins with its server or its namespace.
    """
    digest = hashlib.sha256(name.encode()).hexdigest()[:_HASH_CHARACTERS]
    readable = _UNSAFE_CHARACTERS.sub("_", name)
    for length in _KEPT_LENGTHS:
        kept = readable[max(len(readable) - length, 0) :].strip("_")
        if not kept[:1].isalpha():
            kept = f"t{kept}"
        candidate = f"{kept}_{digest}"
        if pattern.fullmatch(candidate):
            return candidate
    return f"t{digest}"


def _rename(draft: Draft, new_names: dict[str, str]) -> None:
    def rename_call(call: ToolCall) -> ToolCall:
        return replace(call, name=new_names.get(call.name, call.name))

    draft.original_names = {new_name: name for name, new_name in new_names.items()}
    draft.map_calls(rename_call)
    request = draft.request
    tools = []
    for tool in request.tools:
        if isinstance(tool, Tool) and tool.name in new_names:
            tool = replace(tool, name=new_names[tool.name])
        tools.append(tool)
    messages = []
    for message in request.messages:
        if message.name in new_names:
            message = replace(message, name=new_names[message.name])
        messages.append(message)
    draft.update(tools=tools, messages=messages)
    if request.tool_choice:
        chosen_names = [new_names.get(name, name) for name in request.tool_choice.names]
        draft.update(tool_choice=replace(request.tool_choice, names=chosen_names))
    if request.response_format and request.response_format.name in new_names:
        draft.update(response_format=replace(request.response_format, name=new_names[request.response_format.name]))
