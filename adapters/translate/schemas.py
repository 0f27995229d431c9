"""This module replaces the references in a JSON Schema with their targets, for servers that cannot follow them.

The work runs on the event loop, and references can multiply a schema's size, so every step counts against a budget.
"""

from collections.abc import Container, Iterable, Iterator
from typing import Any

from adapters import jsontext
from adapters.errors import GatewayError, invalid_input
from adapters.request import Json

# These limits are for one schema.
MAX_NODES = 20_000
MAX_DEPTH = 100
# These limits are for all the schemas of a request together.
MAX_REQUEST_NODES = 100_000
MAX_REQUEST_BYTES = 32_000_000

JSON_INSTRUCTION = "Answer with one JSON object and nothing else: no code fence, and no words around it."
"""This is added to the system text of a model that cannot be held to JSON."""

_MAX_QUOTED_REFERENCE_CHARACTERS = 400
_ROOT_REFERENCE = "#"
_DEFINITION_KEYWORDS = ("$defs", "definitions")
# The keys under these keywords are the user's own names, so a key such as `$ref` or `enum` is no keyword there.
_PROPERTY_KEYWORDS = ("properties", "patternProperties")
# Each of these keywords holds schemas by name.
_MAP_KEYWORDS = _PROPERTY_KEYWORDS + _DEFINITION_KEYWORDS
# The values of these keywords are data and not schemas.
LITERAL_KEYWORDS = ("enum", "const", "default", "examples")


class SchemaBudget:
    """This class limits the total size of one request's schemas, with their references filled in."""

    def __init__(self, max_nodes: int = MAX_REQUEST_NODES) -> None:
        self._max_nodes = max_nodes
        self._nodes = 0
        self._bytes = 0

    def spend(self, nodes: int = 0, size_bytes: int = 0) -> None:
        """Add to the totals, and raise `GatewayError` if either is now over its limit."""
        self._nodes += nodes
        self._bytes += size_bytes
        if self._nodes > self._max_nodes or self._bytes > MAX_REQUEST_BYTES:
            raise invalid_input(
                f"The request's schemas have over {self._max_nodes:,} parts or {MAX_REQUEST_BYTES // 10**6} MB "
                "with their references filled in. Send fewer or smaller ones.",
                "tools",
            )

    def spend_on_values(self, root: Any) -> None:
        """Count every value in a document, on behalf of code that will visit each of them."""
        pending = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, dict | list):
                self.spend(nodes=len(node))
                pending.extend(node.values() if isinstance(node, dict) else node)


def list_required(schema: Json) -> list[str]:
    required = schema.get("required")
    if not isinstance(required, list):
        return []
    return [name for name in required if isinstance(name, str)]


def walk_schemas(root: Json | None, keywords: Container[str]) -> Iterator[Json]:
    """Yield a schema, and each schema inside it that is reached through these keywords. No reference is followed."""
    pending: list[Any] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        if not isinstance(node, dict):
            continue
        for keyword, value in node.items():
            if keyword not in keywords:
                continue
            if keyword not in _MAP_KEYWORDS:
                pending.append(value)
            elif isinstance(value, dict):
                pending += value.values()
        yield node


def inline_all(schemas: Iterable[Json]) -> list[Json]:
    """Apply `inline_references` to each schema of a request, within one budget for them all."""
    budget = SchemaBudget()
    return [inline_references(schema, budget) for schema in schemas]


def inline_references(root: Json, budget: SchemaBudget | None = None) -> Json:
    """Return a copy of the schema with each `$ref` replaced by its target, and without the definitions.

    Where a definition refers to itself, only its type is kept. Raise `GatewayError` if a reference leads outside the
    schema or to nothing, or if the result would be too large.
    """
    inlined: Json = _Inliner(root, budget or SchemaBudget()).copy(root, (_ROOT_REFERENCE,), 0)
    return inlined


class _Inliner:
    """This class copies one schema, and fills in its references on the way."""

    def __init__(self, root: Json, budget: SchemaBudget) -> None:
        self._root = root
        self._budget = budget
        self._nodes = 0
        self._targets_by_reference: dict[str, Json] = {}

    def copy(self, node: Any, open_references: tuple[str, ...], depth: int) -> Any:
        """Return a copy of a node. `open_references` are those that are being filled in around this node."""
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            raise invalid_input(
                f"A schema has over {MAX_NODES} parts or {MAX_DEPTH} levels with its references filled in.", "tools"
            )
        if isinstance(node, list):
            self._budget.spend(nodes=1)
            return [self.copy(item, open_references, depth + 1) for item in node]
        if not isinstance(node, dict):
            return self._share(node)
        self._budget.spend(nodes=1, size_bytes=sum(map(len, node)))
        result: Json = {}
        for key, value in node.items():
            if key == "$ref" and isinstance(value, str):
                # The keywords beside a reference override those of its target.
                result = self._fill_in(value, open_references, depth) | result
            elif key in _PROPERTY_KEYWORDS and isinstance(value, dict):
                self._budget.spend(size_bytes=sum(map(len, value)))
                result[key] = {name: self.copy(schema, open_references, depth + 1) for name, schema in value.items()}
            elif key in LITERAL_KEYWORDS:
                result[key] = self._share(value)
            elif key not in _DEFINITION_KEYWORDS:
                result[key] = self.copy(value, open_references, depth + 1)
        return result

    def _share(self, value: Any) -> Any:
        """Return a value without copying it. Its size still counts, since it is written out wherever it appears."""
        size_bytes = len(value) if isinstance(value, str) else len(jsontext.encode(value))
        self._budget.spend(nodes=1, size_bytes=size_bytes)
        return value

    def _fill_in(self, reference: str, open_references: tuple[str, ...], depth: int) -> Json:
        """Return a copy of a reference's target, or only its type if the reference is inside that target."""
        self._budget.spend(size_bytes=len(reference))
        if reference not in self._targets_by_reference:
            self._budget.spend(nodes=reference.count("/"))
            self._targets_by_reference[reference] = _resolve(self._root, reference)
        target = self._targets_by_reference[reference]
        if reference in open_references:
            return {"type": self._share(target.get("type", "object"))}
        filled_in: Json = self.copy(target, (*open_references, reference), depth + 1)
        return filled_in


def _resolve(root: Json, reference: str) -> Json:
    """Return the object that a reference such as `#/$defs/Name` points to. Its path is a JSON Pointer (RFC 6901)."""
    start, *steps = reference.split("/")
    if start != _ROOT_REFERENCE:
        raise _undefined_reference(reference)
    node: Any = root
    try:
        for step in steps:
            if isinstance(node, list) and step.isdecimal():
                node = node[int(step)]
            else:
                node = node[step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        raise _undefined_reference(reference) from None
    if not isinstance(node, dict):
        raise _undefined_reference(reference)
    return node


def _undefined_reference(reference: str) -> GatewayError:
    quoted = reference[:_MAX_QUOTED_REFERENCE_CHARACTERS]
    return invalid_input(f"The schema refers to '{quoted}', which it does not define.", "tools")
