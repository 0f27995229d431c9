"""This module bounds the memory of all the reply bodies and unfinished frames that this process is reading at once."""

import threading

from adapters.errors import ErrorCode
from adapters.transport.framing import ReplyTooLarge

_BYTES_PER_MB = 1024 * 1024
MAX_TOTAL_BYTES = 384 * _BYTES_PER_MB
"""The total is larger than the limit of one reply, so that a single reply cannot take all the room."""
MAX_UNCOUNTED_BYTES = 256 * 1024
"""A body or a frame up to this size needs no reservation, so it costs nothing here and always fits."""


class ReplyMemory:
    """This class counts the bytes that readers have reserved. The readers may run on several threads' event loops."""

    def __init__(self) -> None:
        self._total_bytes = 0
        self._lock = threading.Lock()

    def reserve(self, size: int) -> None:
        """Reserve `size` more bytes. Raise `ReplyTooLarge`, and reserve nothing, if they do not fit."""
        with self._lock:
            if self._total_bytes + size <= MAX_TOTAL_BYTES:
                self._total_bytes += size
                return
        # An immediate retry would fetch a large reply again while memory is short, so this error is not retryable.
        raise ReplyTooLarge(
            ErrorCode.PARSE_ERROR,
            "The provider's reply does not fit in memory now: the large replies that Hobgate is reading are over "
            f"{MAX_TOTAL_BYTES // _BYTES_PER_MB} MB in all. Try again later, or ask for fewer large replies at once.",
        )

    def release(self, size: int) -> None:
        """Give back `size` bytes that were reserved."""
        with self._lock:
            self._total_bytes -= size


reply_memory = ReplyMemory()
