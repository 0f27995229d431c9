"""This module resolves a model's name, which is an alias, a `prefix:model` or a bare name such as `gpt-5`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from gateway.config.suggest import did_you_mean, find_similar
from gateway.config.tables import Table
from gateway.config.variables import Variables
from gateway.providers.pool_settings import AliasSettings, Strategy, read_alias
from gateway.providers.provider import Provider
from gateway.providers.recommendation import AUTO_ALIASES, Recommendation, Routes

DEFAULT_ALIAS = "default"
EMBEDDED_MODEL = "local:default"
MAX_QUOTED_FAMILY_CHARACTERS = 40


class Role(NamedTuple):
    """A role is a built-in alias that a variable can set, with a temperature for requests that give none."""

    variable: str
    temperature: float


ROLES = {
    "generator": Role("GEN_MODEL", 0.7),
    "reviewer": Role("REV_MODEL", 0.0),
    "refiner": Role("REF_MODEL", 0.5),
}


class Target(NamedTuple):
    """A target is one model at one provider. `model` is the provider's own name for it, with no prefix."""

    provider: Provider
    model: str

    def __str__(self) -> str:
        return f"{self.provider.prefix}:{self.model}"


@dataclass(frozen=True)
class Pool:
    """A pool is an alias with its members resolved. A member that is an alias itself stays one member."""

    name: str
    members: "list[Pool | Target]"
    strategy: Strategy | None
    """This is None for a plain list, which keeps its order whatever served a conversation before."""
    weights: tuple[float, ...]

    @cached_property
    def targets(self) -> list[Target]:
        """Return every target that the alias leads to, in the configured order and without repeats."""
        by_name = {str(target): target for member in self.members for target in targets_of(member)}
        return list(by_name.values())

    @cached_property
    def strategies(self) -> set[Strategy]:
        """Return the strategies of this pool and of those in it. The set is empty if all are plain lists."""
        strategies = {self.strategy} if self.strategy else set()
        for member in self.members:
            if isinstance(member, Pool):
                strategies |= member.strategies
        return strategies

    @cached_property
    def identity(self) -> str:
        """Return a text that stays the same across a reload, unless the pool's settings change."""
        members = [member.name if isinstance(member, Pool) else str(member) for member in self.members]
        return repr((self.name, members, self.strategy, self.weights))


def targets_of(member: Pool | Target) -> Sequence[Target]:
    """Return the targets that a member of a pool leads to."""
    return member.targets if isinstance(member, Pool) else (member,)


