"""This module gives `items` to the arrays of a tool's schema. OpenAI refuses an array without it."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from adapters import jsontext
from adapters.repair.draft import Draft
from adapters.request import Json, Tool

_MAPS_OF_SCHEMAS = frozenset({"properties", "patternProperties", "$defs", "definitions"})
_SCHEMAS_OR_LISTS = frozenset({"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"})


def add_missing_items(draft: Draft) -> None:
    """Let each such array hold anything, as it did before."""
    if not draft.profile.untyped_arrays:
        draft.update(tools=[_fit_tool(tool) if isinstance(tool, Tool) else tool for tool in draft.request.tools])


def _fit_tool(tool: Tool) -> Tool:
    if next(_find_untyped_arrays(tool.parameters), None) is None:
        return tool
    # The client's own schema stays as it is, because a fallback may send it to another provider.
    parameters = jsontext.decode(jsontext.encode(tool.parameters))
    for array in _find_untyped_arrays(parameters):
        array["items"] = {}
    return replace(tool, parameters=parameters)


def _find_untyped_arrays(root: Json | None) -> Iterator[Json]:
    pending: list[Any] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        if not isinstance(node, dict):
            continue
        for keyword, value in node.items():
            if keyword in _SCHEMAS_OR_LISTS:
                pending.append(value)
            elif keyword in _MAPS_OF_SCHEMAS and isinstance(value, dict):
                pending += value.values()
        stated = node.get("type")
        if "items" not in node and (stated == "array" or (isinstance(stated, list) and "array" in stated)):
            yield node
