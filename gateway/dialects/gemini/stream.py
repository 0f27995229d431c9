"""This module frames Gemini's responses in the two forms that a stream can have."""

from abc import ABC, abstractmethod

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.events import Event
from adapters.request import Json
from gateway.dialects.framing import escape_line_separators
from gateway.dialects.gemini.errors import error_body
from gateway.dialects.gemini.reply import ResponseWriter


class _FramingWriter(ABC):
    """This base class does all of a `Writer`'s work that does not depend on the stream's form."""

    def __init__(self, responses: ResponseWriter) -> None:
        self._responses = responses

    def write_unstreamed(self, events: list[Event]) -> Json:
        for event in events:
            self._responses.add(event)
        return self._responses.take_last()

    def write(self, event: Event) -> bytes:
        self._responses.add(event)
        chunk = self._responses.take_chunk()
        return self._frame(chunk) if chunk else b""

    def keep_alive(self) -> bytes:
        """Return an empty line. The Python SDK raises on a comment, and an empty chunk spoils a chat's history."""
        return b"\n"

    @abstractmethod
    def _frame(self, response: Json) -> bytes:
        """Return the bytes that add one response to the stream."""


class EventStreamWriter(_FramingWriter):
    """This class is the `Writer` for `alt=sse`."""

    def __init__(self, responses: ResponseWriter, *, is_google_sdk: bool) -> None:
        super().__init__(responses)
        self._is_google_sdk = is_google_sdk

    def end(self) -> bytes:
        return self._frame(self._responses.take_last())

    def fail(self, error: GatewayError) -> bytes:
        # Google's JavaScript SDK ignores an error in an event, and other clients ignore one outside an event.
        if self._is_google_sdk:
            return escape_line_separators(jsontext.encode(error_body(error))) + b"\n"
        return self._frame(error_body(error))

    def _frame(self, response: Json) -> bytes:
        return b"data: %b\n\n" % escape_line_separators(jsontext.encode(response))


class ArrayWriter(_FramingWriter):
    """This class is the `Writer` for a stream that is one JSON array."""

    _separator = b"["

    def end(self) -> bytes:
        return self._frame(self._responses.take_last()) + b"]"

    def fail(self, error: GatewayError) -> bytes:
        return self._frame(error_body(error)) + b"]"

    def _frame(self, response: Json) -> bytes:
        item = self._separator + jsontext.encode(response)
        self._separator = b",\r\n"
        return item
