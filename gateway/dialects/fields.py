"""Reads a client's JSON object field by field, with errors that name the field."""

from collections.abc import Iterator
from types import UnionType
from typing import Any, TypeVar

from adapters.errors import GatewayError, invalid_input
from adapters.request import Json

T = TypeVar("T")
_NAMES: dict[type, str] = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "an array",
    dict: "an object",
    type(None): "null",
}


class Fields:
    """Takes fields out of the object as they are read, so that `rest` is what nobody knew. Null is absence."""

    __slots__ = ("_path", "_values")

    def __init__(self, values: Any, path: str = "") -> None:
        if not isinstance(values, dict):
            where = f"`{path}`" if path else "The request body"
            raise invalid_input(f"{where} must be an object, not {_NAMES[type(values)]}.", path or None)
        self._values: Json = values
        self._path = path

    def peek(self, name: str) -> Any:
        return self._values.get(name)

    def names(self) -> list[str]:
        return list(self._values)

    def take(self, name: str, kind: type[T]) -> T | None:
        value: T | None = self.take_either(name, kind)
        return value

    def take_either(self, name: str, kinds: type | UnionType) -> Any:
        value = self._values.pop(name, None)
        if value is None or isinstance(value, kinds):
            return value
        expected = " or ".join(_NAMES[kind] for kind in getattr(kinds, "__args__", [kinds]))
        raise self.error(name, f"must be {expected}, not {_NAMES[type(value)]}")

    def require(self, name: str, kind: type[T]) -> T:
        value = self.take(name, kind)
        if value is None:
            raise self.error(name, "is required")
        return value

    def number(self, name: str, lowest: float, highest: float) -> float | None:
        value = self._values.pop(name, None)
        if value is not None and (type(value) not in (int, float) or not lowest <= value <= highest):
            raise self.error(name, f"must be a number from {lowest} to {highest}")
        return None if value is None else float(value)

    def integer(self, name: str, lowest: int, highest: int = 2**63 - 1) -> int | None:
        value = self._values.pop(name, None)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if value is not None and (type(value) is not int or not lowest <= value <= highest):
            raise self.error(name, f"must be an integer from {lowest} to {highest}")
        return value

    def object(self, name: str) -> "Fields":
        return Fields(self.require(name, dict), self._at(name))

    def objects(self, name: str) -> Iterator["Fields"]:
        path = self._at(name)
        return (Fields(item, f"{path}[{index}]") for index, item in enumerate(self.take(name, list) or ()))

    def rest(self, **inner: "Fields") -> Json:
        """What was not taken, with what was not taken from each `inner` object under its name."""
        rest = {name: value for name, value in self._values.items() if value is not None} if self._values else {}
        for name, fields in inner.items():
            if unknown := fields.rest():
                rest[name] = unknown
        return rest

    def error(self, name: str, problem: str) -> GatewayError:
        return invalid_input(f"`{self._at(name)}` {problem}.", self._at(name))

    def _at(self, name: str) -> str:
        return f"{self._path}.{name}" if self._path else name
