"""This layer charges each call to a model that is not free.

It is below `Cache` and `RepairTools`, so that it sees exactly the calls that reach a provider.
"""

from contextlib import aclosing
from dataclasses import dataclass

from adapters import delivery
from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Event, Finish, Usage
from adapters.kinds import Request, TextRequest
from gateway.accounts.budgets import Budgets
from gateway.accounts.estimate.reply import count_output_characters, estimate_missing_counts
from gateway.accounts.usage.queue import UsageQueue
from gateway.accounts.usage.record import Charge, RequestRecord, get_record
from gateway.providers.names import Target
from gateway.providers.prices import is_free
from gateway.providers.provider import Provider


@dataclass(frozen=True)
class Meter:
    """This layer reserves a call's greatest cost from its key's budget, and queues the real cost afterwards."""

    inner: Adapter
    budgets: Budgets
    usage_queue: UsageQueue

    def send(self, request: Request) -> Events:
        record = get_record(request)
        if record is None or record.target is None or is_free(record.target):
            return self.inner.send(request)
        return self._send_and_charge(request, record, record.target)

    async def _send_and_charge(self, request: Request, record: RequestRecord, target: Target) -> Events:
        """Pass the reply on, and queue a charge however it ends, since the charge also releases the reservation."""
        key = record.key
        hold_id = None
        if key and key.budget is not None:
            hold_id = self.budgets.new_hold_id()
        call = delivery.Delivery()
        usage: Usage | None = None
        output_characters = 0
        has_started = False
        # A budget gives a limit to a request that has none, and may lower any other's.
        has_budget_limit = hold_id is not None and isinstance(request, TextRequest) and request.max_tokens is None
        try:
            if key and hold_id:
                request = await self.budgets.reserve(key, target, request, hold_id)
                if request.options.lowered:
                    has_budget_limit = True
                if "thinking" in request.options.lowered:
                    record.is_shortened = True
            async with aclosing(self.inner.send(request)) as events:
                event = await _wait_for_first_event(events, call)
                has_started = True
                while event is not None:
                    output_characters += count_output_characters(event)
                    if isinstance(event, Usage):
                        usage = event
                    elif has_budget_limit and isinstance(event, Finish) and event.reason == "length":
                        record.is_shortened = True
                    yield event
                    event = await anext(events, None)
        except GatewayError:
            call.is_sent = False  # A call that fails before its first event is not charged.
            raise
        finally:
            # A client that leaves before the first event still pays, if its request had reached the provider.
            is_billed = has_started or call.is_sent
            if is_billed:
                usage = estimate_missing_counts(usage, request, output_characters)
            charge = Charge(key, target, usage, is_billed, hold_id, record.user)
            self.usage_queue.add(charge)
            if is_billed:
                record.charges.append(charge)


@dataclass(frozen=True)
class RefuseUnmetered:
    """This layer refuses a key with a budget a model that `Meter` took for free, but that its server passes on.

    A server that Hobgate starts says what it passes on only once it runs, which is after `Meter` has judged the call.
    """

    inner: Adapter
    configured: Provider
    """This is the provider as `Meter` sees it."""
    running: Provider
    """This is the same provider with its server's report."""

    def send(self, request: Request) -> Events:
        record = get_record(request)
        has_budget = record and record.key and record.key.budget is not None
        if has_budget and self._is_unmetered(request.model):
            message = (
                "The server passes this model on, so the key's budget cannot hold, and nothing was sent. "
                f"Name the model in `remote_models` of [providers.{self.configured.prefix}]."
            )
            raise GatewayError(ErrorCode.PERMISSION_DENIED, message, type="insufficient_quota")
        return self.inner.send(request)

    def _is_unmetered(self, model: str) -> bool:
        return is_free(Target(self.configured, model)) and not is_free(Target(self.running, model))


async def _wait_for_first_event(events: Events, call: delivery.Delivery) -> Event | None:
    """Wait for the reply to begin, while the layers below note on `call` whether the request has been sent."""
    token = delivery.current.set(call)
    try:
        return await anext(events, None)
    finally:
        delivery.current.reset(token)
