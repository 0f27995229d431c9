"""Checks JSON against botocore's service model, with the maximums, patterns and enums that botocore itself skips."""

import re
from functools import cache

from botocore.session import Session

from tests.support.strict.claude import decode_file
from tests.support.strict.refusal import demand

PYTHON_TYPES = {
    "structure": (dict,),
    "map": (dict,),
    "list": (list,),
    "string": (str,),
    "blob": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "float": (int, float),
}


@cache
def request_shape(operation):
    return Session().get_service_model("bedrock-runtime").operation_model(operation).input_shape


def check_shape(value, shape, path):
    limits = shape.metadata
    if limits.get("document"):
        return
    demand(type(value) in PYTHON_TYPES[shape.type_name], f"Value at '{path}' must be of the type {shape.type_name}")
    size = value if isinstance(value, int | float) else len(value)
    demand(limits.get("min", size) <= size <= limits.get("max", size), f"Value at '{path}' is outside its limits")
    if "enum" in limits:
        demand(value in limits["enum"], f"Value at '{path}' must satisfy enum value set: {limits['enum']}")
    if "pattern" in limits:
        demand(re.fullmatch(limits["pattern"], value), f"Value at '{path}' must satisfy pattern: {limits['pattern']}")
    match shape.type_name:
        case "structure":
            _check_structure(value, shape, path)
        case "list":
            for index, item in enumerate(value):
                check_shape(item, shape.member, f"{path}.{index}")
        case "map":
            for key, item in value.items():
                check_shape(key, shape.key, path)
                check_shape(item, shape.value, f"{path}.{key}")
        case "blob":
            decode_file(value)


def _check_structure(value, shape, path):
    demand(not shape.metadata.get("union") or len(value) == 1, f"Value at '{path}' must set exactly one key")
    for name in shape.required_members:
        is_in_address = shape.members[name].serialization.get("location") == "uri"
        demand(name in value or is_in_address, f"Value at '{path}.{name}' must not be null")
    for name, member in value.items():
        demand(name in shape.members, f"Unknown field '{path}.{name}'")
        check_shape(member, shape.members[name], f"{path}.{name}")
