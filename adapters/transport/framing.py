"""Lines and server-sent events from bytes that arrive in any pieces."""

import re

from adapters.errors import ErrorCode, GatewayError

MAX_REPLY_BYTES = 256 * 1024 * 1024
MAX_ERROR_BYTES = 1024 * 1024
"""Of a reply with an error status, no more is read. Its message is cut far shorter in any case."""
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_ONE_EVENT = re.compile(rb"data: ([^\r\n]*+)\n\n")  # What nearly every piece of a stream is.


class ReplyTooLarge(GatewayError):
    """Unlike other replies that cannot be read, this one is not worth fetching again."""

    @property
    def retryable(self) -> bool:
        return False

    def reworded(self, message: str) -> "ReplyTooLarge":
        return ReplyTooLarge(self.code, message)


def reply_too_large() -> GatewayError:
    return ReplyTooLarge(ErrorCode.PARSE_ERROR, f"The provider's reply is over {MAX_REPLY_BYTES >> 20} MB.")


class Lines:
    """Splits on CR, LF and CRLF only. Splitting text would also split on U+2028, which JSON may hold raw."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._after_cr = False
        self._size = 0

    def feed(self, data: bytes) -> list[bytes]:
        self._size += len(data)
        if self._size > MAX_REPLY_BYTES:
            raise reply_too_large()
        if not data:
            return []
        lines = (data.removeprefix(b"\n") if self._after_cr else data).splitlines()
        self._after_cr = data.endswith(b"\r")
        rest = None if data.endswith((b"\r", b"\n")) else lines.pop()
        if lines and self._unfinished:
            lines[0] = b"".join([*self._unfinished, lines[0]])
            self._unfinished.clear()
        if rest is not None:
            self._unfinished.append(rest)
        return lines

    def skip(self, size: int) -> bool:
        """Count whole lines that the caller has read itself. False if it must feed them after all."""
        if self._unfinished or self._after_cr or self._size + size > MAX_REPLY_BYTES:
            return False
        self._size += size
        return True

    def end(self) -> list[bytes]:
        """The last line, if the stream stopped without ending it."""
        return [b"".join(self._unfinished)] if self._unfinished else []


class ServerSentEvents:
    """Gives the data of each event. No protocol here needs the names, as each repeats them in the data."""

    def __init__(self) -> None:
        self._lines = Lines()
        self._data: list[bytes] = []

    def feed(self, data: bytes) -> list[bytes]:
        if (whole := _ONE_EVENT.fullmatch(data)) and not self._data and self._lines.skip(len(data)):
            return [whole[1]]
        return self._read(self._lines.feed(data))

    def end(self) -> list[bytes]:
        return self._read([*self._lines.end(), b""])

    def _read(self, lines: list[bytes]) -> list[bytes]:
        events = []
        for line in lines:
            field, _, value = line.removeprefix(_BYTE_ORDER_MARK).partition(b":")
            if field == b"data":
                self._data.append(value.removeprefix(b" "))
            elif field == b"error":  # How older llama.cpp servers report a failure in a stream.
                events.append(b'{"error":%b}' % value)
            elif not line and self._data:
                events.append(b"\n".join(self._data))
                self._data.clear()
        return events
