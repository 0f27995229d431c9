"""This module writes a request's tools and its tool choice, in the forms that a Responses client gave them."""

import re
from collections.abc import Iterator

from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import AssistantMessage, ChatRequest, Json, OpaqueTool, Tool, ToolChoice
from adapters.responses.layout import TOOL_SEARCH, RequestLayout, ToolLayout, get_fields, get_layout

_NO_PARAMETERS = {"type": "object", "properties": {}}
# These fields belong to the forms of tools that a server with only plain functions lacks.
_FIELDS_OF_OTHER_FORMS = ("format", "defer_loading")


class ToolWriter:
    """This class writes one request's tools.

    A server that takes no custom tools, such as xAI's, has no namespaces and no tool search either. It gets the plain
    functions that the dialect made of them. So does a server that would refuse the client's own names, since only the
    functions' names have been repaired.
    """

    def __init__(self, request: ChatRequest, profile: Profile, dropped: list[str]) -> None:
        self._request = request
        self._layout = get_layout(request.native, RequestLayout)
        self._dropped = dropped
        self.keeps_forms = _keeps_forms(request, profile)

    def write_fields(self) -> Json:
        """Return the fields that offer the tools and say which of them the model may call."""
        request = self._request
        tools = [tool for tool in request.tools if self._can_send(tool)]
        if not tools:
            return {}
        choice = request.tool_choice or ToolChoice()
        chosen = [tool for tool in tools if tool.name in choice.names]
        tool_choice: Json | str | None = choice.mode
        if self._layout and request.tool_choice is None:
            tool_choice = None
        elif self._layout and self._layout.choice == choice and self.keeps_forms:
            tool_choice = self._layout.original_choice
        elif choice.mode == "required" and len(chosen) == 1 and self._is_plain_function(chosen[0]):
            tool_choice = {"type": "function", "name": chosen[0].name}
        elif choice.mode != "none" and chosen:
            tools = chosen
        fields = {
            "tools": self._write_list(tools) or None,
            "tool_choice": tool_choice,
            "parallel_tool_calls": request.parallel_tool_calls,
        }
        return without_nulls(fields)

    def list_items(self) -> list[tuple[int, Json]]:
        """Return the `additional_tools` items with their indexes, unless their tools are offered in another way."""
        if not self._layout or not self.keeps_forms:
            return []
        return self._layout.tool_items

    def _can_send(self, tool: Tool | OpaqueTool) -> bool:
        """Return whether the server can take the tool, and name it as dropped if not."""
        if self.keeps_forms or isinstance(tool, Tool):
            return True
        # Only OpenAI has an index to search without going to the web, which the client has forbidden here.
        if tool.kind == TOOL_SEARCH or get_fields(tool.native).get("external_web_access") is False:
            self._dropped.append(f"tools.{tool.kind}")
            return False
        return True

    def _is_plain_function(self, tool: Tool | OpaqueTool) -> bool:
        return isinstance(tool, Tool) and not (self.keeps_forms and get_layout(tool.native, ToolLayout))

    def _write_list(self, tools: list[Tool | OpaqueTool]) -> list[Json]:
        """Return the request's `tools`, with the members of each namespace together again."""
        written: list[Json] = []
        open_namespace: Json | None = None
        for tool in tools:
            layout = get_layout(tool.native, ToolLayout) if self.keeps_forms else None
            if layout and layout.is_in_item:
                continue
            definition = self._write_tool(tool, layout)
            namespace = layout.namespace if layout else None
            if namespace is None:
                written.append(definition)
            elif namespace == open_namespace:
                written[-1]["tools"].append(definition)
            else:
                written.append(namespace | {"tools": [definition]})
            open_namespace = namespace
        return written

    def _write_tool(self, tool: Tool | OpaqueTool, layout: ToolLayout | None) -> Json:
        fields = get_fields(tool.native)
        if isinstance(tool, OpaqueTool):
            if not self.keeps_forms:
                fields.pop("external_web_access", None)  # The value is true, which is what any other server does.
            return fields
        if not self.keeps_forms:
            fields.pop("type", None)
            for name in _FIELDS_OF_OTHER_FORMS:
                if fields.pop(name, None):
                    self._dropped.append(f"tools.{name}")
        if layout:
            typed: Json = {"name": layout.name, "description": layout.description}
        else:
            typed = {"name": tool.name, "description": tool.description}
        tool_type = fields.setdefault("type", "function")
        if tool_type == TOOL_SEARCH:
            typed |= {"name": None, "execution": "client", "parameters": tool.parameters}
        elif tool_type == "function":
            typed["parameters"] = tool.parameters or _NO_PARAMETERS
            # The default of `strict` is true here and false in the other protocols, so their clients must state it.
            is_clients_own = self._layout is not None and "type" not in get_fields(tool.native)
            typed["strict"] = tool.strict if is_clients_own else bool(tool.strict)
        return fields | without_nulls(typed)


def _keeps_forms(request: ChatRequest, profile: Profile) -> bool:
    """Return whether the server gets the tools in the client's own forms, and under the client's own names."""
    if profile.custom_tools is False or (request.tool_mode or profile.tools) == "prompted":
        return False
    return all(map(re.compile(profile.tool_name_pattern).fullmatch, _list_own_names(request)))


def _list_own_names(request: ChatRequest) -> Iterator[str]:
    """Yield the names and namespaces that the client gave to tools and earlier calls, where no function has them."""
    for tool in request.tools:
        layout = get_layout(tool.native, ToolLayout)
        if layout and layout.name:
            yield layout.name
        if layout and layout.namespace:
            yield layout.namespace["name"]
    for message in request.messages:
        if isinstance(message, AssistantMessage):
            for call in message.tool_calls:
                fields = get_fields(call.native)
                yield from (fields[field] for field in ("name", "namespace") if fields.get(field))


def map_function_names(request: ChatRequest, profile: Profile) -> dict[tuple[str | None, str], str]:
    """Return the name of each function that the server knows otherwise, by the namespace and the name that it knows."""
    names = {}
    for tool in request.tools:
        layout = get_layout(tool.native, ToolLayout)
        if isinstance(tool, Tool) and layout and layout.name:
            namespace = layout.namespace["name"] if layout.namespace else None
            names[namespace, layout.name] = tool.name
    # The second test reads the whole history, and most requests have no such names.
    if names and not _keeps_forms(request, profile):
        return {}
    return names
