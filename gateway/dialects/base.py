"""What the route needs of a chat dialect."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeAlias

from adapters.errors import GatewayError
from adapters.events import Event
from adapters.request import CallOptions, ChatRequest, Json


class Writer(Protocol):
    """Writes the reply to one request: `whole`, or event by event."""

    def whole(self, events: list[Event]) -> Json: ...

    def write(self, event: Event) -> bytes:
        """The bytes to send for an event, which may be none."""

    def end(self) -> bytes: ...

    def fail(self, error: GatewayError) -> bytes:
        """An ending that SDKs raise on."""


Header: TypeAlias = Callable[[bytes], str | None]
Dialect: TypeAlias = Callable[[Any, CallOptions, Header], Awaitable[tuple[ChatRequest, Writer]]]
"""Reads a request's body, and consumes it."""
