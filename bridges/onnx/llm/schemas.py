"""This module adapts a client's JSON schema for llguidance."""

import json
from typing import Any

# `lenient` passes over keywords that no grammar can express. The server checks those afterwards.
_OPTIONS = {
    "item_separator": ", ",
    "key_separator": ": ",
    "whitespace_flexible": False,
    "coerce_one_of": True,
    "lenient": True,
}
# A small model that may not begin a line after "{" writes that line break into the first key, and then loses its way.
# The pattern is bounded, so that the model cannot write white space for ever.
_ANY_OBJECT_OPTIONS = {"whitespace_pattern": r"\n? {0,16}"}
# A small model that may write \u gets the digits wrong, as in "Krak\u00e1w". So it must write the character itself.
_ESCAPE_OPTIONS = {"json_allowed_escapes": 'bfnrt"\\'}
_COMBINERS = {"allOf", "anyOf", "oneOf", "$ref", "patternProperties", "additionalProperties", "minProperties"}
_MAPS = ("properties", "$defs", "definitions")


def adapt_schema(schema: dict[str, Any], simplify: bool) -> dict[str, Any]:
    """Return the schema to compile. `simplify` leaves out `pattern` and `multipleOf`, which llguidance may refuse."""
    options = _ANY_OBJECT_OPTIONS if schema == {"type": "object"} else _OPTIONS
    return {**_close_objects(schema, simplify), "x-guidance": options | _ESCAPE_OPTIONS}


def _close_objects(schema: Any, simplify: bool, may_close: bool = True) -> Any:
    """Forbid other properties in each object that lists some, since a small model would invent them.

    `may_close` is false for a schema that may be merged with another, whose properties must then stay allowed.
    """
    if not isinstance(schema, dict):
        return schema
    result = {key: value for key, value in schema.items() if not (simplify and key in ("pattern", "multipleOf"))}
    if may_close and _lists_all_properties(result):
        result["additionalProperties"] = False
    for key, value in list(result.items()):
        if key in _MAPS and isinstance(value, dict):
            may_close_parts = key == "properties" or '"allOf"' not in json.dumps(schema)
            result[key] = {name: _close_objects(part, simplify, may_close_parts) for name, part in value.items()}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems") and isinstance(value, list):
            may_close_parts = key == "prefixItems" or (key != "allOf" and schema.get("properties") is None)
            result[key] = [_close_objects(part, simplify, may_close_parts) for part in value]
        elif key in ("items", "additionalProperties"):
            result[key] = _close_objects(value, simplify)
    return result


def _lists_all_properties(schema: dict[str, Any]) -> bool:
    """Return whether a schema lists properties, and has no keyword that allows or requires any other."""
    properties = schema.get("properties")
    if not isinstance(properties, dict) or _COMBINERS & schema.keys():
        return False
    required = schema.get("required", [])
    return isinstance(required, list) and all(isinstance(name, str) and name in properties for name in required)
