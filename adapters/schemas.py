"""JSON Schema rewritten for servers that read only part of it."""

from typing import Any

from adapters.errors import invalid_input
from adapters.request import Json

MAX_NODES = 20_000
MAX_DEPTH = 100
_DEFINITIONS = ("$defs", "definitions")
_MAPS_OF_SCHEMAS = ("properties", "patternProperties")
_LITERALS = ("enum", "const", "default", "examples")


def inline_references(root: Json) -> Json:
    """Put each local `$ref` in place. Where a definition refers to itself, only its type is kept."""
    visited = 0

    def walk(node: Any, within: tuple[str, ...], depth: int) -> Any:
        nonlocal visited
        visited += 1
        if visited > MAX_NODES or depth > MAX_DEPTH:
            raise invalid_input(
                f"A schema has over {MAX_NODES} parts or {MAX_DEPTH} levels with its references filled in.",
                "tools",
            )
        if isinstance(node, list):
            return [walk(item, within, depth + 1) for item in node]
        if not isinstance(node, dict):
            return node
        result: Json = {}
        for key, value in node.items():
            if key == "$ref" and isinstance(value, str):
                target = _follow(root, value)
                cut = {"type": target.get("type", "object")}
                result = (cut if value in within else walk(target, (*within, value), depth + 1)) | result
            elif key in _MAPS_OF_SCHEMAS and isinstance(value, dict):
                result[key] = {name: walk(schema, within, depth + 1) for name, schema in value.items()}
            elif key not in _DEFINITIONS:
                result[key] = value if key in _LITERALS else walk(value, within, depth + 1)
        return result

    inlined: Json = walk(root, ("#",), 0)
    return inlined


def _follow(root: Json, reference: str) -> Json:
    node: Any = root if reference.partition("/")[0] == "#" else None
    for step in reference.split("/")[1:]:
        if isinstance(node, list):
            node = {str(index): item for index, item in enumerate(node)}
        node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    if not isinstance(node, dict):
        raise invalid_input(f"The schema refers to '{reference}', which it does not define.", "tools")
    return node
