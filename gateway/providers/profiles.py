"""This module resolves a model's profile from its provider's row, its family's rules and the user's overrides."""

import re
import tomllib
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from adapters.profile import Profile
from gateway.config.tables import Table

MAX_CACHED_PROFILES = 256
"""Each provider keeps this many resolved profiles."""


class _FamilyRule(NamedTuple):
    """A rule sets fields of the profile for the models that match, at providers of certain protocols or prefixes."""

    models: list[str]
    protocols: list[str]
    prefixes: list[str]
    fields: dict[str, Any]

    def applies_to(self, prefix: str, protocol: str, model: str) -> bool:
        if protocol not in self.protocols and prefix not in self.prefixes:
            return False
        return any(fnmatchcase(model, pattern) for pattern in self.models)


class Profiles:
    """This class holds the rules of the model families and the user's overrides, which all providers share."""

    def __init__(self, table: Table, protocols: Collection[str]) -> None:
        """`table` is the user's `[profiles]`, whose keys are patterns for `prefix:model` or for the model alone."""
        self._overrides = {}
        for pattern in table.values:
            self._overrides[pattern.lower()] = read_profile_fields(table.table(pattern), protocols)
        self._rules = _load_family_rules(protocols)

    def make_resolver(
        self, prefix: str, protocol: str, row_fields: dict[str, Any], like: str | None
    ) -> Callable[[str], Profile]:
        """Return a cached function that gives the profile of each of one provider's models.

        The user's overrides beat the family's rules, which beat the fields of the provider's row. With `like`, the
        family's rules are those for that prefix.
        """

        @lru_cache(maxsize=MAX_CACHED_PROFILES)
        def resolve(model: str) -> Profile:
            name = model.lower()
            fields: dict[str, Any] = {"repair_tools": protocol == "ollama"}
            fields.update(row_fields)
            for rule in self._rules:
                if rule.applies_to(like or prefix, protocol, name):
                    fields.update(rule.fields)
            fields.update(self._find_overrides(prefix, model))
            return Profile(**fields)

        return resolve

    def configured_context(self, prefix: str, row_context: int | None, model: str) -> int | None:
        """Return the `context_tokens` that the user set for a model, or else `row_context`, that of its provider."""
        return self._find_overrides(prefix, model).get("context_tokens") or row_context

    def _find_overrides(self, prefix: str, model: str) -> dict[str, Any]:
        name = model.lower()
        prefixed_name = f"{prefix.lower()}:{name}"
        fields: dict[str, Any] = {}
        for pattern, overrides in self._overrides.items():
            if fnmatchcase(prefixed_name, pattern) or fnmatchcase(name, pattern):
                fields.update(overrides)
        return fields


def read_profile_fields(table: Table, protocols: Collection[str]) -> dict[str, Any]:
    """Return the fields of `Profile` that the table sets, or raise `ConfigError` for a mistake in one."""
    fields = table.fields(Profile)
    for key in ("tool_id_pattern", "tool_name_pattern"):
        try:
            re.compile(fields.get(key, ""))
        except re.error as error:
            raise table.error(key, f"Not a regular expression: {error}.") from error
    for key in ("protocol", "reasoning_tools_protocol", "web_search_protocol"):
        if fields.get(key) and fields[key] not in protocols:
            raise table.error(key, f"Unknown protocol. Known: {', '.join(sorted(protocols))}.")
    return fields


def _load_family_rules(protocols: Collection[str]) -> list[_FamilyRule]:
    """Return the rules of the files in `adapters/families`, in the order of the files' names."""
    rules = []
    for file in sorted(files("adapters.families").iterdir(), key=lambda file: file.name):
        if not file.name.endswith(".toml"):
            continue
        for values in tomllib.loads(file.read_text("utf-8"))["rule"]:
            rules.append(_read_family_rule(Table(values, file.name), protocols))
    return rules


def _read_family_rule(table: Table, protocols: Collection[str]) -> _FamilyRule:
    # The three keys that select models are taken out first, so that only fields of `Profile` are left.
    models = table.values.pop("models")
    rule_protocols = table.values.pop("protocols", [])
    prefixes = table.values.pop("prefixes", [])
    return _FamilyRule(models, rule_protocols, prefixes, read_profile_fields(table, protocols))
