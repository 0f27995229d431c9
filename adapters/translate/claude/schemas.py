"""This module rewrites JSON Schema into the subset that Claude's constrained decoding can enforce."""

from contextlib import suppress
from typing import Any

from anthropic import transform_schema

from adapters.profile import Profile
from adapters.request import ChatRequest, Json, Tool
from adapters.translate.fit import unsupported
from adapters.translate.schemas import LITERAL_KEYWORDS, SchemaBudget, inline_references

MAX_STRICT_NODES = 25_000
"""This is below the usual limit, since these schemas are rewritten several times for one request."""
JSON_INSTRUCTION = "Answer with one JSON object and nothing else: no code fence, and no words around it."
"""Claude has no mode that gives any JSON object, so this is added to the system text to ask for one."""


def refuse_oversized_schemas(request: ChatRequest, profile: Profile) -> None:
    """Raise if the schemas that Claude will enforce are too large to rewrite on the event loop.

    Call this before the other functions here, which visit every value of those schemas with no limit of their own.
    """
    schemas = [tool.parameters for tool in request.callable_tools if tool.strict and profile.strict_tools]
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


def unenforced_fields(request: ChatRequest, profile: Profile) -> list[str]:
    """Return the names, for `x-hobgate-dropped`, of the constraints that Claude is asked to keep but is not held to."""
    names = []
    if request.response_format and request.response_format.schema is None:
        names.append("response_format")
    if any(tool.strict and not _is_enforced(tool, profile) for tool in request.callable_tools):
        names.append("tools.strict")
    return names


def _is_enforced(tool: Tool, profile: Profile) -> bool:
    _, is_enforced = tool_schema(tool, profile)
    return is_enforced


def _to_strict_schema(schema: Json) -> Json:
    """Return the schema in Claude's subset, or raise `ValueError`. Limits outside the subset move into descriptions."""
    if "definitions" in schema:  # The SDK follows references only into `$defs`.
        schema = inline_references(schema)
    try:
        _refuse_open_objects(schema)
        return transform_schema(schema)
    except (TypeError, AttributeError):
        raise ValueError("each part of it must be an object with a type") from None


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
