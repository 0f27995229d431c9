"""This module reads the tools of a Responses request as plain functions, which every model can be given.

A namespace's members get its name as a prefix, a custom tool gets one argument, and the client's tool search becomes a
function of that name. Tools may also be declared by input items.
"""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from adapters import jsontext
from adapters.request import OpaqueTool, Tool, ToolChoice
from adapters.responses.layout import TOOL_SEARCH, ToolLayout, to_native
from adapters.translate.custom_tools import to_function
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import build_tool_choice

_DEFAULT_NAMESPACE = "functions"
"""OpenAI's models find the tools that have no namespace in this one, so its members need no prefix."""
_CALL_TYPES = {"function": "function_call", "custom": "custom_tool_call", TOOL_SEARCH: "tool_search_call"}
_HASH_CHARACTERS = 8
_SEARCH_DESCRIPTION = "Search for more tools. Those that are found can then be called."


class ClientTool(NamedTuple):
    """This tuple identifies a tool as the client knows it."""

    call_type: str
    """A call to the tool is an item of this type."""
    name: str
    namespace: str | None = None


class ToolSet:
    """This class collects a request's tools, and maps each function's name to the client's own tool and back."""

    def __init__(self) -> None:
        self._listed: list[Tool | OpaqueTool] = []
        self._from_items: dict[str | None, Tool | OpaqueTool] = {}
        self._names: dict[tuple[str | None, str, bool], str] = {}
        self._client_tools: dict[str, ClientTool] = {}

    @property
    def tools(self) -> list[Tool | OpaqueTool]:
        """Return the tools of the request's list, and then those that only its items declare."""
        listed_names = {tool.name for tool in self._listed}
        return self._listed + [tool for tool in self._from_items.values() if tool.name not in listed_names]

    def add_listed(self, definitions: Iterable[Fields]) -> None:
        """Add the request's `tools`."""
        self._listed += self._read_all(definitions, is_in_item=False)

    def add_from_item(self, definitions: Iterable[Fields]) -> list[str]:
        """Add the tools that an input item declares, and return their names. A later declaration replaces one."""
        tools = list(self._read_all(definitions, is_in_item=True))
        self._from_items |= {tool.name: tool for tool in tools}
        return [tool.name for tool in tools if isinstance(tool, Tool)]

    def name_for(self, tool: ClientTool) -> str:
        """Return the name of the function that stands for a tool. No two tools get the same name."""
        namespace = None if tool.namespace == _DEFAULT_NAMESPACE else tool.namespace
        identity = (namespace, tool.name, tool.call_type == "tool_search_call")
        if identity not in self._names:
            name = f"{namespace.rstrip('_')}__{tool.name}" if namespace else tool.name
            if name in self._client_tools:
                digest = hashlib.sha256(jsontext.encode(identity)).hexdigest()
                name = f"{name}_{digest[:_HASH_CHARACTERS]}"
            self._names[identity] = name
            self._client_tools[name] = tool
        return self._names[identity]

    def find(self, function_name: str) -> ClientTool:
        """Return the client's tool for a function that the model called, which it may have made up."""
        return self._client_tools.get(function_name) or ClientTool("function_call", function_name)

    def read_choice(self, fields: Fields) -> ToolChoice | None:
        """Read `tool_choice`: a mode, one tool that must be called, or a mode with a list of allowed tools."""
        tools = self.tools
        if not isinstance(fields.peek("tool_choice"), dict):
            return build_tool_choice(fields, fields.take_either("tool_choice", str | dict), [], tools)
        choice = fields.require_object("tool_choice").copy()
        if choice.peek("type") != "allowed_tools":
            return build_tool_choice(fields, "required", self._read_reference(choice), tools)
        names = []
        for reference in choice.take_objects("tools"):
            names += self._read_reference(reference.copy())
        if not names:
            raise choice.error("tools", "must name at least one tool")
        return build_tool_choice(fields, choice.require("mode", str), list(dict.fromkeys(names)), tools)

    def _read_reference(self, reference: Fields) -> list[str]:
        """Return the names of the tools that a choice refers to. A hosted tool goes by its type."""
        name = reference.take("name", str)
        tool_type = reference.take("type", str)
        if not name and not tool_type:
            raise reference.error("type", "is required")
        if name and tool_type in (None, "function", "custom"):
            return [self.name_for(ClientTool("function_call", name, reference.take("namespace", str)))]
        if name and tool_type == "namespace":
            members = [member for member, tool in self._client_tools.items() if tool.namespace == name]
            offered_names = {tool.name for tool in self.tools}
            return [member for member in members if member in offered_names] or [name]
        return [str(tool_type)]

    def _read_all(self, definitions: Iterable[Fields], *, is_in_item: bool) -> Iterator[Tool | OpaqueTool]:
        for original in definitions:
            definition = original.copy()
            if definition.peek("type") == "namespace":
                yield from self._read_namespace(definition, is_in_item=is_in_item)
            else:
                yield self._read_tool(definition, ToolLayout(is_in_item=is_in_item))

    def _read_namespace(self, definition: Fields, *, is_in_item: bool) -> Iterator[Tool | OpaqueTool]:
        """Yield a namespace's members. Its description may be long, so only the first of them carries it."""
        members = definition.take_objects("tools")
        layout = ToolLayout(namespace=definition.remaining(), is_in_item=is_in_item)
        name = _require_name(definition)
        description = definition.take("description", str)
        for member in members:
            tool = self._read_tool(member.copy(), layout)
            if description and isinstance(tool, Tool):
                about_namespace = f"About all the tools of '{name}': {description}"
                tool = replace(tool, description=f"{tool.description or ''}\n\n{about_namespace}".lstrip())
                description = None
            yield tool

    def _read_tool(self, definition: Fields, layout: ToolLayout) -> Tool | OpaqueTool:
        """Read one tool. A hosted tool is kept as it came."""
        original = definition.original()
        tool_type = definition.require("type", str)
        is_hosted_search = tool_type == TOOL_SEARCH and definition.peek("execution") != "client"
        if tool_type not in _CALL_TYPES or is_hosted_search:
            return OpaqueTool(tool_type, tool_type, native=to_native(original, _unless_default(layout)))

        own_name = TOOL_SEARCH if tool_type == TOOL_SEARCH else _require_name(definition)
        namespace = layout.namespace["name"] if layout.namespace else None
        client_tool = ClientTool(_CALL_TYPES[tool_type], own_name, namespace)
        name = self.name_for(client_tool)
        self._client_tools[name] = client_tool
        description = definition.take("description", str)
        if tool_type == "custom":
            grammar = definition.copy().take_object("format").copy().take("definition", str)
            tool = to_function(name, description, grammar)
        else:
            tool = Tool(name, description, definition.take("parameters", dict), definition.take("strict", bool))
        if tool_type == TOOL_SEARCH:
            definition.take("execution", str)
            tool = replace(tool, description=description or _SEARCH_DESCRIPTION)
        if layout.is_in_item:
            definition.take("defer_loading", bool)  # The item has loaded the tool.

        fields = definition.remaining()
        if tool_type != "function":
            fields["type"] = tool_type
        if tool_type != "function" or namespace or name != own_name:
            layout = replace(layout, name=own_name, description=description)
        return replace(tool, native=to_native(fields, _unless_default(layout)))


def _require_name(definition: Fields) -> str:
    name = definition.require("name", str)
    if not name:
        raise definition.error("name", "must not be empty")
    return name


def _unless_default(layout: ToolLayout) -> ToolLayout | None:
    return None if layout == ToolLayout() else layout
