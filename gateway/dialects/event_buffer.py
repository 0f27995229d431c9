"""This module encodes named server-sent events, and holds them until a writer returns them."""

from adapters import jsontext
from gateway.dialects.framing import escape_line_separators


class EventBuffer:
    """This class holds a stream's unsent events. A reply that is not streamed needs none, so none is encoded for it.

    It is apart from the writer, so that the writer's parts can emit events with no reference back to the writer. Such
    a cycle would keep the request's prompt until the next garbage collection.
    """

    def __init__(self, *, streams: bool, is_numbered: bool = False) -> None:
        self.streams = streams
        self._is_numbered = is_numbered
        self._event_count = 0
        self._encoded_events: list[bytes] = []

    def emit(self, event_type: str, /, **fields: object) -> None:
        """Add one event. In a numbered stream, it gets the next `sequence_number`."""
        if not self.streams:
            return
        if self._is_numbered:
            fields["sequence_number"] = self._event_count
        self._event_count += 1
        data = escape_line_separators(jsontext.encode({"type": event_type, **fields}))
        self._encoded_events.append(b"event: %b\ndata: %b\n\n" % (event_type.encode(), data))

    def drain(self) -> bytes:
        """Return the events that have been added since the last call."""
        output = b"".join(self._encoded_events)
        self._encoded_events.clear()
        return output
