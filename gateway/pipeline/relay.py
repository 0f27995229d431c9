"""For layers that have a choice until the first event, and none after it."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias, TypeVar

from adapters.base import Adapter, Events
from adapters.events import Event
from adapters.kinds import Request
from adapters.transport.failures import truncated_reply

R = TypeVar("R")
StartedReply: TypeAlias = tuple[Event, Events]
"""The first event of a reply, and the rest."""


async def begin(adapter: Adapter, request: Request) -> StartedReply:
    """Wait for the first event. If this raises, nothing has reached the client and nothing is left open."""
    events = adapter.send(request)
    first = await anext(events, None)
    if first is None:
        raise truncated_reply()
    return first, events


async def relay(choose: Callable[[R], Awaitable[StartedReply]], request: R) -> Events:
    """The reply that `choose` begins."""
    first, events = await choose(request)
    try:
        yield first
        async for event in events:
            yield event
    except BaseException:  # `aclosing` would also close what has ended, which is felt on the hot path.
        await events.aclose()
        raise