class ModelResolver:
    """This class turns the name in a request into the targets that may serve it."""

    def __init__(
        self, providers: Mapping[str, Provider], aliases: Table, variables: Variables, recommendation: Recommendation
    ) -> None:
        """Raise `ConfigError` for an alias that leads nowhere or to itself."""
        self.providers = providers
        self.prefixes = _index_by_prefix(providers)
        self.recommendation = recommendation
        self.temperatures: dict[str, float] = {}
        """This holds the default temperature of each role, unless only the configuration file defines the role."""
        self.aliases: dict[str, list[Target]] = {}
        """This holds the targets of every alias, with the aliases among its members expanded."""
        self._pools: dict[str, Pool] = {}
        self._alias_table = aliases
        self._members = _read_aliases(aliases)
        """This holds the members of each configured alias, as the user wrote them."""
        self._add_roles(variables)
        self._unconfigured = [name for name in (*AUTO_ALIASES, *ROLES) if name not in self._members]
        """This lists the built-in aliases that mean `default` until a bakeoff recommends something else."""
        self._patterns = sorted(filter(_is_pattern, self._members), key=_count_literal_characters, reverse=True)
        """This lists the aliases that are patterns, in the order in which they are tried."""
        self._recommended: Routes = {}
        self._expand_all()
        self._uses_auto_alias = any(set(AUTO_ALIASES) & set(alias.models) for alias in self._members.values())

    def resolve(self, name: str) -> list[Target]:
        """Return the targets to try, in order. The list is empty if the name is unknown."""
        if self._patterns and name not in self.aliases:
            name = self._find_pattern(name) or name
        if name in AUTO_ALIASES or (self._uses_auto_alias and name in self.aliases):
            self._refresh_recommendation()
        return self.aliases.get(name) or self._resolve_model_name(name)

    def find_pool(self, name: str) -> Pool | None:
        """Return the pool that a name stands for, or None if it leads only to models and plain lists."""
        if name not in self._pools:
            name = self._find_pattern(name) or name
        pool = self._pools.get(name)
        return pool if pool and pool.strategies else None

    def is_alias(self, name: str) -> bool:
        """Return whether the name is an alias, or matches one that is a pattern."""
        return name in self.aliases or self._find_pattern(name) is not None

    def configured_aliases(self) -> list[str]:
        """Return `default`, and the aliases that the user or a bakeoff has set, except for patterns."""
        self._refresh_recommendation()
        recommended = [name for name in self._recommended if name in self._unconfigured]
        return [*self._exact_aliases(), *recommended]

    def advise_alias(self, name: str) -> str:
        """Return a sentence on sending a vendor's bare name elsewhere, or "" if the name is of another kind."""
        if ":" in name or self.is_alias(name):
            return ""
        family, hyphen, _ = name[:MAX_QUOTED_FAMILY_CHARACTERS].partition("-")
        example = f'"{family}{hyphen}*" = "prefix:model"'
        return f" To have another model answer to this name, add an alias such as {example} under [aliases]."

    def suggest_names(self, name: str) -> list[str]:
        """Return names that an unknown `name` may have been meant as, and that are valid without asking a provider."""
        separator = ":" if ":" in name else "/"
        prefix, _, model = name.partition(separator)
        corrections = []
        # A first part with a digit, as in `llama3:8b`, is a model whose prefix is missing, and not a misspelt prefix.
        if model and not any(character.isdigit() for character in prefix):
            corrections = [f"{similar}:{model}" for similar in find_similar(prefix, self.prefixes)]
        if not corrections and ":" in name:
            corrections = [f"ollama:{name}"]
        return [*self._exact_aliases(), *AUTO_ALIASES, EMBEDDED_MODEL, *corrections]

    def _exact_aliases(self) -> list[str]:
        return [alias for alias in self._members if not _is_pattern(alias)]

    def _find_pattern(self, name: str) -> str | None:
        """Return the first pattern that matches a name.

        A `prefix:model` says where it goes. Only a pattern with a colon matches it, and never one that leads to it.
        """
        prefix, colon, _ = name.partition(":")
        has_prefix = bool(colon) and prefix in self.prefixes
        for pattern in self._patterns:
            if not fnmatchcase(name, pattern):
                continue
            if not has_prefix:
                return pattern
            if ":" in pattern:
                is_own_target = any(target in self.aliases[pattern] for target in self._resolve_model_name(name))
                return None if is_own_target else pattern
        return None

    def _add_roles(self, variables: Variables) -> None:
        """Note each role's temperature, and make an alias of each role whose variable is set."""
        for alias, role in ROLES.items():
            if alias not in self._members or role.variable in variables:
                self.temperatures[alias] = role.temperature
            model = variables.get(role.variable)
            if not model:
                continue
            is_alias = model in self._members or model in AUTO_ALIASES
            if not is_alias and not self._resolve_model_name(model):
                raise variables.error(role.variable, f"'{model}' is neither an alias nor prefix:model.")
            self._members[alias] = AliasSettings([model])

    def _resolve_model_name(self, name: str) -> list[Target]:
        """Return the one target of a `prefix:model` or of a bare name, or none. Aliases are not looked at."""
        prefix, colon, model = name.partition(":")
        if colon:
            if model and prefix in self.prefixes:
                return [Target(self.prefixes[prefix], model)]
            return []
        for provider in self.providers.values():
            if any(fnmatchcase(name, pattern) for pattern in provider.row.bare_names):
                return [Target(provider, name)]
        return []

    def _refresh_recommendation(self) -> None:
        """Expand the aliases again if the recommendation has changed."""
        recommended = self.recommendation.routes()
        if recommended is not self._recommended:
            self._recommended = recommended
            self._expand_all()

    def _expand_all(self) -> None:
        """Work out the targets of every alias, in a new table, since another thread may be reading the old one."""
        expanded: dict[str, Pool] = {}
        for alias in (*self._members, *self._unconfigured):
            self._expand(alias, (), expanded)
        self._pools = expanded
        self.aliases = {alias: pool.targets for alias, pool in expanded.items()}

    def _expand(self, alias: str, parents: tuple[str, ...], expanded: dict[str, Pool]) -> Pool:
        """Return an alias with its members resolved, and add it to `expanded`.

        `parents` holds the aliases whose expansion has led to this one, so that a circle can be reported.
        """
        path = (*parents, alias)
        if alias in parents:
            raise self._alias_table.error(alias, f"It leads back to itself: {' -> '.join(path)}.")
        if alias in expanded:
            return expanded[alias]
        settings = self._get_members(alias, parents)
        members: list[Pool | Target] = []
        for member in settings.models:
            if self._is_nested_alias(member, alias):
                members.append(self._expand(member, path, expanded))
                continue
            targets = self._resolve_model_name(member)
            if not targets:
                hint = did_you_mean(member, self.suggest_names(member))
                raise self._alias_table.error(alias, f"'{member}' is neither an alias nor prefix:model.{hint}")
            members += targets
        if not members:
            raise self._alias_table.error(alias, "An alias needs at least one model.")
        expanded[alias] = Pool(alias, members, settings.strategy, settings.weights)
        return expanded[alias]

    def _is_nested_alias(self, member: str, alias: str) -> bool:
        """Return whether a member of `alias` names an alias, and not a model."""
        if member == alias and self._resolve_model_name(member):
            return False  # An alias such as `gpt-4o = ["gpt-4o", "local:default"]` adds a fallback to a real name.
        return member in self._members or member in self._unconfigured

    def _get_members(self, alias: str, parents: tuple[str, ...]) -> AliasSettings:
        """Return an alias's members as they are configured, or else as they are recommended, or else the default."""
        if alias in self._members:
            return self._members[alias]
        recommended = [name for name in self._recommended.get(alias, ()) if self._resolve_model_name(name)]
        if recommended:
            return AliasSettings(recommended)
        if DEFAULT_ALIAS in parents:
            # `default` leads to this alias, so falling back to it would make a circle.
            return AliasSettings([EMBEDDED_MODEL])
        return AliasSettings([DEFAULT_ALIAS])


def _is_pattern(alias: str) -> bool:
    return "*" in alias or "?" in alias


def _count_literal_characters(pattern: str) -> int:
    return len(pattern.replace("*", "").replace("?", ""))


def _index_by_prefix(providers: Mapping[str, Provider]) -> dict[str, Provider]:
    """Return each provider under its own prefix and under its synonyms. A provider's own prefix wins."""
    index = {}
    for provider in providers.values():
        for synonym in provider.row.also:
            index[synonym] = provider
    index.update(providers)
    return index


def _read_aliases(table: Table) -> dict[str, AliasSettings]:
    """Return the members of `default` and of each alias in the configuration file."""
    aliases = {DEFAULT_ALIAS: AliasSettings([EMBEDDED_MODEL])}
    for alias in table.values:
        aliases[alias] = read_alias(table, alias)
    return aliases
