"""This module remembers what recent calls have shown about each provider."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from adapters.errors import GatewayError
from gateway.providers.key_health import KeyHealth
from gateway.providers.provider import Provider

MIN_FAILURES_FOR_COOLDOWN = 3
MAX_COOLDOWN_DOUBLINGS = 3
MAX_COOLDOWN_SECONDS = 300
MAX_TRACKED_MODELS = 1024


@dataclass(slots=True)
class _EndpointHealth:
    failures: int = 0
    cooldown_ends_at: float = 0


class Health:
    """This class tracks the failures of each model at each of its provider's addresses.

    A model that keeps failing at an address cools down: it is tried last until its time is up or it answers.
    An address that is changed, or whose one key is, starts afresh.
    """

    def __init__(self) -> None:
        self.rate_limits: dict[str, dict[str, str]] = {}
        """This holds the latest rate-limit headers of each provider, by prefix."""
        self.keys = KeyHealth()
        self._failing_models: dict[tuple[str, str], _EndpointHealth] = {}
        """This holds the health of every model that has failed, by the address's identity and the model."""

    def record_success(self, provider: Provider, model: str, slot: int, rate_limits: dict[str, str]) -> None:
        """End the model's cooldown at the slot's address, and keep the reply's rate-limit headers."""
        if rate_limits:
            self.rate_limits[provider.prefix] = rate_limits
        if self._failing_models:
            self._failing_models.pop((provider.address_identities[slot], model), None)

    def record_failure(self, provider: Provider, model: str, slot: int, error: GatewayError) -> None:
        """Count a failure, and start a cooldown if the provider asks for a wait or the model keeps failing.

        The row gives the length of the first cooldown. Each further failure doubles it, up to a limit.
        """
        if error.limits:
            self.rate_limits[provider.prefix] = error.limits
        endpoint = self._track(provider.address_identities[slot], model)
        now = time.monotonic()
        # Calls that fail together are one outage, and must not double the wait once for each.
        if now >= endpoint.cooldown_ends_at:
            endpoint.failures += 1
        seconds = error.retry_after or _cooldown_seconds(endpoint.failures, provider.row.cooldown_seconds)
        endpoint.cooldown_ends_at = max(endpoint.cooldown_ends_at, now + min(seconds, MAX_COOLDOWN_SECONDS))

    def is_cooling_at(self, provider: Provider, model: str, slot: int) -> bool:
        """Return whether the model is cooling down at the slot's address."""
        endpoint = self._failing_models.get((provider.address_identities[slot], model))
        return endpoint is not None and endpoint.cooldown_ends_at > time.monotonic()

    def is_cooling(self, provider: Provider, model: str) -> bool:
        """Return whether no endpoint can be expected to answer, since each is cooling down or has a paused key."""
        if not self._failing_models and not provider.pool_keys:
            return False
        try:
            slots = provider.slots_for(model)
        except GatewayError:
            return False  # The provider is not set up, which is no passing trouble.
        healthy_slots = [slot for slot in slots if not self.is_cooling_at(provider, model, slot)]
        return not self.keys.standing(provider, healthy_slots, model).has_usable_key

    def cooling_models(self, provider: Provider) -> Iterator[str]:
        """Yield the provider's models that have failed and are cooling down."""
        identities = set(provider.address_identities.values())
        models = dict.fromkeys(model for identity, model in self._failing_models if identity in identities)
        return (model for model in models if self.is_cooling(provider, model))

    def _track(self, identity: str, model: str) -> _EndpointHealth:
        """Return the model's health at one address. A full table makes room by dropping its oldest entry."""
        is_new = (identity, model) not in self._failing_models
        if is_new and len(self._failing_models) >= MAX_TRACKED_MODELS:
            oldest = next(iter(self._failing_models))
            del self._failing_models[oldest]
        return self._failing_models.setdefault((identity, model), _EndpointHealth())


def _cooldown_seconds(failures: int, first_cooldown: float) -> float:
    if failures < MIN_FAILURES_FOR_COOLDOWN:
        return 0
    doublings = min(failures - MIN_FAILURES_FOR_COOLDOWN, MAX_COOLDOWN_DOUBLINGS)
    return first_cooldown * 2.0**doublings
