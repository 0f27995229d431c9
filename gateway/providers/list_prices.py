"""This module reads list prices, in US dollars, from the tables that genai-prices ships.

The first look-up imports the tables, which blocks.
"""

import math
import time
from functools import lru_cache
from typing import Any, NamedTuple

_SAMPLE_TOKENS = 1000
_DOLLAR_DECIMALS = 12
"""Rounding to this many places takes away the noise of floating-point sums."""


class TokenCounts(NamedTuple):
    """These are one call's tokens, under the names that genai-prices gives them. The input includes the cached ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class _Rates(NamedTuple):
    """This tuple holds what a request costs in itself, and what each token of each of the counts adds to that."""

    request: float
    input: float
    output: float
    cache_read: float
    cache_write: float
    max_input_tokens: float
    """A longer prompt has other rates."""


@lru_cache(maxsize=1024)
def find_model(provider_id: str | None, model: str) -> Any:
    """Return genai-prices' entry for the model, or None if it has none."""
    try:
        return _ask_library(provider_id, model, TokenCounts()).model
    except LookupError:
        return None


def calculate_list_price(provider_id: str | None, model: str, counts: TokenCounts) -> float | None:
    """Return the cost of one call, or None if the tables lack the model.

    The library takes about as long for this as the gateway does for a whole request, so its rates are measured once.
    """
    if not find_model(provider_id, model):
        return None
    rates = _measure_rates(provider_id, model, minute=int(time.time() // 60))
    if counts.input_tokens > rates.max_input_tokens:
        return float(_ask_library(provider_id, model, counts).total_price)
    cost = rates.request + counts.input_tokens * rates.input + counts.output_tokens * rates.output
    cost += counts.cache_read_tokens * rates.cache_read + counts.cache_write_tokens * rates.cache_write
    return round(cost, _DOLLAR_DECIMALS)


@lru_cache(maxsize=1024)
def _measure_rates(provider_id: str | None, model: str, minute: int) -> _Rates:
    """Return the model's rates. `minute` makes the cache forget them, since some depend on the time of day."""
    no_tokens = _ask_library(provider_id, model, TokenCounts())
    tier_starts = [tier.start for price in vars(no_tokens.model_price).values() for tier in getattr(price, "tiers", ())]
    max_input_tokens = min(tier_starts, default=math.inf)
    sample = int(max(1, min(_SAMPLE_TOKENS, max_input_tokens)))

    def measure(counts: TokenCounts) -> float:
        return float((_ask_library(provider_id, model, counts).total_price - no_tokens.total_price) / sample)

    input_rate = measure(TokenCounts(sample))
    return _Rates(
        request=float(no_tokens.total_price),
        input=input_rate,
        output=measure(TokenCounts(output_tokens=sample)),
        cache_read=measure(TokenCounts(sample, cache_read_tokens=sample)) - input_rate,
        cache_write=measure(TokenCounts(sample, cache_write_tokens=sample)) - input_rate,
        max_input_tokens=max_input_tokens,
    )


def _ask_library(provider_id: str | None, model: str, counts: TokenCounts) -> Any:
    import genai_prices  # The tables are imported on first use, to keep the start quick.

    return genai_prices.calc_price(genai_prices.Usage(**counts._asdict()), model, provider_id=provider_id)
