"""This module works out what models cost, in US dollars, from their profiles or the tables that genai-prices ships.

The first look-up in those tables imports them, which blocks.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

from adapters.events import Usage
from gateway.providers.list_prices import TokenCounts, calculate_list_price, find_model
from gateway.providers.names import Target

_MILLION = 1_000_000
_SAMPLE_TOKENS = 1000
"""A price is measured on a request this small, since some models charge more for each token of a long one."""


class Pricing(NamedTuple):
    """This holds a model's prices for a million tokens, and its context size. None stands for an unknown value."""

    input: float | None
    output: float | None
    context_tokens: int | None = None


class _ConfiguredPrices(NamedTuple):
    input: float
    output: float


def get_pricing(target: Target) -> Pricing:
    """Return the prices in the model's profile, or else those in the price tables."""
    configured = _get_configured_prices(target)
    if configured:
        return Pricing(configured.input, configured.output)
    model = find_model(target.provider.row.priced_as, target.model)
    if not model:
        return Pricing(None, None)
    input_price = _price_per_million(target, Usage(_SAMPLE_TOKENS, 0))
    output_price = _price_per_million(target, Usage(0, _SAMPLE_TOKENS))
    return Pricing(input_price, output_price, model.context_window)


def get_published_context(target: Target) -> int | None:
    """Return the context size in tokens that the price tables give for the model, if they give one."""
    model = find_model(target.provider.row.priced_as, target.model)
    return model.context_window if model else None


def calculate_cost(target: Target, usage: Usage) -> float | None:
    """Return the cost of one call, or None if the model's price is unknown."""
    if usage.cached_tokens or usage.cache_write_tokens:
        cost = _calculate_with_prompt_cache(target, usage)
    else:
        cost = _calculate_at_usual_prices(target, usage.prompt_tokens, usage.completion_tokens)
    # TOML has `nan` and `inf`, which would spoil every sum.
    return cost if cost is not None and math.isfinite(cost) else None


def total_cost(costs: Collection[float | None]) -> float | None:
    """Return the sum of the costs, or None if any of them is unknown."""
    if None in costs:
        return None
    return sum(cost for cost in costs if cost)


def is_free(target: Target) -> bool:
    """Return whether the model is known to cost nothing, without a look at the price tables."""
    return _get_configured_prices(target) == (0, 0)


def _calculate_with_prompt_cache(target: Target, usage: Usage) -> float | None:
    """Price the cached tokens for which the profile has a price, and leave the rest to the usual prices."""
    profile = target.provider.profile(target.model)
    input_tokens = usage.prompt_tokens
    read_tokens = min(usage.cached_tokens or 0, input_tokens)
    write_tokens = min(usage.cache_write_tokens or 0, input_tokens - read_tokens)
    cache_cost = 0.0
    if profile.cached_input_price is not None:
        cache_cost += read_tokens * profile.cached_input_price / _MILLION
        input_tokens -= read_tokens
        read_tokens = 0
    if profile.cache_write_price is not None:
        cache_cost += write_tokens * profile.cache_write_price / _MILLION
        input_tokens -= write_tokens
        write_tokens = 0
    other_cost = _calculate_at_usual_prices(target, input_tokens, usage.completion_tokens, read_tokens, write_tokens)
    return None if other_cost is None else other_cost + cache_cost


def _calculate_at_usual_prices(
    target: Target, input_tokens: int, output_tokens: int, cache_read_tokens: int = 0, cache_write_tokens: int = 0
) -> float | None:
    """Price tokens by `input_price` and `output_price`, or else by the tables. The input includes cached tokens."""
    configured = _get_configured_prices(target)
    if configured:
        return (input_tokens * configured.input + output_tokens * configured.output) / _MILLION
    counts = TokenCounts(input_tokens, output_tokens, cache_read_tokens, cache_write_tokens)
    return calculate_list_price(target.provider.row.priced_as, target.model, counts)


def _price_per_million(target: Target, sample: Usage) -> float:
    sample_cost = calculate_cost(target, sample) or 0
    return round(sample_cost * (_MILLION // _SAMPLE_TOKENS), 6)


def _get_configured_prices(target: Target) -> _ConfiguredPrices | None:
    """Return the prices in the model's profile. A local model with none is free, and a remote one gives None."""
    profile = target.provider.profile(target.model)
    has_price = profile.input_price is not None or profile.output_price is not None
    if has_price or not target.provider.is_remote(target.model):
        return _ConfiguredPrices(profile.input_price or 0.0, profile.output_price or 0.0)
    return None
