"""This module leads one request through the keys of a provider's `key_pool`."""

import time
from collections.abc import Iterator

from adapters.errors import ErrorCode, GatewayError
from gateway.providers.balancer import Balancer
from gateway.providers.key_health import KeyFault, find_key_fault
from gateway.providers.provider import Provider


class KeySearch:
    """This class yields the slots to try for one request, and records what became of each.

    It looks at the keys' health anew for each slot, since other requests change it meanwhile.
    """

    def __init__(self, provider: Provider, model: str, balancer: Balancer, preferred: str) -> None:
        """`preferred` names the endpoint that served the conversation before, if one did."""
        self._provider = provider
        self._model = model
        self._balancer = balancer
        self._health = balancer.health
        self._preferred = preferred
        self._slots = provider.slots_for(model)
        self._untried = list(self._slots)
        self._sent_at = 0.0
        self._forbidden_slots: list[int] = []
        self._failed_addresses: set[str] = set()

    def __iter__(self) -> Iterator[int]:
        slot = self._choose_usable_key()
        if slot is None:
            slot = self._choose_last_resort()
        while slot is not None:
            self._untried.remove(slot)
            self._sent_at = time.monotonic()
            yield slot
            slot = self._choose_usable_key()

    def record_success(self, slot: int) -> None:
        keys = self._health.keys
        if slot in self._provider.pool_keys:
            keys.record_success(self._provider, slot, self._model, self._sent_at)
        # Another key has served the same request, so these refusals were about the keys and not about the prompt.
        for forbidden in self._forbidden_slots:
            keys.record_fault(self._provider, forbidden, self._model, KeyFault.FORBIDDEN)

    def record_failure(self, slot: int, error: GatewayError) -> None:
        fault = find_key_fault(error) if slot in self._provider.pool_keys else None
        if fault is None:
            self._record_address_failure(slot, error)
        elif fault is KeyFault.FORBIDDEN:
            self._forbidden_slots.append(slot)
        else:
            self._health.keys.record_fault(self._provider, slot, self._model, fault, error.retry_after)
        if error.limits:
            self._health.rate_limits[self._provider.prefix] = error.limits

    def shortest_rest(self) -> float | None:
        """Return the seconds until the first resting key may be used again, or None if no key rests."""
        standing = self._health.keys.standing(self._provider, self._slots, self._model)
        return min(standing.rest_seconds, default=None)

    def _choose_usable_key(self) -> int | None:
        standing = self._health.keys.standing(self._provider, self._untried, self._model)
        # A conversation does not leave its key for a limit that another model has met.
        for slot in standing.resting_for_other_models:
            if self._provider.endpoint_names[slot] == self._preferred:
                standing.ready.append(slot)
        slots = standing.ready or standing.resting_for_other_models
        return self._balancer.choose_key(self._provider, self._model, slots, self._preferred) if slots else None

    def _choose_last_resort(self) -> int | None:
        """If every key is set aside, return the one whose time is up first, since its account may have been mended."""
        standing = self._health.keys.standing(self._provider, self._untried, self._model)
        if standing.rest_seconds:
            return None
        # A rest may have ended since the last look.
        ended = [*standing.ready, *standing.resting_for_other_models]
        return ended[0] if ended else min(standing.set_aside_until, key=standing.set_aside_until.__getitem__)

    def _record_address_failure(self, slot: int, error: GatewayError) -> None:
        """Count a failure that is not the key's, and spare the request the same failure with every other key."""
        identities = self._provider.address_identities
        address = identities[slot]
        has_failed_before = address in self._failed_addresses
        if not has_failed_before:
            self._failed_addresses.add(address)
            self._health.record_failure(self._provider, self._model, slot, error)
        if error.code is ErrorCode.UNAVAILABLE_MODEL:
            return  # Another key's account may have the model.
        # A server that answered with an error gets a second key. One that did not answer would only cost another wait.
        if has_failed_before or not error.provider_status:
            self._untried = [other for other in self._untried if identities[other] != address]
