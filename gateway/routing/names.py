"""Aliases, prefixes and bare names."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from gateway.config.tables import Table
from gateway.providers.provider import Provider
from gateway.suggest import did_you_mean, nearest

DEFAULT_ALIAS = "default"
EMBEDDED_MODEL = "local:default"


class Target(NamedTuple):
    provider: Provider
    model: str

    def __str__(self) -> str:
        return f"{self.provider.prefix}:{self.model}"


class Names:
    def __init__(self, providers: Mapping[str, Provider], aliases: Table) -> None:
        """Raises `ConfigError` for an alias that leads nowhere or to itself."""
        self.providers = providers
        self.prefixes = {name: p for p in providers.values() for name in p.row.also} | dict(providers)
        self._table = aliases
        self._members = {DEFAULT_ALIAS: [EMBEDDED_MODEL]}
        for alias in aliases.values:
            members = aliases.get(alias, str | list[str])
            self._members[alias] = [members] if isinstance(members, str) else members
        self.aliases: dict[str, list[Target]] = {}
        for alias in self._members:
            self._expand(alias, ())

    def resolve(self, name: str) -> list[Target]:
        """The targets to try, in order. Empty if the name is unknown."""
        return self.aliases.get(name) or self._direct(name)

    def respellings(self, name: str) -> list[str]:
        """Names that are valid without asking any provider, and that `name` may have been meant as."""
        prefix, _, model = name.partition(":" if ":" in name else "/")
        # In `llama3:8b` the prefix is missing, not misspelt.
        prefixes = nearest(prefix, self.prefixes) if model and not any(map(str.isdigit, prefix)) else []
        respelt = [f"{near}:{model}" for near in prefixes] or ([f"ollama:{name}"] if ":" in name else [])
        return [*self.aliases, EMBEDDED_MODEL, *respelt]

    def _direct(self, name: str) -> list[Target]:
        prefix, colon, model = name.partition(":")
        if colon:
            return [Target(self.prefixes[prefix], model)] if model and prefix in self.prefixes else []
        for provider in self.providers.values():
            if any(fnmatchcase(name, pattern) for pattern in provider.row.bare_names):
                return [Target(provider, name)]
        return []

    def _expand(self, alias: str, within: tuple[str, ...]) -> list[Target]:
        if alias in within:
            raise self._table.error(alias, f"It leads back to itself: {' -> '.join((*within, alias))}.")
        if alias not in self.aliases:
            targets: dict[str, Target] = {}
            for member in self._members[alias]:
                # `gpt-4o = ["gpt-4o", "local:default"]` adds a fallback to a real name.
                is_alias = member in self._members and not (member == alias and self._direct(member))
                found = self._expand(member, (*within, alias)) if is_alias else self._direct(member)
                if not found:
                    hint = did_you_mean(member, [*self._members, *self.respellings(member)])
                    raise self._table.error(alias, f"'{member}' is neither an alias nor prefix:model.{hint}")
                targets |= {str(target): target for target in found}
            if not targets:
                raise self._table.error(alias, "An alias needs at least one model.")
            self.aliases[alias] = list(targets.values())
        return self.aliases[alias]
