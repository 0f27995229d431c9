"""This module rewrites JSON Schema into the subset that Claude's constrained decoding can enforce."""

from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from anthropic import transform_schema
from msgspec.structs import replace

from adapters.profile import Profile
from adapters.request import ChatRequest, Json, Tool
from adapters.translate.fit import unsupported
from adapters.translate.schemas import LITERAL_KEYWORDS, SchemaBudget, inline_references, list_required, walk_schemas

MAX_STRICT_NODES = 25_000
"""This is below the usual limit, since these schemas are rewritten several times for one request."""
# https://platform.claude.com/docs/en/build-with-claude/structured-outputs#schema-complexity-limits
MAX_STRICT_TOOLS = 20
MAX_RAISED_STRICT_TOOLS = 256
MAX_OPTIONAL_PARAMETERS = 24
MAX_UNION_PARAMETERS = 16
_NESTING_KEYWORDS = frozenset({"properties", "$defs", "definitions", "items", "anyOf", "allOf"})
_REFUSED_KEYWORDS = frozenset(
    {
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
        *("maxItems", "uniqueItems", "contains", "oneOf"),
    }
)


def fit_constraints(request: ChatRequest, profile: Profile) -> tuple[ChatRequest, list[str]]:
    """Return the request with `strict` on only the tools that Claude can enforce, and names for `x-hobgate-dropped`.

    Claude's limits are for a request's schemas together. The answer's schema is counted first, and then the tools'.
    """
    _refuse_oversized_schemas(request, profile)
    dropped = []
    allowance = _Allowance(profile)
    schema = answer_schema(request)
    if schema and not allowance.take(schema):
        limits = f"{MAX_OPTIONAL_PARAMETERS} optional properties or {MAX_UNION_PARAMETERS} unions"
        raise unsupported(request, f"a schema with over {limits}", "response_format")
    if request.response_format and not schema:
        dropped.append("response_format")

    tools = []
    for tool in request.tools:
        if isinstance(tool, Tool) and tool.strict:
            schema, is_enforceable = tool_schema(tool, profile)
            if not is_enforceable or not allowance.take_tool(schema):
                tool = replace(tool, strict=None)
        tools.append(tool)
    if tools == request.tools:
        return request, dropped
    return replace(request, tools=tools), [*dropped, "tools.strict"]


def _refuse_oversized_schemas(request: ChatRequest, profile: Profile) -> None:
    """Raise if the schemas that Claude will enforce are too large to rewrite on the event loop.

    The other functions here visit every value of those schemas with no limit of their own.
    """
    functions = [tool for tool in request.tools if isinstance(tool, Tool)]
    schemas = [tool.parameters for tool in functions if tool.strict and profile.strict_tools]
    if request.response_format:
        schemas.append(request.response_format.schema)
    inlining_budget = SchemaBudget(MAX_STRICT_NODES)
    visiting_budget = SchemaBudget(MAX_STRICT_NODES)
    for schema in schemas:
        if schema and "definitions" in schema:
            schema = inline_references(schema, inlining_budget)
        visiting_budget.spend_on_values(schema)


def answer_schema(request: ChatRequest) -> Json | None:
    """Return the schema that the answer must fit, or None if there is none. Raise if Claude cannot enforce it."""
    if not request.response_format or request.response_format.schema is None:
        return None
    try:
        return _to_strict_schema(request.response_format.schema)
    except ValueError as error:
        raise unsupported(request, f"this schema ({str(error).rstrip('.')})", "response_format") from None


def tool_schema(tool: Tool, profile: Profile) -> tuple[Json, bool]:
    """Return the schema of a tool's parameters, and whether Claude is to enforce it.

    A strict tool whose schema cannot be enforced is sent as an ordinary tool.
    """
    schema = {"type": "object", "properties": {}} | (tool.parameters or {})
    if tool.strict and profile.strict_tools:
        with suppress(ValueError):
            return _to_strict_schema({"additionalProperties": False} | schema), True
    return schema, False


def is_taken_as_strict(schema: Json) -> bool:
    """Return whether Claude can enforce a schema as it is written. Call `fit_constraints` first, to limit its size."""
    for node in walk_schemas(schema, _NESTING_KEYWORDS):
        if not _REFUSED_KEYWORDS.isdisjoint(node) or node.get("minItems", 0) not in (0, 1):
            return False
        if node.get("type") == "object" and node.get("additionalProperties") is not False:
            return False
    return True


class _Allowance:
    """This class counts what is left of Claude's limits on the strict schemas of one request."""

    def __init__(self, profile: Profile) -> None:
        self._is_raised = profile.raised_strict_limits
        self._tools = MAX_RAISED_STRICT_TOOLS if self._is_raised else MAX_STRICT_TOOLS
        self._optional_parameters = MAX_OPTIONAL_PARAMETERS
        self._union_parameters = MAX_UNION_PARAMETERS

    def take_tool(self, schema: Json) -> bool:
        if not self._tools or not self.take(schema):
            return False
        self._tools -= 1
        return True

    def take(self, schema: Json) -> bool:
        """Count a schema in Claude's subset and return True, or return False if it does not fit."""
        if self._is_raised:
            return True
        optional_count = 0
        union_count = 0
        for node in _list_nodes(schema):
            properties = node.get("properties", {})
            optional_count += len(properties.keys() - list_required(node))
            union_count += len([value for value in properties.values() if _is_union(value)])
        if optional_count > self._optional_parameters or union_count > self._union_parameters:
            return False
        self._optional_parameters -= optional_count
        self._union_parameters -= union_count
        return True


def _is_union(schema: Json) -> bool:
    return "anyOf" in schema or isinstance(schema.get("type"), list)


def _list_nodes(schema: Json) -> Iterator[Json]:
    """Yield a schema in Claude's subset and those inside it. Like Claude's own count, this follows no reference."""
    pending = [schema]
    while pending:
        node = pending.pop()
        yield node
        pending += [*node.get("properties", {}).values(), *node.get("anyOf", ()), *node.get("allOf", ())]
        if "items" in node:
            pending.append(node["items"])


def _to_strict_schema(schema: Json) -> Json:
    """Return the schema in Claude's subset, or raise `ValueError`. Limits outside the subset move into descriptions."""
    if "definitions" in schema:  # The SDK follows references only into `$defs`.
        schema = inline_references(schema)
    try:
        _refuse_open_objects(schema)
        strict_schema = transform_schema(schema)
        _refuse_recursion(strict_schema)
    except (TypeError, AttributeError):
        raise ValueError("each part of it must be an object with a type") from None
    return strict_schema


def _refuse_recursion(schema: Json) -> None:
    """Raise `ValueError` for a schema that contains itself."""
    targets = {f"#/$defs/{name}": definition for name, definition in schema.get("$defs", {}).items()}
    references_by_target: dict[str, list[str]] = {}
    for reference, target in (targets | {"#": schema}).items():
        references_by_target[reference] = [node["$ref"] for node in _list_nodes(target) if "$ref" in node]
    try:
        TopologicalSorter(references_by_target).prepare()
    except CycleError:
        raise ValueError("it is recursive") from None


def _refuse_open_objects(node: Any) -> None:
    """Raise `ValueError` for an object with free keys. Claude takes only closed objects, and would return it empty."""
    if isinstance(node, list):
        for item in node:
            _refuse_open_objects(item)
    elif isinstance(node, dict):
        if node.get("type") == "object" and "properties" not in node and node.get("additionalProperties") is not False:
            raise ValueError("an object in it does not list its properties")
        for key, value in node.items():
            if key not in LITERAL_KEYWORDS:
                _refuse_open_objects(value)
