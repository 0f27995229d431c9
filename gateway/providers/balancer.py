"""This module decides which of a request's targets, and which of a provider's endpoints, is tried first."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from gateway.providers.health import Health
from gateway.providers.names import Target
from gateway.providers.provider import Provider


class EndpointTarget(NamedTuple):
    """This tuple names a model at one endpoint of its provider. `slot` is the number of that endpoint."""

    provider: Provider
    model: str
    slot: int


Candidate = TypeVar("Candidate", Target, EndpointTarget)


class Balancer:
    """This class puts the candidates for a request in the order in which they should be tried."""

    def __init__(self, health: Health) -> None:
        self._health = health

    def order(self, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
        """Return the candidates in their configured order, except that those that are cooling down come last."""
        if len(candidates) <= 1:
            return candidates
        return sorted(candidates, key=self._is_cooling)

    def _is_cooling(self, candidate: Target | EndpointTarget) -> bool:
        slot = candidate.slot if isinstance(candidate, EndpointTarget) else None
        return self._health.is_cooling(candidate.provider.prefix, candidate.model, slot)
