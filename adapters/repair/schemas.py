"""This module rewrites the schemas that a provider would refuse, and withdraws `strict` where it cannot be kept."""

import re
from typing import Any

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import Json, Tool
from adapters.translate.schemas import SchemaBudget, inline_references, list_required

_COMBINATORS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_ROOT = (*_COMBINATORS, "$ref", "enum", "const", "not")
# https://platform.openai.com/docs/guides/structured-outputs#supported-schemas
_NEVER_STRICT = frozenset(
    {
        *("allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas", "dependencies"),
        *("patternProperties", "propertyNames", "unevaluatedProperties", "minProperties", "maxProperties"),
        *("prefixItems", "unevaluatedItems", "contains", "minContains", "maxContains", "uniqueItems"),
    }
)
_STRICT_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_PLAIN_PROPERTY_NAME = re.compile("[A-Za-z0-9_.-]{1,64}")
_STRICT_REFERENCE = re.compile(r"#|#/(\$defs|definitions)/[^/]+")
_LOOKAROUND = re.compile(r"(?<!\\)\(\?<?[=!]")
MAX_STRICT_LEVELS = 10
MAX_STRICT_PROPERTIES = 5000


def fit_schemas(draft: Draft) -> None:
    """Fit the schemas of the tools and of the answer to the profile."""
    profile = draft.profile
    if profile.root_combinators and profile.odd_property_names and profile.strict_schemas == "any":
        return
    budget = SchemaBudget()
    tools = [_fit_tool(draft, tool, budget) if isinstance(tool, Tool) else tool for tool in draft.request.tools]
    draft.update(tools=tools)
    answer = draft.request.response_format
    if answer and answer.strict and answer.schema is not None and not _can_be_strict(draft, answer.schema):
        draft.report("response_format.strict")
        draft.update(response_format=replace(answer, strict=None))


def _fit_tool(draft: Draft, tool: Tool, budget: SchemaBudget) -> Tool:
    schema = tool.parameters
    if schema is not None and not draft.profile.root_combinators:
        if any(keyword in schema for keyword in _REFUSED_AT_ROOT):
            if any(keyword in schema for keyword in _REFUSED_AT_ROOT if keyword != "$ref"):
                draft.report("tools.parameters")
            schema = _to_one_object(inline_references(schema, budget))
        elif schema.get("type") != "object" or ("properties" not in schema and draft.protocol != "anthropic"):
            schema = {"properties": {}} | schema | {"type": "object"}
        if schema is not tool.parameters:
            tool = replace(tool, parameters=schema)
    if tool.strict and not _can_be_strict(draft, schema or {}):
        draft.report("tools.strict")
        tool = replace(tool, strict=False)
    if schema and not draft.profile.odd_property_names:
        tool = _move_odd_properties(draft, tool, schema)
    return tool


def _move_odd_properties(draft: Draft, tool: Tool, schema: Json) -> Tool:
    """Describe each parameter whose name the provider refuses by a pattern that matches only that name."""
    properties = _get_properties(schema)
    plain = {name: value for name, value in properties.items() if _PLAIN_PROPERTY_NAME.fullmatch(name)}
    if len(plain) == len(properties):
        return tool
    patterns = {f"^{re.escape(name)}$": value for name, value in properties.items() if name not in plain}
    if isinstance(schema.get("patternProperties"), dict):
        patterns = schema["patternProperties"] | patterns
    if tool.strict:
        draft.report("tools.strict")
    return replace(tool, parameters=schema | {"properties": plain, "patternProperties": patterns}, strict=None)


def _to_one_object(schema: Json) -> Json:
    """Return an object's schema that has every property of the schema's branches, and requires what all of them do.

    The schema must have no references. The result accepts all that the schema does, and may accept more.
    """
    variants_by_name: dict[str, list[Any]] = {}
    required = list_required(schema)
    for name, variant in _get_properties(schema).items():
        variants_by_name[name] = [variant]
    for keyword in _COMBINATORS:
        listed = schema.get(keyword)
        if not isinstance(listed, list):
            continue
        branches = [_to_one_object(branch) for branch in listed if isinstance(branch, dict)]
        for branch in branches:
            for name, variant in branch["properties"].items():
                variants_by_name.setdefault(name, []).append(variant)
        required += _find_required_by_branches(branches, must_fit_all=keyword == "allOf")

    result = {name: value for name, value in schema.items() if name not in (*_REFUSED_AT_ROOT, "discriminator")}
    properties = {name: _join_variants(variants) for name, variants in variants_by_name.items()}
    return result | {"type": "object", "properties": properties, "required": list(dict.fromkeys(required))}


def _find_required_by_branches(branches: list[Json], *, must_fit_all: bool) -> list[str]:
    names = [name for branch in branches for name in branch["required"]]
    if must_fit_all or not branches:
        return names
    common_names = set.intersection(*(set(branch["required"]) for branch in branches))
    return [name for name in names if name in common_names]


def _join_variants(variants: list[Any]) -> Any:
    distinct = list({repr(variant): variant for variant in variants}.values())
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _get_properties(schema: Json) -> Json:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def _can_be_strict(draft: Draft, root: Json) -> bool:
    """Return whether the provider can hold a model to the schema."""
    if draft.profile.strict_schemas == "any":
        return True
    if root.get("type") != "object" or "anyOf" in root:
        return False
    property_count = 0
    pending: list[tuple[Any, int]] = [(root, 1)]
    while pending:
        schema, level = pending.pop()
        if not isinstance(schema, dict) or not _is_strict_node(schema):
            return False
        if "additionalProperties" in schema and level > MAX_STRICT_LEVELS:
            return False
        property_count += len(_get_properties(schema))
        pending += [(child, level + 1) for child in _get_properties(schema).values()]
        for keyword in ("$defs", "definitions"):
            if isinstance(schema.get(keyword), dict):
                pending += [(child, 1) for child in schema[keyword].values()]
        if isinstance(schema.get("anyOf"), list):
            pending += [(child, level) for child in schema["anyOf"]]
        if "items" in schema:
            pending.append((schema["items"], level))
    return property_count <= MAX_STRICT_PROPERTIES


def _is_strict_node(schema: Json) -> bool:
    """Return whether a schema's own keywords are within OpenAI's strict subset, whatever the schemas inside it are."""
    if "$ref" in schema:
        return len(schema) == 1 and bool(_STRICT_REFERENCE.fullmatch(str(schema["$ref"])))
    if _LOOKAROUND.search(str(schema.get("pattern", ""))):
        return False
    if not _NEVER_STRICT.isdisjoint(schema) or schema.get("format", "date") not in _STRICT_FORMATS:
        return False
    if "type" not in schema:
        return "anyOf" in schema
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    if "array" in types and "items" not in schema:
        return False
    if "object" in types:
        is_closed = schema.get("additionalProperties") is False
        return is_closed and set(list_required(schema)) == set(_get_properties(schema))
    return True
