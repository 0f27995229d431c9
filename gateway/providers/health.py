"""This module remembers what recent calls have shown about each provider."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from adapters.errors import GatewayError

MIN_FAILURES_FOR_COOLDOWN = 3
MAX_COOLDOWN_DOUBLINGS = 3
MAX_COOLDOWN_SECONDS = 300
MAX_TRACKED_MODELS = 1024


@dataclass(slots=True)
class _EndpointHealth:
    failures: int = 0
    cooldown_ends_at: float = 0


class Health:
    """This class tracks the failures of each model at each endpoint.

    A model that keeps failing at an endpoint cools down: it is tried last until its time is up or it answers.
    """

    def __init__(self) -> None:
        self.rate_limits: dict[str, dict[str, str]] = {}
        """This holds the latest rate-limit headers of each provider, by prefix."""
        self._failing_models: dict[tuple[str, str], dict[int, _EndpointHealth]] = {}
        """This holds, by prefix and model and then by slot, the health of every model that has failed."""

    def record_success(self, prefix: str, model: str, slot: int, rate_limits: dict[str, str]) -> None:
        """End the model's cooldown at this endpoint, and keep the reply's rate-limit headers."""
        if rate_limits:
            self.rate_limits[prefix] = rate_limits
        endpoints = self._failing_models.get((prefix, model))
        if endpoints:
            endpoints[slot] = _EndpointHealth()

    def record_failure(self, prefix: str, model: str, slot: int, error: GatewayError, cooldown: float) -> None:
        """Count a failure, and start a cooldown if the provider asks for a wait or the model keeps failing.

        `cooldown` is the length in seconds of the first cooldown. Each further failure doubles it, up to a limit.
        """
        if error.limits:
            self.rate_limits[prefix] = error.limits
        endpoint = self._track(prefix, model, slot)
        now = time.monotonic()
        # Calls that fail together are one outage, and must not double the wait once for each.
        if now >= endpoint.cooldown_ends_at:
            endpoint.failures += 1
        seconds = error.retry_after or _cooldown_seconds(endpoint.failures, cooldown)
        endpoint.cooldown_ends_at = max(endpoint.cooldown_ends_at, now + min(seconds, MAX_COOLDOWN_SECONDS))

    def is_cooling(self, prefix: str, model: str, slot: int | None = None) -> bool:
        """Return whether the model is cooling down at one slot.

        With no `slot`, return whether it is cooling down at every slot that has been tried since its first failure.
        """
        endpoints = self._failing_models.get((prefix, model))
        if not endpoints:
            return False
        now = time.monotonic()
        if slot is None:
            return all(endpoint.cooldown_ends_at > now for endpoint in endpoints.values())
        return slot in endpoints and endpoints[slot].cooldown_ends_at > now

    def cooling_models(self, prefix: str) -> Iterator[str]:
        """Yield the provider's models that are cooling down."""
        for model_prefix, model in self._failing_models:
            if model_prefix == prefix and self.is_cooling(prefix, model):
                yield model

    def _track(self, prefix: str, model: str, slot: int) -> _EndpointHealth:
        """Return the model's health at one endpoint. A full table makes room by dropping its oldest model."""
        is_new = (prefix, model) not in self._failing_models
        if is_new and len(self._failing_models) >= MAX_TRACKED_MODELS:
            oldest = next(iter(self._failing_models))
            del self._failing_models[oldest]
        endpoints = self._failing_models.setdefault((prefix, model), {})
        return endpoints.setdefault(slot, _EndpointHealth())


def _cooldown_seconds(failures: int, first_cooldown: float) -> float:
    if failures < MIN_FAILURES_FOR_COOLDOWN:
        return 0
    doublings = min(failures - MIN_FAILURES_FOR_COOLDOWN, MAX_COOLDOWN_DOUBLINGS)
    return first_cooldown * 2.0**doublings
