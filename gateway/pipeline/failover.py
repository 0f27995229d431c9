"""This layer tries a provider's endpoints in turn, and records their health."""

from collections.abc import Mapping
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Start
from adapters.kinds import Request
from adapters.transport.framing import ReplyTooLarge
from gateway.pipeline.relay import Relay, StartedReply, may_try_again, start_reply
from gateway.providers.balancer import Balancer, EndpointTarget
from gateway.providers.gate import MAY_BE_REMOTE
from gateway.providers.health import Health
from gateway.providers.provider import Provider


@dataclass(frozen=True)
class Failover:
    """This layer sends a request to the first of one provider's endpoints that answers, in the balancer's order.

    A mistake in the request, or a reply that is too large, is final, since another endpoint would give the same.
    """

    endpoints: Mapping[int, Adapter]
    """This table holds the layers of each endpoint, by its slot."""
    provider: Provider
    balancer: Balancer
    health: Health

    def send(self, request: Request) -> Events:
        return Relay(self._try_endpoints, request)

    async def _try_endpoints(self, request: Request) -> StartedReply:
        prefix = self.provider.prefix
        model = request.model
        slots = self.provider.slots_for(model)
        has_alternatives = len(slots) > 1
        if has_alternatives:
            candidates = [EndpointTarget(self.provider, model, slot) for slot in slots]
            slots = [candidate.slot for candidate in self.balancer.order(candidates)]
        failures: list[GatewayError] = []
        try:
            for slot in slots:
                try:
                    first, events = await start_reply(self.endpoints[slot], request)
                except GatewayError as error:
                    if error.code is ErrorCode.INVALID_INPUT or isinstance(error, ReplyTooLarge):
                        raise
                    if error.type == MAY_BE_REMOTE:
                        raise  # The endpoint is healthy, and `Hide` will send the request again.
                    if error.code.retryable or has_alternatives:
                        self.health.record_failure(prefix, model, slot, error, self.provider.row.cooldown_seconds)
                    if not may_try_again(request):
                        raise
                    failures.append(error)
                else:
                    rate_limits = first.limits if isinstance(first, Start) else {}
                    self.health.record_success(prefix, model, slot, rate_limits)
                    return first, events
            # The failure that clears soonest says best whether to try again, and when.
            raise min(failures, key=_time_to_clear)
        finally:
            # Each error refers to this frame through its traceback, and such a cycle would keep the prompt in memory.
            failures.clear()


def _time_to_clear(error: GatewayError) -> tuple[bool, float]:
    """Return a sort key that puts transient errors first, and among them the one with the shortest wait."""
    return not error.retryable, error.retry_after or 0
