"""This module remembers what the pools need to spread their load: whose turn it is, and how busy and fast each is."""

import math
import statistics
from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from gateway.providers.names import Target

MAX_TRACKED_ENTRIES = 4096
MIN_LATENCY_SAMPLES = 2
"""A model's first call pays for an import and a connection, and so says little by itself."""
MAX_LATENCY_SAMPLES = 3

Entry = TypeVar("Entry")


class Rotation:
    """This class takes turns among numbered choices, by the smooth weighted round-robin that nginx uses.

    A choice that is not offered gains no credit, so it neither skews the others nor gets a burst when it returns.
    """

    def __init__(self) -> None:
        self._credits: dict[int, float] = {}
        self.requests_since_sample = 0
        """A pool whose strategy is `fastest` counts here when to try a slower member again."""

    def choose(self, choices: Sequence[int], weights: Sequence[float] | None = None) -> int:
        """Return the choice whose turn it is. If there are `weights`, each choice is an index into them."""
        credits = self._credits
        total = 0.0
        for choice in choices:
            weight = weights[choice] if weights else 1.0
            credits[choice] = credits.get(choice, 0) + weight
            total += weight
        chosen = max(choices, key=credits.__getitem__)
        credits[chosen] -= total
        return chosen


class Latency:
    """This class holds a model's latest times to its first token."""

    def __init__(self) -> None:
        self._samples: deque[float] = deque(maxlen=MAX_LATENCY_SAMPLES)
        self.seconds = math.inf
        """This is the median of the samples, or infinity while there are too few."""

    def add(self, seconds: float) -> None:
        self._samples.append(seconds)
        if len(self._samples) >= MIN_LATENCY_SAMPLES:
            self.seconds = statistics.median_low(self._samples)


@dataclass(slots=True)
class MemberLoad:
    """This class holds what the pools have seen of one of their members."""

    in_flight: int = 0
    """This counts the pools' requests from the moment that the member is chosen until the reply ends."""
    tried_at: float = -math.inf
    streamed: Latency = field(default_factory=Latency)
    unstreamed: Latency = field(default_factory=Latency)
    """An unstreamed reply's first token comes only with its last, so the two kinds cannot be compared."""

    def latency(self, *, stream: bool) -> Latency:
        return self.streamed if stream else self.unstreamed


class Load:
    """This class holds the rotations and the members' loads. A member whose address or keys change starts afresh."""

    def __init__(self) -> None:
        self._rotations: dict[Hashable, Rotation] = {}
        self._members: dict[Hashable, MemberLoad] = {}

    def rotation(self, identity: Hashable) -> Rotation:
        """Return the rotation of a pool of models or of keys."""
        return _get_or_add(self._rotations, identity, Rotation)

    def of(self, target: Target) -> MemberLoad:
        return _get_or_add(self._members, (target.provider.identity, target.model), MemberLoad)


def _get_or_add(table: dict[Hashable, Entry], key: Hashable, entry_class: type[Entry]) -> Entry:
    """Return the table's entry, and add it if it is missing. A full table makes room by dropping its oldest."""
    entry = table.get(key)
    if entry is None:
        if len(table) >= MAX_TRACKED_ENTRIES:
            del table[next(iter(table))]
        entry = entry_class()
        table[key] = entry
    return entry
