"""This module finds how many tokens each model's context holds, where some source truly states it."""

import asyncio
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gateway.providers.listing import MAX_REMOTE_LISTING_AGE_SECONDS, ModelCatalog
from gateway.providers.names import ModelResolver, Target
from gateway.providers.prices import get_published_context
from gateway.providers.provider import Provider


class _CachedSizes(NamedTuple):
    fetched_at: float
    sizes: dict[str, int]


class ContextLengths:
    """This class takes a length from the user's profile, or else from the provider, or else from the price tables.

    With `asks_providers` false, as when the gateway answers from recordings, no provider is asked.
    """

    def __init__(self, names: ModelResolver, listing: ModelCatalog, *, asks_providers: bool) -> None:
        self._names = names
        self._listing = listing
        self._asks_providers = asks_providers
        self._remote_sizes: dict[str, _CachedSizes] = {}

    async def look_up(self, names: Iterable[str]) -> dict[str, int]:
        """Return the context length of each model or alias, and leave out the names whose length is unknown.

        An alias has the smallest length that is known among the members which can be called.
        """
        targets_by_name = {name: self._callable_targets(name) for name in names}
        providers: dict[str, Provider] = {}
        for targets in targets_by_name.values():
            providers |= {target.provider.prefix: target.provider for target in targets}
        answers = await asyncio.gather(*(self._ask_provider(provider) for provider in providers.values()))
        reported = dict(zip(providers, answers, strict=True))
        # Loading the price tables would hold up the event loop.
        return await asyncio.to_thread(_find_smallest_lengths, targets_by_name, reported)

    def _callable_targets(self, name: str) -> list[Target]:
        return [target for target in self._names.resolve(name) if self._listing.why_unavailable(target) is None]

    async def _ask_provider(self, provider: Provider) -> dict[str, int]:
        """Return the sizes that a provider states. A local server is asked each time, since its models change."""
        if not self._asks_providers:
            return {}
        if not provider.is_remote():
            return await self._listing.context_sizes(provider)
        cached = self._remote_sizes.get(provider.prefix)
        if cached and time.monotonic() - cached.fetched_at < MAX_REMOTE_LISTING_AGE_SECONDS:
            return cached.sizes
        if not isinstance(await self._listing.list_models(provider), list):
            return {}
        sizes = await self._listing.context_sizes(provider)
        self._remote_sizes[provider.prefix] = _CachedSizes(time.monotonic(), sizes)
        return sizes


def _find_smallest_lengths(
    targets_by_name: Mapping[str, list[Target]], reported: Mapping[str, Mapping[str, int]]
) -> dict[str, int]:
    smallest = {}
    for name, targets in targets_by_name.items():
        lengths = [_find_length(target, reported[target.provider.prefix]) for target in targets]
        known_lengths = [length for length in lengths if length and length > 0]
        if known_lengths:
            smallest[name] = min(known_lengths)
    return smallest


def _find_length(target: Target, reported: Mapping[str, int]) -> int | None:
    provider, model = target
    # Ollama lists a model that has no tag under the tag `latest`.
    length = provider.configured_context(model) or reported.get(model) or reported.get(f"{model}:latest")
    if length and provider.row.protocol == "ollama":
        return min(length, provider.profile(model).max_context)  # Ollama is never asked for more than this.
    # The tables describe vendors. A local server may run a model of the same name with a smaller context.
    if not length and provider.is_remote(model):
        return get_published_context(target)
    return length
