"""Charges each call to a model that is not free. It is below the cache and the repair, so it sees the real calls."""

from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from adapters import delivery, tokens
from adapters.base import Adapter, Events
from adapters.errors import GatewayError
from adapters.events import Event, ReasoningDelta, TextDelta, ToolCallDelta, Usage
from adapters.kinds import KINDS, Request
from gateway.accounts.budgets import Budgets
from gateway.accounts.usage.queue import UsageQueue
from gateway.accounts.usage.record import Charge, RequestRecord, get_record
from gateway.providers.names import Target
from gateway.providers.prices import is_free


@dataclass(frozen=True)
class Meter:
    inner: Adapter
    budgets: Budgets
    usage_queue: UsageQueue

    def send(self, request: Request) -> Events:
        record = get_record(request)
        if record is None or record.target is None or is_free(record.target):
            return self.inner.send(request)
        return self._metered(request, record, record.target)

    async def _metered(self, request: Request, record: RequestRecord, target: Target) -> Events:
        key = record.key
        hold = self.budgets.new_hold_id() if key and key.budget is not None else None
        call = delivery.Delivery()
        usage: Usage | None = None
        characters = 0
        has_begun = False
        try:
            if key and hold:
                request = await self.budgets.reserve(key, target, request, hold)
            async with aclosing(self.inner.send(request)) as events:
                event = await _first_event(events, call)
                has_begun = True
                while event is not None:
                    if isinstance(event, TextDelta | ReasoningDelta):
                        characters += len(event.text)
                    elif isinstance(event, ToolCallDelta):
                        characters += len(event.arguments)
                    elif isinstance(event, Usage):
                        usage = event
                    yield event
                    event = await anext(events, None)
        except GatewayError:
            call.is_sent = False  # A call that fails before its first event is not charged.
            raise
        finally:
            is_billed = has_begun or call.is_sent
            if is_billed:
                usage = _with_estimates(usage, request, characters)
            charge = Charge(key, target, usage, is_billed, hold)
            self.usage_queue.add(charge)
            if is_billed:
                record.charges.append(charge)


async def _first_event(events: Events, call: delivery.Delivery) -> Event | None:
    """Wait for the reply to begin, while the layers below note on `call` whether the request has been sent."""
    token = delivery.current.set(call)
    try:
        return await anext(events, None)
    finally:
        delivery.current.reset(token)


def _with_estimates(usage: Usage | None, request: Request, characters: int) -> Usage | None:
    """Estimate each count that the provider did not give, as when a reply is cut short or its usage makes no sense."""
    count_tokens = KINDS[type(request)].count_tokens
    if count_tokens is None:
        return usage
    usage = usage or Usage(0, 0)
    if not usage.prompt_tokens:
        usage = replace(usage, prompt_tokens=count_tokens(request, tokens.likely))
    if not usage.completion_tokens:
        usage = replace(usage, completion_tokens=tokens.likely(tokens.Size(characters), tokens.DENSE_BYTES_PER_TOKEN))
    return usage
