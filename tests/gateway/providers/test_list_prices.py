"""The rates that are measured once give the same cost as genai-prices does for each call."""

import random

import genai_prices
import pytest
from genai_prices.data import providers

from gateway.providers.list_prices import TokenCounts, calculate_list_price, find_model


@pytest.mark.parametrize("provider_id", ["anthropic", "openai", "google", "perplexity", "x-ai"])
def test_a_call_costs_what_the_library_says(provider_id):
    generator = random.Random(provider_id)
    (provider,) = (provider for provider in providers if provider.id == provider_id)
    models = [model.id for model in provider.models if find_model(provider_id, model.id)]
    assert models
    for model in models:
        for input_tokens in (0, generator.randrange(100_000), 200_000, 200_001, 900_000):
            cached = [generator.randint(0, input_tokens // 2) for _ in range(2)]
            counts = TokenCounts(input_tokens, generator.randrange(10_000), *cached)
            expected = genai_prices.calc_price(genai_prices.Usage(**counts._asdict()), model, provider_id=provider_id)
            assert calculate_list_price(provider_id, model, counts) == pytest.approx(float(expected.total_price))


def test_an_unknown_model_has_no_price():
    assert calculate_list_price("openai", "no-such-model", TokenCounts(1, 1)) is None
