"""What recent calls have shown about each provider."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from adapters.errors import GatewayError

_FAILURES_TO_COOL = 3
_LONGEST_COOLDOWN = 300
_MOST_MODELS = 1024


@dataclass(slots=True)
class _Record:
    failures: int = 0
    cool_until: float = 0


class Health:
    """A model at an endpoint that keeps failing cools down: it is tried last, until its time is up or it answers."""

    def __init__(self) -> None:
        self.rate_limits: dict[str, dict[str, str]] = {}
        """The last rate-limit headers seen, by prefix."""
        self._records: dict[tuple[str, str], dict[int, _Record]] = {}

    def record_success(self, prefix: str, model: str, slot: int, limits: dict[str, str]) -> None:
        if limits:
            self.rate_limits[prefix] = limits
        if slots := self._records.get((prefix, model)):
            slots[slot] = _Record()

    def record_failure(self, prefix: str, model: str, slot: int, error: GatewayError, cooldown: float) -> None:
        if error.limits:
            self.rate_limits[prefix] = error.limits
        if len(self._records) >= _MOST_MODELS and (prefix, model) not in self._records:
            del self._records[next(iter(self._records))]
        record = self._records.setdefault((prefix, model), {}).setdefault(slot, _Record())
        now = time.monotonic()
        # Calls that fail together are one outage, and must not double the wait once for each.
        if now >= record.cool_until:
            record.failures += 1
        doublings = record.failures - _FAILURES_TO_COOL
        seconds = error.retry_after or (cooldown * 2 ** min(doublings, 3) if doublings >= 0 else 0)
        record.cool_until = max(record.cool_until, now + min(seconds, _LONGEST_COOLDOWN))

    def is_cooling(self, prefix: str, model: str, slot: int | None = None) -> bool:
        """Whether the slot is cooling down, or else every slot that has been tried since the first failure."""
        slots = self._records.get((prefix, model), {})
        records = [record for number, record in slots.items() if slot in (None, number)]
        return bool(records) and all(record.cool_until > time.monotonic() for record in records)

    def cooling_models(self, prefix: str) -> Iterator[str]:
        return (model for name, model in self._records if name == prefix and self.is_cooling(name, model))
