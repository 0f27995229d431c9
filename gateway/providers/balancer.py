"""This module decides which of a request's targets, and which of a provider's endpoints, is tried first.

A new strategy needs its name in `pool_settings.py` and its choice here. What it must remember goes in `load.py`.
"""

import asyncio
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from gateway.providers.health import Health
from gateway.providers.load import Load
from gateway.providers.names import Pool, Target, targets_of
from gateway.providers.prices import get_pricing
from gateway.providers.provider import Provider

REQUESTS_PER_SAMPLE = 10
"""A pool that prefers its fastest member sends one request in this many to another, which may have become faster."""
INPUT_TOKENS_PER_OUTPUT_TOKEN = 3
"""Prices are compared for a request with this mix."""


@dataclass(slots=True)
class Selection:
    """This class holds what one request brings to the choice among a pool's members."""

    is_allowed: Callable[[Target], bool]
    """This function says whether a target is set up, and whether the gate and the caller's key let it be used."""
    stream: bool = False
    preferred: str = ""
    """This names the target that served the conversation's last turn, if one did."""
    tried: set[str] = field(default_factory=set)


class Balancer:
    """This class puts the candidates for a request in the order in which they should be tried."""

    def __init__(self, health: Health, load: Load, count_calls: Callable[[Target], int]) -> None:
        """`count_calls` gives the number of calls that a target has in hand, under whichever name they came."""
        self.health = health
        self.load = load
        self._count_calls = count_calls
        self._prices: dict[str, float] = {}

    def order_list(self, targets: Sequence[Target]) -> Sequence[Target]:
        """Return the targets in their configured order, except that those that are cooling down come last."""
        return sorted(targets, key=self._is_cooling)

    def order_pool(self, pool: Pool, selection: Selection) -> Iterator[Target]:
        """Yield each of the pool's targets once, with those that are cooling down last.

        Each choice is made only when the one before it has failed, so a member that is not reached loses no turn.
        """
        yield from self._walk(pool, selection)
        for target in pool.targets:
            if str(target) not in selection.tried:
                yield target

    def has_ready_target(self, targets: Sequence[Target], selection: Selection) -> bool:
        """Return whether any of the targets has not been tried, and can be expected to answer."""
        untried = (target for target in targets if str(target) not in selection.tried)
        return any(selection.is_allowed(target) and not self._is_cooling(target) for target in untried)

    async def load_prices(self, pool: Pool) -> None:
        """Look up the prices that `order_pool` will need. The price tables are slow to load, so a thread does it."""
        missing = [target for target in pool.targets if _price_key(target) not in self._prices]
        if missing:
            self._prices |= await asyncio.to_thread(_find_prices, missing)

    def order_endpoints(self, provider: Provider, model: str, slots: Sequence[int]) -> list[int]:
        """Return the slots in their configured order, except that those that are cooling down come last."""
        return sorted(slots, key=lambda slot: self.health.is_cooling_at(provider, model, slot))

    def choose_key(self, provider: Provider, model: str, slots: Sequence[int], preferred: str) -> int:
        """Return the slot whose turn it is, among those of usable keys. `preferred` names a conversation's endpoint."""
        healthy = [slot for slot in slots if not self.health.is_cooling_at(provider, model, slot)]
        slots = healthy or slots
        for slot in slots:
            if provider.endpoint_names[slot] == preferred:
                return slot
        # Numbered addresses keep their order, and the keys take turns at the first.
        address = provider.address_identities[slots[0]]
        at_first_address = [slot for slot in slots if provider.address_identities[slot] == address]
        return self.load.rotation(provider.identity).choose(at_first_address)

    def _walk(self, member: Pool | Target, selection: Selection) -> Iterator[Target]:
        """Yield the member's targets that have not been tried and are not cooling down."""
        if isinstance(member, Target):
            if str(member) not in selection.tried and not self._is_cooling(member):
                selection.tried.add(str(member))
                yield member
            return
        if member.strategy:
            ready = self._find_ready_targets(member, selection)
            while ready:
                yield from self._walk(member.members[self._choose(member, ready, selection)], selection)
                ready = self._find_ready_targets(member, selection)
        # Of a pool, only members that are refused or not set up are left. They fail at once, and say why.
        for inner in member.members:
            yield from self._walk(inner, selection)

    def _find_ready_targets(self, pool: Pool, selection: Selection) -> dict[int, list[Target]]:
        """Return the targets that can be expected to answer, by the index of the member that leads to them."""
        ready: dict[int, list[Target]] = {}
        for index, member in enumerate(pool.members):
            for target in targets_of(member):
                if str(target) in selection.tried or self._is_cooling(target):
                    continue
                # An ordered pool keeps a refused member in its place, so that the log says why it did not answer.
                if pool.strategy == "ordered" or selection.is_allowed(target):
                    ready.setdefault(index, []).append(target)
        return ready

    def _choose(self, pool: Pool, ready: dict[int, list[Target]], selection: Selection) -> int:
        """Return the index of the member to try next."""
        if selection.preferred:
            for index, targets in ready.items():
                if selection.preferred in map(str, targets):
                    return index
        if pool.strategy == "ordered":
            return min(ready)
        if pool.strategy == "round-robin":
            return self.load.rotation(pool.identity).choose(list(ready), pool.weights)
        leads = {index: _leading_targets(pool.members[index], targets) for index, targets in ready.items()}
        if pool.strategy == "least-busy":
            return self._choose_least_busy(pool, leads)
        if pool.strategy == "fastest":
            return self._choose_fastest(pool, leads, selection.stream)
        return min(leads, key=lambda index: min(map(self._get_price, leads[index])))

    def _choose_least_busy(self, pool: Pool, leads: dict[int, list[Target]]) -> int:
        """Return the member with the fewest calls for its weight. Members that tie take turns."""
        busyness = {index: min(map(self._count_busy, leads[index])) / pool.weights[index] for index in leads}
        least = min(busyness.values())
        tied = [index for index in leads if busyness[index] == least]
        return self.load.rotation(pool.identity).choose(tied, pool.weights)

    def _choose_fastest(self, pool: Pool, leads: dict[int, list[Target]], stream: bool) -> int:
        """Return a member that is not measured yet, or else the fastest, or now and then one of the others."""
        rotation = self.load.rotation(pool.identity)
        loads = {index: [self.load.of(target) for target in targets] for index, targets in leads.items()}
        seconds = {index: min(load.latency(stream=stream).seconds for load in loads[index]) for index in leads}
        unmeasured = [index for index in leads if seconds[index] == math.inf]
        # A member that has never answered may hang, so it is measured with one request at a time.
        idle_unmeasured = [index for index in unmeasured if not any(load.in_flight for load in loads[index])]
        if idle_unmeasured or len(unmeasured) == len(leads):
            return rotation.choose(idle_unmeasured or unmeasured)
        fastest = min(leads, key=seconds.__getitem__)
        others = [index for index in leads if index != fastest and index not in unmeasured]
        rotation.requests_since_sample += 1
        if not others or rotation.requests_since_sample < REQUESTS_PER_SAMPLE:
            return fastest
        rotation.requests_since_sample = 0
        return min(others, key=lambda index: max(load.tried_at for load in loads[index]))

    def _count_busy(self, target: Target) -> int:
        # The provider's count includes requests by other names. The pools' includes those still on their way to it.
        return max(self._count_calls(target), self.load.of(target).in_flight)

    def _get_price(self, target: Target) -> float:
        return self._prices.get(_price_key(target), math.inf)

    def _is_cooling(self, target: Target) -> bool:
        return self.health.is_cooling(target.provider, target.model)


def _leading_targets(member: Pool | Target, ready: list[Target]) -> list[Target]:
    """Return the targets by which a member is judged. An ordered list is judged by the one that it would use."""
    is_ordered = isinstance(member, Pool) and member.strategy in (None, "ordered")
    return ready[:1] if is_ordered else ready


def _price_key(target: Target) -> str:
    """Return a key that changes if a local server begins to pass the model on, since it is then no longer free."""
    return f"{target} {target.provider.is_remote(target.model)}"


def _find_prices(targets: Sequence[Target]) -> dict[str, float]:
    """Return a figure to compare each target's price by. An unknown price is infinite."""
    prices = {}
    for target in targets:
        pricing = get_pricing(target)
        price = math.inf
        if pricing.input is not None and pricing.output is not None:
            price = pricing.input * INPUT_TOKENS_PER_OUTPUT_TOKEN + pricing.output
        prices[_price_key(target)] = math.inf if math.isnan(price) else price
    return prices
