"""A client's schema in the form that llguidance is given."""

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
_COMBINERS = {"allOf", "anyOf", "oneOf", "$ref", "patternProperties", "additionalProperties", "minProperties"}
_MAPS = ("properties", "$defs", "definitions")


def adapt_schema(schema: dict[str, Any], plainly: bool) -> dict[str, Any]:
    """`plainly` leaves out patterns and `multipleOf`, some of which the grammar refuses."""
    return {**_narrowed(schema, plainly), "x-guidance": _OPTIONS}


def _narrowed(schema: Any, plainly: bool, may_close: bool = True) -> Any:
    """A schema that lists properties gets no others, or a small model invents them."""
    if not isinstance(schema, dict):
        return schema
    result = {key: value for key, value in schema.items() if not (plainly and key in ("pattern", "multipleOf"))}
    listed = result.get("properties")
    if isinstance(listed, dict) and may_close and not _COMBINERS & result.keys():
        required = result.get("required", [])
        if isinstance(required, list) and all(isinstance(name, str) and name in listed for name in required):
            result["additionalProperties"] = False
    for key, value in list(result.items()):
        if key in _MAPS and isinstance(value, dict):
            closes = key == "properties" or '"allOf"' not in json.dumps(schema)
            result[key] = {name: _narrowed(part, plainly, closes) for name, part in value.items()}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems") and isinstance(value, list):
            closes = key == "prefixItems" or (key != "allOf" and listed is None)
            result[key] = [_narrowed(part, plainly, closes) for part in value]
        elif key in ("items", "additionalProperties"):
            result[key] = _narrowed(value, plainly)
    return result
