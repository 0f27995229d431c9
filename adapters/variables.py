"""This module reads typed settings from environment variables."""

from collections.abc import Collection, Mapping
from typing import Any, get_origin

import msgspec

BOOLEAN_WORDS = {
    "1": True,
    "true": True,
    "yes": True,
    "on": True,
    "0": False,
    "false": False,
    "no": False,
    "off": False,
}


class InvalidVariable(ValueError):
    """A variable's value does not fit its type. The error does not repeat the value, which may be a key."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name}: {problem}")
        self.name = name
        self.problem = problem


def from_variables(
    struct: type[msgspec.Struct],
    prefix: str,
    variables: Mapping[str, str],
    *,
    only: Collection[str] | None = None,
    names: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Return the fields of `struct` that the variables set, or raise `InvalidVariable`.

    A field's variable is `prefix` and the field's name in capitals, unless `names` gives it another. If `only` is
    given, the other fields are not read.
    """
    names = names or {}
    values = {}
    for field in msgspec.structs.fields(struct):
        if only is not None and field.name not in only:
            continue
        name = names.get(field.name, prefix + field.name.upper())
        if name in variables:
            values[field.name] = parse_variable(name, variables[name], field.type)
    return values


def parse_variable(name: str, text: str, value_type: Any) -> Any:
    """Return a variable's text as a value of the given type, or raise `InvalidVariable`."""
    if value_type is bool:
        if text.lower() not in BOOLEAN_WORDS:
            raise InvalidVariable(name, "Expected 1 or 0.")
        return BOOLEAN_WORDS[text.lower()]
    value = split_list(text) if get_origin(value_type) is tuple else text
    try:
        return msgspec.convert(value, value_type, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidVariable(name, f"{error}.") from error


def split_list(text: str) -> list[str]:
    """Return the items of a list that is written with commas or spaces."""
    return text.replace(",", " ").split()
