"""These adapters follow a reply for `Fallback`, and note what the next choice of a target depends on."""

import time
from contextlib import aclosing
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.events import Event, Finish, Start
from adapters.kinds import Request
from gateway.accounts.usage.record import get_record
from gateway.pipeline.conversations import Conversation, Placement, Placements, ReplyOpening
from gateway.pipeline.relay import start_reply
from gateway.providers.load import MemberLoad


@dataclass(frozen=True)
class MeasureLoad:
    """This adapter counts a request against a pool's member until its reply ends, and times its first token."""

    inner: Adapter
    load: MemberLoad

    async def send(self, request: Request) -> Events:
        load = self.load
        started_at = time.perf_counter()
        load.tried_at = started_at
        load.in_flight += 1
        try:
            first, events = await start_reply(self.inner, request)
            async with aclosing(events):
                if not is_cache_hit(first):
                    load.latency(stream=request.options.stream).add(time.perf_counter() - started_at)
                yield first
                async for event in events:
                    yield event
        finally:
            load.in_flight -= 1


@dataclass(frozen=True)
class RememberTurn:
    """This adapter stores where a turn was served, before the client has the end of the reply."""

    inner: Adapter
    placements: Placements
    conversation: Conversation
    target: str

    async def send(self, request: Request) -> Events:
        first, events = await start_reply(self.inner, request)
        async with aclosing(events):
            placement = await self._find_placement(request, first)
            # A client may interrupt the reply, and still go on with the conversation.
            self.placements.put([self.conversation.request_key], placement)
            yield first
            reply = ReplyOpening()
            async for event in events:
                reply.add(event)
                if type(event) is Finish and event.choice == 0:
                    self.placements.put(self.conversation.keys_for_reply(reply), placement)
                    await self.placements.publish()
                yield event

    async def _find_placement(self, request: Request, first: Event) -> Placement:
        if is_cache_hit(first):
            # The key that wrote the cached reply holds its prompt cache and its signatures.
            original = await self.placements.get(self.conversation.request_key)
            if original and original.target == self.target:
                return original
        record = get_record(request)
        return Placement(self.target, record.endpoint if record else "")


def is_cache_hit(first: Event) -> bool:
    """Return whether the reply that opens with this event comes from the cache, or from another request's call."""
    return type(first) is Start and first.cache == "hit"
