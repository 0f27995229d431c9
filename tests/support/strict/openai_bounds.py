"""The bounds that OpenAI's OpenAPI description puts on a request's parameters. Without ../shared, none are checked.

Only the bounds are read from it, because the SDK's types are newer and say the rest.
"""

import json
from functools import cache

from tests.support.needs import SHARED
from tests.support.strict.refusal import demand

_DESCRIPTION = SHARED / "openai-spec" / "openapi.json"
_BOUNDS = ("minimum", "maximum", "minItems", "maxItems", "maxLength")


def check_bounds(body, request_name):
    for name, bounds in bounds_by_parameter(request_name).items():
        value = body.get(name)
        if isinstance(value, int | float):
            fits = bounds.get("minimum", value) <= value <= bounds.get("maximum", value)
        elif isinstance(value, list):
            fits = bounds.get("minItems", 0) <= len(value) <= bounds.get("maxItems", len(value))
        elif isinstance(value, str):
            fits = len(value) <= bounds.get("maxLength", len(value))
        else:
            continue
        demand(fits, f"Invalid '{name}': the value is outside {bounds}.")


@cache
def bounds_by_parameter(request_name):
    if not _DESCRIPTION.exists():
        return {}
    schemas = json.loads(_DESCRIPTION.read_bytes())["components"]["schemas"]
    found = {}
    for part in _alternatives(schemas[request_name], schemas):
        for name, parameter in part.get("properties", {}).items():
            for form in _alternatives(parameter, schemas):
                found.setdefault(name, {}).update({bound: form[bound] for bound in _BOUNDS if bound in form})
    return {name: bounds for name, bounds in found.items() if bounds}


def _alternatives(node, schemas):
    """Yield a schema, and each schema that it refers to or combines."""
    yield node
    if "$ref" in node:
        yield from _alternatives(schemas[node["$ref"].rpartition("/")[2]], schemas)
    for keyword in ("allOf", "anyOf", "oneOf"):
        for child in node.get(keyword, ()):
            yield from _alternatives(child, schemas)
