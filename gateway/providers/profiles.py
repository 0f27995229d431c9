"""Resolves the profile of a model."""

import re
import tomllib
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from adapters.profile import Profile
from gateway.config.tables import Table


class _Rule(NamedTuple):
    models: list[str]
    protocols: list[str]
    prefixes: list[str]
    fields: dict[str, Any]


def profile_fields(table: Table, protocols: Collection[str]) -> dict[str, Any]:
    fields = table.fields(Profile)
    try:
        re.compile(fields.get("tool_id_pattern", ""))
    except re.error as error:
        raise table.error("tool_id_pattern", f"Not a regular expression: {error}.") from error
    for key in ("protocol", "reasoning_tools_protocol"):
        if fields.get(key) and fields[key] not in protocols:
            raise table.error(key, f"Unknown protocol. Known: {', '.join(sorted(protocols))}.")
    return fields


def _read_rule(table: Table, protocols: Collection[str]) -> _Rule:
    take = table.values.pop
    return _Rule(take("models"), take("protocols", []), take("prefixes", []), profile_fields(table, protocols))


class Profiles:
    def __init__(self, table: Table, protocols: Collection[str]) -> None:
        """`table` is the user's `[profiles]`, whose keys are patterns for `prefix:model` or for the model alone."""
        self._overrides = {name.lower(): profile_fields(table.table(name), protocols) for name in table.values}
        self._rules = [
            _read_rule(Table(rule, file.name), protocols)
            for file in sorted(files("adapters.families").iterdir(), key=lambda file: file.name)
            if file.name.endswith(".toml")
            for rule in tomllib.loads(file.read_text("utf-8"))["rule"]
        ]

    def resolver(self, prefix: str, protocol: str, of_row: dict[str, Any]) -> Callable[[str], Profile]:
        """The row's fields, then the family's, then those of each of the user's tables that matches."""

        @lru_cache(maxsize=256)
        def resolve(model: str) -> Profile:
            name = model.lower()
            fields: dict[str, Any] = {"repair_tools": protocol == "ollama"} | of_row
            for rule in self._rules:
                applies = protocol in rule.protocols or prefix in rule.prefixes
                if applies and any(fnmatchcase(name, pattern) for pattern in rule.models):
                    fields |= rule.fields
            for pattern, overrides in self._overrides.items():
                if fnmatchcase(f"{prefix.lower()}:{name}", pattern) or fnmatchcase(name, pattern):
                    fields |= overrides
            return Profile(**fields)

        return resolve
