"""Tries a provider's endpoints in turn, and keeps the record of their health."""

from collections.abc import Mapping
from dataclasses import dataclass

from adapters.base import Adapter
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Start
from adapters.kinds import Request
from adapters.transport.framing import ReplyTooLarge
from gateway.pipeline.relay import StartedReply, begin
from gateway.providers.health import Health
from gateway.providers.provider import Provider


@dataclass(frozen=True)
class Failover:
    slots: Mapping[int, Adapter]
    provider: Provider
    health: Health

    async def begin(self, request: Request) -> StartedReply:
        prefix, model = self.provider.prefix, request.model
        slots = self.provider.slots_for(model)
        if len(slots) > 1:
            slots.sort(key=lambda slot: self.health.is_cooling(prefix, model, slot))
        failures: list[GatewayError] = []
        try:
            for slot in slots:
                try:
                    start, events = await begin(self.slots[slot], request)
                except GatewayError as error:
                    if error.code is ErrorCode.INVALID_INPUT or isinstance(error, ReplyTooLarge):
                        raise
                    if error.retryable or len(slots) > 1:
                        self.health.failed(prefix, model, slot, error, self.provider.row.cooldown_seconds)
                    failures.append(error)
                else:
                    self.health.answered(prefix, model, slot, start.limits if isinstance(start, Start) else {})
                    return start, events
            # The failure that passes soonest says best whether to try again, and when.
            raise min(failures, key=lambda error: (not error.retryable, error.retry_after or 0))
        finally:
            failures.clear()  # Each leads back to this frame through its traceback. Such a cycle would keep the prompt.
