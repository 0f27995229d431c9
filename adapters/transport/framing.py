"""This module splits a stream of bytes into lines or server-sent events, however the bytes are cut into chunks."""

import re
from typing import Protocol

from adapters.errors import ErrorCode, GatewayError

_BYTES_PER_MB = 1024 * 1024
MAX_REPLY_BYTES = 256 * _BYTES_PER_MB
MAX_ERROR_BYTES = _BYTES_PER_MB
"""No more than this is read of a reply with an error status. The error's message is cut far shorter in any case."""

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_SINGLE_EVENT = re.compile(rb"(?:event: .*+\n)?data: (.*+)\n\n")


class ReplyTooLarge(GatewayError):
    """The reply is too large to hold. Unlike other replies that cannot be read, it is not fetched again."""

    @property
    def retryable(self) -> bool:
        return False

    def reworded(self, message: str) -> "ReplyTooLarge":
        return ReplyTooLarge(self.code, message)


def reply_too_large() -> GatewayError:
    """Return the error for a reply that is over `MAX_REPLY_BYTES`."""
    return ReplyTooLarge(ErrorCode.PARSE_ERROR, f"The provider's reply is over {MAX_REPLY_BYTES // _BYTES_PER_MB} MB.")


class Framing(Protocol):
    """A framing splits the body of one streamed reply into frames, such as lines or events."""

    def feed(self, data: bytes) -> list[bytes]:
        """Take the next chunk of the body, and return the frames that it completes."""

    def end(self) -> list[bytes]:
        """Return the frames that remain when the body has ended."""


class Lines:
    """This framing splits on CR, LF and CRLF only. Splitting text would also split on U+2028, which JSON may hold."""

    def __init__(self) -> None:
        self._partial_line: list[bytes] = []
        self._ended_with_cr = False
        self._total_bytes = 0

    def feed(self, data: bytes) -> list[bytes]:
        """Take the next chunk of the body, and return the lines that it completes, without their line ends."""
        self._total_bytes += len(data)
        if self._total_bytes > MAX_REPLY_BYTES:
            raise reply_too_large()
        if not data:
            return []
        # If a CRLF is cut between two chunks, its CR has ended the line already.
        lines = (data.removeprefix(b"\n") if self._ended_with_cr else data).splitlines()
        self._ended_with_cr = data.endswith(b"\r")
        tail = None if data.endswith((b"\r", b"\n")) else lines.pop()
        if lines and self._partial_line:
            lines[0] = b"".join([*self._partial_line, lines[0]])
            self._partial_line.clear()
        if tail is not None:
            self._partial_line.append(tail)
        return lines

    def try_skip(self, size: int) -> bool:
        """Count `size` bytes of whole lines that the caller has split itself.

        Return False if the caller must pass them to `feed` after all, as when they continue an earlier line.
        """
        if self._partial_line or self._ended_with_cr or self._total_bytes + size > MAX_REPLY_BYTES:
            return False
        self._total_bytes += size
        return True

    def end(self) -> list[bytes]:
        """Return the last line, if the body stopped without a line end."""
        return [b"".join(self._partial_line)] if self._partial_line else []


class ServerSentEvents:
    """This framing gives the data of each event. It drops the events' names, which every protocol repeats as data."""

    def __init__(self) -> None:
        self._lines = Lines()
        self._data_lines: list[bytes] = []

    def feed(self, data: bytes) -> list[bytes]:
        """Take the next chunk of the body, and return the data of the events that it completes."""
        # Nearly every chunk is exactly one event, which needs no splitting into lines.
        single_event = _SINGLE_EVENT.fullmatch(data)
        if single_event and b"\r" not in data and not self._data_lines and self._lines.try_skip(len(data)):
            return [single_event[1]]
        return self._parse_lines(self._lines.feed(data))

    def end(self) -> list[bytes]:
        """Return the data of the last event, if the body stopped without the blank line that ends an event."""
        return self._parse_lines([*self._lines.end(), b""])

    def _parse_lines(self, lines: list[bytes]) -> list[bytes]:
        events = []
        for line in lines:
            field, _, value = line.removeprefix(_BYTE_ORDER_MARK).partition(b":")
            if field == b"data":
                self._data_lines.append(value.removeprefix(b" "))
            elif field == b"error":  # Older llama.cpp servers report a failure in a stream with this field.
                events.append(b'{"error":%b}' % value)
            elif not line and self._data_lines:
                events.append(b"\n".join(self._data_lines))
                self._data_lines.clear()
        return events
