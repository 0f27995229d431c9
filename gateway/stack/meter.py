"""Charges each call to a model that is not free. It is below the cache and the repair, so it sees the real calls."""

import secrets
from contextlib import aclosing
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import GatewayError
from adapters.events import ReasoningDelta, TextDelta, ToolCallDelta, Usage
from adapters.kinds import EmbeddingRequest, Request
from adapters.request import ChatRequest
from gateway.accounting.estimate import likely_tokens
from gateway.accounting.ledger import Ledger
from gateway.accounting.ticket import Charge, Ticket, ticket_of
from gateway.keys.budgets import Budgets
from gateway.prices import is_free
from gateway.routing.names import Target


@dataclass(frozen=True)
class Metered:
    inner: Adapter
    budgets: Budgets
    ledger: Ledger

    def send(self, request: Request) -> Events:
        ticket = ticket_of(request)
        if ticket is None or ticket.target is None or is_free(ticket.target):
            return self.inner.send(request)
        return self._metered(request, ticket, ticket.target)

    async def _metered(self, request: Request, ticket: Ticket, target: Target) -> Events:
        key = ticket.key
        hold = secrets.token_hex(12) if key and key.budget is not None else None
        usage, characters, has_begun, is_billed = None, 0, False, False
        try:
            if key and hold:
                request = await self.budgets.reserve(key, target, request, hold)
            is_billed = True
            async with aclosing(self.inner.send(request)) as events:
                async for event in events:
                    has_begun = True
                    if isinstance(event, TextDelta | ReasoningDelta):
                        characters += len(event.text)
                    elif isinstance(event, ToolCallDelta):
                        characters += len(event.arguments)
                    elif isinstance(event, Usage):
                        usage = event
                    yield event
        except GatewayError:
            is_billed = has_begun
            raise
        finally:
            if is_billed and usage is None and isinstance(request, ChatRequest | EmbeddingRequest):
                usage = Usage(likely_tokens(request), characters // 3)  # A reply that is cut short is billed too.
            self.ledger.add(charge := Charge(key, target, usage, is_billed, hold))
            if is_billed:
                ticket.charges.append(charge)
