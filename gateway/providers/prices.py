"""What models cost, in US dollars, from the tables that genai-prices ships. Looking one up blocks on first use."""

import math
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

from adapters.events import Usage
from gateway.providers.names import Target


class Pricing(NamedTuple):
    input: float | None
    output: float | None
    """For a million tokens. None if the price is not known."""
    context_tokens: int | None = None


def get_pricing(target: Target) -> Pricing:
    if own := _own_prices(target):
        return Pricing(*own)
    if not (model := _listed(target.provider.row.priced_as, target.model)):
        return Pricing(None, None)
    read, written = (1000 * (calculate_cost(target, usage) or 0) for usage in (Usage(1000, 0), Usage(0, 1000)))
    return Pricing(round(read, 6), round(written, 6), model.context_window)


def calculate_cost(target: Target, usage: Usage) -> float | None:
    if own := _own_prices(target):
        cost = (usage.prompt_tokens * own[0] + usage.completion_tokens * own[1]) / 1e6
        return cost if math.isfinite(cost) else None  # TOML has `nan` and `inf`, which would spoil every sum.
    if not _listed(target.provider.row.priced_as, target.model):
        return None
    read = min(usage.cached_tokens or 0, usage.prompt_tokens)
    written = min(usage.cache_write_tokens or 0, usage.prompt_tokens - read)
    counts = {"input_tokens": usage.prompt_tokens, "output_tokens": usage.completion_tokens}
    counts |= {"cache_read_tokens": read, "cache_write_tokens": written}
    return float(_calculate(target.provider.row.priced_as, target.model, counts).total_price)


def total_cost(costs: Collection[float | None]) -> float | None:
    """Return the sum of the costs, or None if any of them is unknown."""
    if None in costs:
        return None
    return sum(cost for cost in costs if cost)


def is_free(target: Target) -> bool:
    return _own_prices(target) == (0, 0)


def _own_prices(target: Target) -> tuple[float, float] | None:
    """Those of the profile. A model on the user's own machines is free."""
    profile = target.provider.profile(target.model)
    is_given = (profile.input_price, profile.output_price) != (None, None)
    if is_given or not target.provider.is_remote(target.model):
        return profile.input_price or 0.0, profile.output_price or 0.0
    return None


@lru_cache(maxsize=1024)
def _listed(provider: str | None, model: str) -> Any:
    try:
        return _calculate(provider, model, {"input_tokens": 0}).model
    except LookupError:
        return None


def _calculate(provider: str | None, model: str, counts: dict[str, int]) -> Any:
    from genai_prices import Usage as Counts
    from genai_prices import calc_price

    return calc_price(Counts(**counts), model, provider_id=provider)
