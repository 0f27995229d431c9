"""Aliases, prefixes and bare names."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from gateway.config.suggest import did_you_mean, nearest
from gateway.config.tables import Table
from gateway.config.variables import Variables
from gateway.providers.provider import Provider
from gateway.providers.recommendation import AUTO_ALIASES, Recommendation, Routes

DEFAULT_ALIAS = "default"
EMBEDDED_MODEL = "local:default"
ROLES = {"generator": ("GEN_MODEL", 0.7), "reviewer": ("REV_MODEL", 0.0), "refiner": ("REF_MODEL", 0.5)}
"""Aliases with the variable that sets each, and its temperature if a request gives none."""


class Target(NamedTuple):
    provider: Provider
    model: str

    def __str__(self) -> str:
        return f"{self.provider.prefix}:{self.model}"


class ModelResolver:
    def __init__(
        self, providers: Mapping[str, Provider], aliases: Table, variables: Variables, recommendation: Recommendation
    ) -> None:
        """Raises `ConfigError` for an alias that leads nowhere or to itself."""
        self.providers = providers
        self.prefixes = {name: p for p in providers.values() for name in p.row.also} | dict(providers)
        self.recommendation = recommendation
        self._table = aliases
        self._members = {DEFAULT_ALIAS: [EMBEDDED_MODEL]}
        for alias in aliases.values:
            members = aliases.get(alias, str | list[str])
            self._members[alias] = [members] if isinstance(members, str) else members
        self.temperatures: dict[str, float] = {}
        for role, (variable, temperature) in ROLES.items():
            if role not in self._members or variable in variables:
                self.temperatures[role] = temperature
            if model := variables.get(variable):
                if not (model in (*self._members, *AUTO_ALIASES) or self._direct(model)):
                    raise variables.error(variable, f"'{model}' is neither an alias nor prefix:model.")
                self._members[role] = [model]
        self._unset = [name for name in (*AUTO_ALIASES, *ROLES) if name not in self._members]
        """The aliases that mean `default` until something sets them."""
        self._routes: Routes = {}
        self.aliases: dict[str, list[Target]] = {}
        self._expand_all()
        self._is_automatic_a_member = any(set(AUTO_ALIASES) & set(members) for members in self._members.values())

    def resolve(self, name: str) -> list[Target]:
        """The targets to try, in order. Empty if the name is unknown."""
        if name in AUTO_ALIASES or (self._is_automatic_a_member and name in self.aliases):
            self._follow_recommendation()
        return self.aliases.get(name) or self._direct(name)

    def configured_aliases(self) -> list[str]:
        self._follow_recommendation()
        return [*self._members, *(name for name in self._routes if name in self._unset)]

    def respellings(self, name: str) -> list[str]:
        """Names that are valid without asking any provider, and that `name` may have been meant as."""
        prefix, _, model = name.partition(":" if ":" in name else "/")
        # In `llama3:8b` the prefix is missing, not misspelt.
        prefixes = nearest(prefix, self.prefixes) if model and not any(map(str.isdigit, prefix)) else []
        respelt = [f"{near}:{model}" for near in prefixes] or ([f"ollama:{name}"] if ":" in name else [])
        return [*self._members, *AUTO_ALIASES, EMBEDDED_MODEL, *respelt]

    def _direct(self, name: str) -> list[Target]:
        prefix, colon, model = name.partition(":")
        if colon:
            return [Target(self.prefixes[prefix], model)] if model and prefix in self.prefixes else []
        for provider in self.providers.values():
            if any(fnmatchcase(name, pattern) for pattern in provider.row.bare_names):
                return [Target(provider, name)]
        return []

    def _follow_recommendation(self) -> None:
        if (routes := self.recommendation.routes()) is not self._routes:
            self._routes = routes
            self._expand_all()

    def _expand_all(self) -> None:
        """Into a new table, since another thread may be reading the old one."""
        expanded: dict[str, list[Target]] = {}
        for alias in (*self._members, *self._unset):
            self._expand(alias, (), expanded)
        self.aliases = expanded

    def _expand(self, alias: str, within: tuple[str, ...], expanded: dict[str, list[Target]]) -> list[Target]:
        if alias in within:
            raise self._table.error(alias, f"It leads back to itself: {' -> '.join((*within, alias))}.")
        if alias not in expanded:
            targets: dict[str, Target] = {}
            for member in self._members_of(alias, within):
                # `gpt-4o = ["gpt-4o", "local:default"]` adds a fallback to a real name.
                is_alias = member in (*self._members, *self._unset) and not (member == alias and self._direct(member))
                found = self._expand(member, (*within, alias), expanded) if is_alias else self._direct(member)
                if not found:
                    hint = did_you_mean(member, self.respellings(member))
                    raise self._table.error(alias, f"'{member}' is neither an alias nor prefix:model.{hint}")
                targets |= {str(target): target for target in found}
            if not targets:
                raise self._table.error(alias, "An alias needs at least one model.")
            expanded[alias] = list(targets.values())
        return expanded[alias]

    def _members_of(self, alias: str, within: tuple[str, ...]) -> list[str]:
        if alias in self._members:
            return self._members[alias]
        recommended = [name for name in self._routes.get(alias, ()) if self._direct(name)]
        return recommended or [EMBEDDED_MODEL if DEFAULT_ALIAS in within else DEFAULT_ALIAS]
