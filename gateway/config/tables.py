"""This module reads the configuration file's tables as typed values, with errors that name the file and the key."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec

from gateway.config.files import ConfigError
from gateway.config.suggest import did_you_mean


@dataclass(frozen=True)
class Table:
    """This class holds one TOML table. Its methods raise `ConfigError` for a mistake in it."""

    values: dict[str, Any]
    source: str
    """This names the file or the plugin that the table comes from."""
    path: str = ""
    """This is the table's place in its source with a dot at the end, such as `providers.ollama.`."""

    def table(self, key: str) -> "Table":
        """Return the table under `key`, which is empty if the key is missing."""
        values = self.values.get(key, {})
        if not isinstance(values, dict):
            raise self.error(key, f"Expected a table, written [{self.path}{key}].")
        return Table(values, self.source, f"{self.path}{key}.")

    def get(self, key: str, value_type: Any) -> Any:
        """Return the value under `key` as the given type. The key must be present."""
        try:
            return msgspec.convert(self.values[key], value_type)
        except msgspec.ValidationError as error:
            raise self.error(key, f"{error}.") from error

    def fields(self, struct: type[msgspec.Struct]) -> dict[str, Any]:
        """Return the table's keys and values, each checked against the field of `struct` that has its name."""
        type_by_field = _get_field_types(struct)
        self.allow_only(type_by_field)
        return {key: self.get(key, type_by_field[key]) for key in self.values}

    def allow_only(self, known_keys: Collection[str]) -> None:
        """Raise `ConfigError` if the table has any other key."""
        for key in self.values:
            if key not in known_keys:
                raise self.error(key, f"Unknown key.{did_you_mean(key, known_keys)} Known: {', '.join(known_keys)}.")

    def error(self, key: str, problem: str) -> ConfigError:
        """Return an error that names the source, the key and the problem."""
        return ConfigError(f"{self.source}: {self.path}{key}: {problem}")


@lru_cache(maxsize=64)
def _get_field_types(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """Return each field's type by its name. It is cached, since msgspec evaluates every annotation each time."""
    return {field.name: field.type for field in msgspec.structs.fields(struct)}
