"""This module gives a request one spelling, out of the several that Google's JSON form of protocol buffers allows.

A field's name may be in camel case or in snake case, a list of one object may be that object, and base64 may use
either alphabet. Google's own SDKs mix them within one request.
"""

from typing import Any

from pydantic.alias_generators import to_camel

from gateway.dialects.fields import Fields

# The names inside these fields are the client's own, and must stay as they are.
_FREE_FORM_FIELDS = frozenset(
    (
        "args",
        "headers",
        "labels",
        "parameters",
        "parametersJsonSchema",
        "partMetadata",
        "response",
        "responseJsonSchema",
        "responseSchema",
        "schema",
    )
)
_LIST_FIELDS = frozenset(("contents", "functionDeclarations", "parts", "requests", "safetySettings", "tools"))


def read_body(body: Any) -> Fields:
    """Return the fields of a request's body, with names in camel case and with every list as a list."""
    return Fields(_normalize(body))


def to_camel_case(name: str) -> str:
    return to_camel(name.strip("_")) if "_" in name else name


def to_standard_base64(data: str) -> str:
    """Return base64 in the standard alphabet and with its padding, which is the only form that other vendors take."""
    data = "".join(data.split()).replace("-", "+").replace("_", "/")
    return data + "=" * (-len(data) % 4)


def _normalize(value: Any) -> Any:
    if isinstance(value, list):
        return [_normalize(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {}
    for original_name, member in value.items():
        name = to_camel_case(original_name)
        if name in _LIST_FIELDS and isinstance(member, dict):
            member = [member]
        fields[name] = member if name in _FREE_FORM_FIELDS else _normalize(member)
    return fields
