"""This module serves the layers that can try again until a reply's first event, and then only pass events on.

A keep-alive is no event. A backend notes on `options.progress` that its provider has accepted the request, and the
reply's headers may then be sent. A layer must therefore ask `may_try_again` before another attempt.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from typing import Any, Generic, TypeAlias, TypeVar

from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.events import Event
from adapters.kinds import Request
from adapters.progress import Progress
from adapters.transport.failures import truncated_reply

AnyRequest = TypeVar("AnyRequest", bound=Request)
StartedReply: TypeAlias = tuple[Event, Events]
"""A started reply is its first event, and a generator of the remaining events."""


async def start_reply(adapter: Adapter, request: Request) -> StartedReply:
    """Send the request, and wait for the first event of the reply.

    If this function raises, nothing has reached the client and nothing is left open.
    """
    events = adapter.send(request)
    if type(events) is Relay:
        # Calling the relay's function leaves its generator out, so that the layer costs nothing for each event.
        return await events.start(events.request)
    first = await anext(events, None)
    if first is None:
        raise truncated_reply()
    return first, events


def may_try_again(request: Request) -> bool:
    """Give up a failed attempt, and return whether another may follow. None may once the reply's headers are sent."""
    progress: Progress | None = request.options.progress
    return progress is None or progress.abandon_attempt()


def with_progress(request: AnyRequest, progress: Progress | None) -> AnyRequest:
    """Return a copy of the request whose calls report to `progress`."""
    return replace(request, options=replace(request.options, progress=progress))


class Relay(AsyncGenerator[Event, None], Generic[AnyRequest]):
    """This generator awaits `start(request)`, and then yields the events of the reply that it started.

    It is a class, and not a generator function, only so that `start_reply` can recognise it.
    """

    __slots__ = ("_events", "request", "start")

    def __init__(self, start: Callable[[AnyRequest], Awaitable[StartedReply]], request: AnyRequest) -> None:
        self.start = start
        self.request = request
        self._events: Events | None = None

    def __aiter__(self) -> Events:
        """Return the real generator. It is made on first use, since `start_reply` needs none."""
        if self._events is None:
            self._events = _relay_events(self.start, self.request)
        return self._events

    def __anext__(self) -> Coroutine[Any, Any, Event]:
        return self.__aiter__().__anext__()

    def asend(self, value: None, /) -> Coroutine[Any, Any, Event]:
        return self.__aiter__().asend(value)

    def athrow(self, *exception: Any) -> Coroutine[Any, Any, Event]:
        return self.__aiter__().athrow(*exception)

    def aclose(self) -> Coroutine[Any, Any, None]:
        return self.__aiter__().aclose()


async def _relay_events(start: Callable[[AnyRequest], Awaitable[StartedReply]], request: AnyRequest) -> Events:
    first, events = await start(request)
    try:
        yield first
        async for event in events:
            yield event
    except BaseException:
        # `aclosing` would also close a generator that has ended, which costs measurable time on every request.
        await events.aclose()
        raise
