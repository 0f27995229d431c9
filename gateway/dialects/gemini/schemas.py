"""This module reads Gemini's two forms of schema as JSON Schema.

The older form is a subset of OpenAPI's, with types in upper case. Clients write those types in the newer form too.
"""

from typing import Any

from adapters.request import Json
from gateway.dialects.fields import Fields
from gateway.dialects.gemini.spelling import to_camel_case

_KEYWORDS_WITH_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
_KEYWORDS_WITH_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
# These keywords are 64-bit integers, which protocol buffers write as strings.
_COUNT_KEYWORDS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_RENAMED_KEYWORDS = {"ref": "$ref", "defs": "$defs"}
MAX_INTEGER_DIGITS = 19


def take_schema(fields: Fields, openapi_name: str, json_schema_name: str) -> Json | None:
    """Remove a schema that may be in either of two fields, and return it as JSON Schema."""
    openapi_schema = fields.take(openapi_name, dict)
    json_schema = fields.take(json_schema_name, dict)
    if openapi_schema and json_schema:
        raise fields.error(openapi_name, f"cannot be sent together with `{json_schema_name}`")
    schema: Json | None = _convert(openapi_schema or json_schema, is_openapi=bool(openapi_schema))
    return schema


def _convert(schema: Any, *, is_openapi: bool) -> Any:
    """Convert a schema or a list of schemas. A value that is neither is left for the provider to judge."""
    if isinstance(schema, list):
        return [_convert(item, is_openapi=is_openapi) for item in schema]
    if not isinstance(schema, dict):
        return schema
    converted = _rename_keywords(schema) if is_openapi else dict(schema)
    for keyword, value in converted.items():
        if keyword in _KEYWORDS_WITH_SCHEMAS:
            converted[keyword] = _convert(value, is_openapi=is_openapi)
        elif keyword in _KEYWORDS_WITH_NAMED_SCHEMAS and isinstance(value, dict):
            members = _convert(list(value.values()), is_openapi=is_openapi)
            converted[keyword] = dict(zip(value, members, strict=True))
        elif keyword == "type":
            converted[keyword] = _to_lower_case(value)
    if is_openapi:
        _translate_values(converted)
        _apply_property_ordering(converted)
        return _apply_nullable(converted)
    return converted


def _to_lower_case(type_name: Any) -> Any:
    if isinstance(type_name, list):
        return [_to_lower_case(item) for item in type_name]
    return type_name.lower() if isinstance(type_name, str) else type_name


def _rename_keywords(schema: Json) -> Json:
    return {
        _RENAMED_KEYWORDS.get(name, to_camel_case(name)): value for name, value in schema.items() if value is not None
    }


def _translate_values(schema: Json) -> None:
    """Rewrite the values that Gemini's OpenAPI form spells in its own way."""
    for keyword in _COUNT_KEYWORDS:
        if keyword in schema:
            schema[keyword] = _to_integer(schema[keyword])
    if schema.get("type") == "type_unspecified":
        del schema["type"]
    if schema.get("format") == "enum":
        del schema["format"]
    if schema.get("type") in ("integer", "number") and isinstance(schema.get("enum"), list):
        schema["enum"] = [_to_integer(member) for member in schema["enum"]]
    if "example" in schema:
        schema["examples"] = [schema.pop("example")]
    if isinstance(schema.get("$ref"), str):
        schema["$ref"] = schema["$ref"].replace("#/defs/", "#/$defs/", 1)


def _to_integer(value: Any) -> Any:
    """Return the integer that a string spells, and any other value as it is."""
    if not isinstance(value, str):
        return value
    digits = value.removeprefix("-")
    return int(value) if digits.isdecimal() and len(digits) <= MAX_INTEGER_DIGITS else value


def _apply_property_ordering(schema: Json) -> None:
    """Put the properties in the order that `propertyOrdering` gives, since models follow a JSON Schema's own order."""
    ordering = schema.pop("propertyOrdering", None)
    properties = schema.get("properties")
    if isinstance(ordering, list) and isinstance(properties, dict):
        ordered = {name: properties[name] for name in ordering if isinstance(name, str) and name in properties}
        schema["properties"] = ordered | properties


def _apply_nullable(schema: Json) -> Json:
    """Return the schema with JSON Schema's form of `nullable`."""
    if not schema.pop("nullable", False):
        return schema
    if isinstance(schema.get("type"), str) and schema["type"] != "null":
        schema["type"] = [schema["type"], "null"]
    if isinstance(schema.get("enum"), list):
        schema["enum"] = [*schema["enum"], None]
    if isinstance(schema.get("anyOf"), list):
        schema["anyOf"] = [*schema["anyOf"], {"type": "null"}]
    if "$ref" in schema:
        schema["anyOf"] = [{"$ref": schema.pop("$ref")}, {"type": "null"}]
    return schema
