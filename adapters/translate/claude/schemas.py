"""JSON Schema in the subset that Claude's constrained decoding reads."""

from contextlib import suppress
from typing import Any

from anthropic import transform_schema

from adapters.profile import Profile
from adapters.request import ChatRequest, Json, Tool
from adapters.translate.fit import unsupported
from adapters.translate.schemas import SchemaBudget, inline_references

MAX_STRICT_NODES = 25_000
"""This is below the usual limit, since these schemas are rewritten several times for one request."""
JSON_INSTRUCTION = "Answer with one JSON object and nothing else: no code fence, and no words around it."
"""There is no mode for any JSON object, so the system text asks for one."""


def refuse_oversized_schemas(request: ChatRequest, profile: Profile) -> None:
    """Call this first. The other functions here visit every value of the schemas that the model is held to."""
    schemas = [tool.parameters for tool in request.callable_tools if tool.strict and profile.strict_tools]
    if request.response_format:
        schemas.append(request.response_format.schema)
    filling_in = SchemaBudget(MAX_STRICT_NODES)
    visiting = SchemaBudget(MAX_STRICT_NODES)
    for schema in filter(None, schemas):
        visiting.spend_on_values(inline_references(schema, filling_in) if "definitions" in schema else schema)


def answer_schema(request: ChatRequest) -> Json | None:
    if not request.response_format or request.response_format.schema is None:
        return None
    try:
        return _closed(request.response_format.schema)
    except ValueError as error:
        raise unsupported(request, f"this schema ({str(error).rstrip('.')})", "response_format") from None


def tool_schema(tool: Tool, profile: Profile) -> tuple[Json, bool]:
    """The tool's parameters, and whether the model can be held to them."""
    schema = {"type": "object", "properties": {}} | (tool.parameters or {})
    if tool.strict and profile.strict_tools:
        with suppress(ValueError):
            return _closed({"additionalProperties": False} | schema), True
    return schema, False


def unenforced_fields(request: ChatRequest, profile: Profile) -> list[str]:
    """The names, for `x-hobgate-dropped`, of what the model is only asked for."""
    wants_json = request.response_format and request.response_format.schema is None
    is_lax = any(tool.strict and not tool_schema(tool, profile)[1] for tool in request.callable_tools)
    return [name for name, given in (("response_format", wants_json), ("tools.strict", is_lax)) if given]


def _closed(schema: Json) -> Json:
    """Limits that Claude cannot enforce move into descriptions."""
    if "definitions" in schema:
        schema = inline_references(schema)
    try:
        _refuse_maps(schema)
        return transform_schema(schema)
    except (TypeError, AttributeError):
        raise ValueError("each part of it must be an object with a type") from None


def _refuse_maps(node: Any) -> None:
    """Claude takes only closed objects, and an object with free keys would come back empty."""
    if isinstance(node, dict):
        if node.get("type") == "object" and "properties" not in node and node.get("additionalProperties") is not False:
            raise ValueError("an object in it does not list its properties")
        node = [value for key, value in node.items() if key not in ("const", "default", "enum", "examples")]
    if isinstance(node, list):
        for item in node:
            _refuse_maps(item)
