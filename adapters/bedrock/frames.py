"""Amazon's binary event stream."""

import struct

from botocore.eventstream import EventStreamBuffer, ParserError

from adapters import jsontext
from adapters.transport.failures import reported_failure, truncated_reply
from adapters.transport.framing import MAX_REPLY_BYTES, reply_too_large

_STATUS_BY_EXCEPTION = {"validationexception": 400, "throttlingexception": 429, "modeltimeoutexception": 408}


class EventStream:
    """A `Framing` whose frames are JSON objects with one key, the kind of event."""

    def __init__(self) -> None:
        self._buffer = EventStreamBuffer()
        self._size = self._size_read = 0

    def feed(self, data: bytes) -> list[bytes]:
        self._size += len(data)
        if self._size > MAX_REPLY_BYTES:
            raise reply_too_large()
        self._buffer.add_data(data)
        frames = []
        try:
            for message in self._buffer:
                self._size_read += message.prelude.total_length
                frames.append(_frame(message.headers, message.payload))
        except (ParserError, struct.error) as error:
            raise ValueError(f"a damaged frame: {error}") from error
        return frames

    def end(self) -> list[bytes]:
        if self._size_read < self._size:
            raise truncated_reply()
        return []


def raise_if_failure(frame: dict[str, dict[str, object]]) -> None:
    if failure := frame.get("error"):
        raise reported_failure(failure, _STATUS_BY_EXCEPTION.get(str(failure["type"]).lower(), 503))


def _frame(headers: dict[str, str], payload: bytes) -> bytes:
    if headers.get(":message-type", "event") == "event":
        return b"{%b:%b}" % (jsontext.encode(headers.get(":event-type", "")), payload or b"{}")
    # Raising here would lose the frames that came in the same piece.
    details = jsontext.decode(payload) if payload else {"message": headers.get(":error-message")}
    return jsontext.encode({"error": details | {"type": headers.get(":exception-type") or headers.get(":error-code")}})
