"""This module reads a JSON object of a vendor's dialect field by field, with errors that name the field."""

from collections.abc import Iterator
from types import UnionType
from typing import Any, TypeVar

from adapters.errors import GatewayError, invalid_input
from adapters.request import Json

T = TypeVar("T")
MIN_INT64 = -(2**63)
MAX_INT64 = 2**63 - 1
_JSON_TYPE_NAMES: dict[type, str] = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "an array",
    dict: "an object",
    type(None): "null",
}


class Fields:
    """This class reads a client's JSON object, and removes each field from it as the field is read.

    What is left at the end are the fields that Hobgate does not know, which can be passed on to the provider.
    A field whose value is null counts as absent. `path` says where the object lies in the request, for errors.
    """

    __slots__ = ("_path", "_values")

    def __init__(self, values: Any, path: str = "") -> None:
        if not isinstance(values, dict):
            subject = f"`{path}`" if path else "The request body"
            raise invalid_input(f"{subject} must be an object, not {_JSON_TYPE_NAMES[type(values)]}.", path or None)
        self._values: Json = values
        self._path = path

    def copy(self) -> "Fields":
        """Return a reader of the same fields that leaves this object as it is. The objects inside it are shared."""
        return Fields(self.original(), self._path)

    def original(self) -> Json:
        """Return the fields that have not been taken yet, including those that are null."""
        return dict(self._values)

    def peek(self, name: str) -> Any:
        """Return a field's value without checking or removing it."""
        return self._values.get(name)

    def names(self) -> list[str]:
        """Return the names of the fields that have not been taken yet."""
        return list(self._values)

    def take(self, name: str, expected_type: type[T]) -> T | None:
        """Remove and return an optional field of one type."""
        value = self._values.pop(name, None)
        if value is None or isinstance(value, expected_type):
            return value
        raise self._type_error(name, value, expected_type)

    def take_either(self, name: str, expected_types: type | UnionType) -> Any:
        """Remove and return an optional field that may have any type of a union, such as `str | list`."""
        value = self._values.pop(name, None)
        if value is None or isinstance(value, expected_types):
            return value
        raise self._type_error(name, value, expected_types)

    def require(self, name: str, expected_type: type[T]) -> T:
        """Remove and return a field that must be present."""
        value = self._values.pop(name, None)
        if isinstance(value, expected_type):
            return value
        if value is None:
            raise self.error(name, "is required")
        raise self._type_error(name, value, expected_type)

    def take_number(self, name: str, minimum: float, maximum: float) -> float | None:
        """Remove and return an optional number in a range. `true` and `false` are not numbers."""
        value = self._values.pop(name, None)
        if value is None:
            return None
        if type(value) not in (int, float) or not minimum <= value <= maximum:
            raise self.error(name, f"must be a number from {minimum} to {maximum}")
        return float(value)

    def take_integer(self, name: str, minimum: int, maximum: int = MAX_INT64) -> int | None:
        """Remove and return an optional integer in a range. A whole number written as `5.0` is accepted."""
        value = self._values.pop(name, None)
        if value is None:
            return None
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or not minimum <= value <= maximum:
            raise self.error(name, f"must be an integer from {minimum} to {maximum}")
        return value

    def take_object(self, name: str) -> "Fields":
        """Remove an optional object and return its fields. An absent object has none."""
        return Fields(self.take(name, dict) or {}, self._path_to(name))

    def require_object(self, name: str) -> "Fields":
        """Remove an object that must be present, and return its fields."""
        return Fields(self.require(name, dict), self._path_to(name))

    def take_objects(self, name: str) -> Iterator["Fields"]:
        """Remove an optional array of objects, and return the fields of each object in turn."""
        path = self._path_to(name)
        items = self.take(name, list) or ()
        return (Fields(item, f"{path}[{index}]") for index, item in enumerate(items))

    def remaining(self, **nested: "Fields") -> Json:
        """Return the fields that have not been taken. Those left in each `nested` object appear under its name."""
        remaining: Json = {}
        if not self._values and not nested:
            return remaining
        for name, value in self._values.items():
            if value is not None:
                remaining[name] = value
        for name, nested_fields in nested.items():
            nested_remaining = nested_fields.remaining()
            if nested_remaining:
                remaining[name] = nested_remaining
        return remaining

    def remaining_with_nulls(self) -> Json:
        """Return the fields that have not been taken, for an object that is passed on just as it came."""
        return dict(self._values)

    def error(self, name: str, problem: str) -> GatewayError:
        """Build the error for a bad field. `problem` continues a sentence that begins with the field's path."""
        path = self._path_to(name)
        return invalid_input(f"`{path}` {problem}.", path)

    def _type_error(self, name: str, value: Any, expected_types: type | UnionType) -> GatewayError:
        members = expected_types.__args__ if isinstance(expected_types, UnionType) else (expected_types,)
        expected = " or ".join(_JSON_TYPE_NAMES[member] for member in members)
        return self.error(name, f"must be {expected}, not {_JSON_TYPE_NAMES[type(value)]}")

    def _path_to(self, name: str) -> str:
        return f"{self._path}.{name}" if self._path else name
