"""This module splits Amazon's binary event stream into JSON frames."""

import struct

from botocore.eventstream import EventStreamBuffer, ParserError

from adapters import jsontext
from adapters.transport.failures import reported_failure, truncated_reply
from adapters.transport.framing import MAX_REPLY_BYTES, reply_too_large

_STATUS_BY_EXCEPTION = {"validationexception": 400, "throttlingexception": 429, "modeltimeoutexception": 408}

DEFAULT_FAILURE_STATUS = 503


class EventStream:
    """This `Framing` turns each message of the stream into a JSON object whose one key is the type of the event."""

    def __init__(self) -> None:
        self._buffer = EventStreamBuffer()
        self._received_bytes = 0
        self._parsed_bytes = 0

    def feed(self, data: bytes) -> list[bytes]:
        """Take the next bytes of the body, and return the frames that they complete."""
        self._received_bytes += len(data)
        if self._received_bytes > MAX_REPLY_BYTES:
            raise reply_too_large()
        self._buffer.add_data(data)
        frames = []
        try:
            for message in self._buffer:
                self._parsed_bytes += message.prelude.total_length
                frames.append(_to_json_frame(message.headers, message.payload))
        except (ParserError, struct.error) as error:
            raise ValueError(f"a damaged frame: {error}") from error
        return frames

    def end(self) -> list[bytes]:
        """Raise `GatewayError` if the body ended in the middle of a message. No frame is ever left to return."""
        if self._parsed_bytes < self._received_bytes:
            raise truncated_reply()
        return []


def raise_if_failure(frame: dict[str, dict[str, object]]) -> None:
    """Raise `GatewayError` if the frame reports a failure, with the HTTP status that fits its type."""
    failure = frame.get("error")
    if failure:
        exception_type = str(failure["type"]).lower()
        raise reported_failure(failure, _STATUS_BY_EXCEPTION.get(exception_type, DEFAULT_FAILURE_STATUS))


def _to_json_frame(headers: dict[str, str], payload: bytes) -> bytes:
    """Return a message as JSON, under the key of its event type, or under `error` if it reports a failure."""
    if headers.get(":message-type", "event") == "event":
        event_type = jsontext.encode(headers.get(":event-type", ""))
        return b"{%b:%b}" % (event_type, payload or b"{}")
    # A failure becomes a frame too, because raising here would lose the frames that arrived in the same bytes.
    details = jsontext.decode(payload) if payload else {"message": headers.get(":error-message")}
    exception_type = headers.get(":exception-type") or headers.get(":error-code")
    return jsontext.encode({"error": details | {"type": exception_type}})
