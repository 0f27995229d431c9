"""This layer tries a provider's endpoints and keys in turn, and records their health."""

import asyncio
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Start
from adapters.kinds import Request
from adapters.transport.framing import ReplyTooLarge
from gateway.accounts.usage.record import get_record
from gateway.pipeline.attempts import CANCELLED, SUCCESS, note_attempt, note_failure
from gateway.pipeline.refused_signatures import drop_refused_signatures
from gateway.pipeline.relay import Relay, StartedReply, may_try_again, start_reply
from gateway.providers.balancer import Balancer
from gateway.providers.gate import MAY_BE_REMOTE
from gateway.providers.health import Health
from gateway.providers.key_search import KeySearch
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
        return Relay(self._try_keys if self.provider.pool_keys else self._try_endpoints, request)

    async def _try_endpoints(self, request: Request) -> StartedReply:
        model = request.model
        slots = self.provider.slots_for(model)
        has_alternatives = len(slots) > 1
        if has_alternatives:
            slots = self.balancer.order_endpoints(self.provider, model, slots)
        failures: list[GatewayError] = []
        try:
            for slot in slots:
                try:
                    return await self._try_endpoint(request, slot)
                except GatewayError as error:
                    if _is_final(error):
                        raise
                    if error.code.retryable or has_alternatives:
                        self.health.record_failure(self.provider, model, slot, error)
                    if not may_try_again(request):
                        raise
                    failures.append(error)
            # The failure that clears soonest says best whether to try again, and when.
            raise min(failures, key=_time_to_clear)
        finally:
            # Each error refers to this frame through its traceback, and such a cycle would keep the prompt in memory.
            failures.clear()

    async def _try_keys(self, request: Request) -> StartedReply:
        """Try the endpoints of a provider that has a pool of keys, and leave out the keys that rest."""
        record = get_record(request)
        search = KeySearch(self.provider, request.model, self.balancer, record.endpoint if record else "")
        failures: list[GatewayError] = []
        try:
            for slot in search:
                try:
                    reply = await self._try_endpoint(request, slot)
                except GatewayError as error:
                    if _is_final(error):
                        raise
                    search.record_failure(slot, error)
                    if not may_try_again(request):
                        raise
                    failures.append(error)
                else:
                    search.record_success(slot)
                    if record:
                        record.endpoint = self.provider.endpoint_names[slot]
                    return reply
            raise self._explain_exhausted_keys(request, search, failures)
        finally:
            failures.clear()

    async def _try_endpoint(self, request: Request, slot: int) -> StartedReply:
        """Make one attempt and note it on the request's record, and another if signed thinking is refused."""
        provider = self.provider
        name = provider.endpoint_names[slot]
        started_at = time.perf_counter()
        try:
            first, events = await start_reply(self.endpoints[slot], request)
        except GatewayError as error:
            if error.type != MAY_BE_REMOTE:
                note_failure(request, provider, error, started_at, name)
            unsigned = drop_refused_signatures(request, error)
            if unsigned and may_try_again(request):
                return await self._try_endpoint(unsigned, slot)
            raise
        except asyncio.CancelledError:
            note_attempt(request, provider.prefix, name, CANCELLED, "The client left before the reply.", started_at)
            raise
        note_attempt(request, provider.prefix, name, SUCCESS, "", started_at)
        self.health.record_success(provider, request.model, slot, first.limits if isinstance(first, Start) else {})
        return first, events

    def _explain_exhausted_keys(
        self, request: Request, search: KeySearch, failures: list[GatewayError]
    ) -> GatewayError:
        """Return the error for a request that no key has served. If keys rest, it gives the shortest wait."""
        wait_seconds = search.shortest_rest()
        soonest = min(failures, key=_time_to_clear, default=None)
        if soonest:
            has_address_failed = soonest.retryable and soonest.code is not ErrorCode.RATE_LIMITED
            if wait_seconds is None or has_address_failed:
                return soonest
        wait_seconds = wait_seconds or 0
        message = (
            f"Every key of '{self.provider.prefix}' is rate limited or set aside. "
            f"Try again in {math.ceil(wait_seconds)} s, or add a key to its `key_pool`."
        )
        if soonest and soonest.code is ErrorCode.RATE_LIMITED:
            error = soonest.reworded(f"{message} {soonest.message}")
            error.retry_after = wait_seconds
            return error
        if not failures:
            reason = "Every key is resting or set aside, so nothing was sent."
            note_attempt(request, self.provider.prefix, "", ErrorCode.RATE_LIMITED.value, reason, time.perf_counter())
        return GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=wait_seconds)


def _is_final(error: GatewayError) -> bool:
    """Return whether the error says nothing against the endpoint, and so ends the search for another."""
    if error.type == MAY_BE_REMOTE:
        return True  # `Hide` will send the request again.
    return error.code is ErrorCode.INVALID_INPUT or isinstance(error, ReplyTooLarge)


def _time_to_clear(error: GatewayError) -> tuple[bool, float]:
    """Return a sort key that puts transient errors first, and among them the one with the shortest wait."""
    return not error.retryable, error.retry_after or 0
