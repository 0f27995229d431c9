"""Tables of the configuration file as typed values, with errors that name the file and the key."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import msgspec

from gateway.config.files import ConfigError
from gateway.config.suggest import did_you_mean


@dataclass(frozen=True)
class Table:
    values: dict[str, Any]
    source: str
    path: str = ""

    def table(self, key: str) -> "Table":
        values = self.values.get(key, {})
        if not isinstance(values, dict):
            raise self.error(key, f"Expected a table, written [{self.path}{key}].")
        return Table(values, self.source, f"{self.path}{key}.")

    def get(self, key: str, kind: Any) -> Any:
        try:
            return msgspec.convert(self.values[key], kind)
        except msgspec.ValidationError as error:
            raise self.error(key, f"{error}.") from error

    def fields(self, kind: type[msgspec.Struct]) -> dict[str, Any]:
        """The keys that are given, each checked against the field of `kind` that it sets."""
        types = {field.name: field.type for field in msgspec.structs.fields(kind)}
        self.allow_only(types)
        return {key: self.get(key, types[key]) for key in self.values}

    def allow_only(self, known: Collection[str]) -> None:
        for key in self.values:
            if key not in known:
                raise self.error(key, f"Unknown key.{did_you_mean(key, known)} Known: {', '.join(known)}.")

    def error(self, key: str, problem: str) -> ConfigError:
        return ConfigError(f"{self.source}: {self.path}{key}: {problem}")
