"""This module reads the `[aliases]` table, in which an alias is a name, a list of names, or a table for a pool."""

from typing import Annotated, Literal, NamedTuple, TypeAlias, get_args

from msgspec import Meta

from gateway.config.suggest import did_you_mean
from gateway.config.tables import Table

Strategy: TypeAlias = Literal["round-robin", "least-busy", "fastest", "cheapest", "ordered"]
MAX_WEIGHT = 1_000_000
_Weight = Annotated[float, Meta(gt=0, le=MAX_WEIGHT)]
_WEIGHTED_STRATEGIES = ("round-robin", "least-busy")
_POOL_KEYS = ("models", "strategy", "weights")
_POOL_EXAMPLE = '{ models = ["a:m", "b:m"], strategy = "round-robin" }'


class AliasSettings(NamedTuple):
    """This tuple holds an alias as the user wrote it. A single name or a plain list has no strategy and no weights."""

    models: list[str]
    strategy: Strategy | None = None
    weights: tuple[float, ...] = ()


def read_alias(aliases: Table, alias: str) -> AliasSettings:
    """Return one alias of the `[aliases]` table. Raise `ConfigError` for a mistake in it."""
    value = aliases.values[alias]
    if not isinstance(value, dict):
        models = aliases.get(alias, str | list[str])
        return AliasSettings([models] if isinstance(models, str) else models)
    table = aliases.table(alias)
    if not any(key in value for key in _POOL_KEYS):
        advice = "If the alias has a dot in its name, put the name in quotes."
        raise aliases.error(alias, f"Expected a model, a list of models, or a pool such as {_POOL_EXAMPLE}. {advice}")
    table.allow_only(_POOL_KEYS)
    if "models" not in value:
        raise table.error("models", f"A pool needs a list of models, as in {_POOL_EXAMPLE}.")
    models = table.get("models", list[str])
    strategy = _read_strategy(table)
    return AliasSettings(models, strategy, _read_weights(table, strategy, len(models)))


def _read_strategy(table: Table) -> Strategy:
    if "strategy" not in table.values:
        return "round-robin"
    strategy: Strategy = table.get("strategy", str)
    known = get_args(Strategy)
    if strategy not in known:
        hint = did_you_mean(strategy, known)
        raise table.error("strategy", f"Unknown strategy '{strategy}'.{hint} Known: {', '.join(known)}.")
    return strategy


def _read_weights(table: Table, strategy: Strategy, model_count: int) -> tuple[float, ...]:
    if "weights" not in table.values:
        return (1.0,) * model_count
    if strategy not in _WEIGHTED_STRATEGIES:
        problem = f"The strategy '{strategy}' takes no weights. Only {' and '.join(_WEIGHTED_STRATEGIES)} do."
        raise table.error("weights", problem)
    weights: tuple[float, ...] = table.get("weights", tuple[_Weight, ...])
    if len(weights) != model_count:
        raise table.error("weights", f"Expected one weight for each model: {model_count}, and not {len(weights)}.")
    return weights
