"""JSON Schema rewritten for servers that read only part of it.

The rewriting runs on the event loop, and references can multiply a schema, so every step is counted.
"""

from collections.abc import Iterable
from typing import Any

from adapters import jsontext
from adapters.errors import GatewayError, invalid_input
from adapters.request import Json

MAX_NODES = 20_000
MAX_DEPTH = 100
MAX_REQUEST_NODES = 100_000
MAX_REQUEST_BYTES = 32_000_000
_DEFINITIONS = ("$defs", "definitions")
_MAPS_OF_SCHEMAS = ("properties", "patternProperties")
_LITERALS = ("enum", "const", "default", "examples")


class SchemaBudget:
    """What all the schemas of one request may come to, with their references filled in."""

    def __init__(self, max_nodes: int = MAX_REQUEST_NODES) -> None:
        self._max_nodes = max_nodes
        self._nodes = 0
        self._bytes = 0

    def spend(self, nodes: int = 0, size_bytes: int = 0) -> None:
        self._nodes += nodes
        self._bytes += size_bytes
        if self._nodes > self._max_nodes or self._bytes > MAX_REQUEST_BYTES:
            raise invalid_input(
                f"The request's schemas have over {self._max_nodes:,} parts or {MAX_REQUEST_BYTES // 10**6} MB "
                "with their references filled in. Send fewer or smaller ones.",
                "tools",
            )

    def spend_on_values(self, root: Any) -> None:
        """Count every value in a document, for code that will visit each of them."""
        waiting = [root]
        while waiting:
            node = waiting.pop()
            if isinstance(node, dict | list):
                self.spend(nodes=len(node))
                waiting.extend(node.values() if isinstance(node, dict) else node)


def inline_all(schemas: Iterable[Json]) -> list[Json]:
    """`inline_references` for each schema of a request, within one budget."""
    budget = SchemaBudget()
    return [inline_references(schema, budget) for schema in schemas]


def inline_references(root: Json, budget: SchemaBudget | None = None) -> Json:
    """Put each local `$ref` in place. Where a definition refers to itself, only its type is kept."""
    inlined: Json = _Inliner(root, budget or SchemaBudget()).copy(root, ("#",), 0)
    return inlined


class _Inliner:
    def __init__(self, root: Json, budget: SchemaBudget) -> None:
        self._root = root
        self._budget = budget
        self._nodes = 0
        self._targets: dict[str, Json] = {}

    def copy(self, node: Any, within: tuple[str, ...], depth: int) -> Any:
        """`within` holds the references that are being filled in around this node."""
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            raise invalid_input(
                f"A schema has over {MAX_NODES} parts or {MAX_DEPTH} levels with its references filled in.", "tools"
            )
        if isinstance(node, list):
            self._budget.spend(nodes=1)
            return [self.copy(item, within, depth + 1) for item in node]
        if not isinstance(node, dict):
            return self._keep(node)
        self._budget.spend(nodes=1, size_bytes=sum(map(len, node)))
        result: Json = {}
        for key, value in node.items():
            if key == "$ref" and isinstance(value, str):
                result = self._fill_in(value, within, depth) | result
            elif key in _MAPS_OF_SCHEMAS and isinstance(value, dict):
                self._budget.spend(size_bytes=sum(map(len, value)))
                result[key] = {name: self.copy(schema, within, depth + 1) for name, schema in value.items()}
            elif key in _LITERALS:
                result[key] = self._keep(value)
            elif key not in _DEFINITIONS:
                result[key] = self.copy(value, within, depth + 1)
        return result

    def _keep(self, value: Any) -> Any:
        """The value is shared and not copied, but it will be written out once for each place that it is in."""
        size_bytes = len(value) if isinstance(value, str) else len(jsontext.encode(value))
        self._budget.spend(nodes=1, size_bytes=size_bytes)
        return value

    def _fill_in(self, reference: str, within: tuple[str, ...], depth: int) -> Json:
        self._budget.spend(size_bytes=len(reference))
        if reference not in self._targets:
            self._budget.spend(nodes=reference.count("/"))
            self._targets[reference] = _follow(self._root, reference)
        target = self._targets[reference]
        if reference in within:
            return {"type": self._keep(target.get("type", "object"))}
        filled_in: Json = self.copy(target, (*within, reference), depth + 1)
        return filled_in


def _follow(root: Json, reference: str) -> Json:
    start, *steps = reference.split("/")
    if start != "#":
        raise _undefined(reference)
    node: Any = root
    try:
        for step in steps:
            is_index = isinstance(node, list) and step.isdecimal()
            node = node[int(step) if is_index else step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        raise _undefined(reference) from None
    if not isinstance(node, dict):
        raise _undefined(reference)
    return node


def _undefined(reference: str) -> GatewayError:
    return invalid_input(f"The schema refers to '{reference[:400]}', which it does not define.", "tools")
