"""This module gives `items` to the arrays of a tool's schema. OpenAI refuses an array without it."""

from collections.abc import Iterator

from msgspec.structs import replace

from adapters import jsontext
from adapters.repair.draft import Draft
from adapters.request import Json, Tool
from adapters.translate.schemas import walk_schemas

_NESTING_KEYWORDS = frozenset(
    {
        *("properties", "patternProperties", "additionalProperties", "$defs", "definitions"),
        *("items", "prefixItems", "anyOf", "oneOf", "allOf"),
    }
)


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
    for node in walk_schemas(root, _NESTING_KEYWORDS):
        stated = node.get("type")
        if "items" not in node and (stated == "array" or (isinstance(stated, list) and "array" in stated)):
            yield node
