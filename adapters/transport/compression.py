"""This module decompresses gzip and deflate, in the forms that senders really use."""

import zlib

_GZIP_FIRST_BYTE = 0x1F
_ZLIB_METHOD = 8
_DETECT_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_INPUT_STEP_BYTES = 16 * 1024
"""zlib copies whatever input it leaves unread, so it is given only this much at a time."""


def create_zlib_decompressor(first_byte: int) -> "zlib._Decompress":
    """Return a decompressor for data that begins with this byte. Some senders leave out deflate's zlib header."""
    has_header = first_byte == _GZIP_FIRST_BYTE or first_byte & 0x0F == _ZLIB_METHOD
    return zlib.decompressobj(_DETECT_GZIP_OR_ZLIB if has_header else -zlib.MAX_WBITS)


class StreamDecompressor:
    """This class decompresses a body as it arrives. A gzip body may have several members, one after another."""

    def __init__(self) -> None:
        self._member: zlib._Decompress | None = None
        self._input = memoryview(b"")

    def feed(self, data: bytes) -> None:
        """Take more of the body. Call this only once `read` has returned nothing."""
        self._input = memoryview(data)

    def read(self, max_bytes: int) -> bytes:
        """Return up to `max_bytes` of output, or nothing if more input is needed. Raise `zlib.error` for damage."""
        while self._input:
            if self._member and self._member.eof and self._input[0] != _GZIP_FIRST_BYTE:
                return b""  # Like gzip itself, this ignores padding after the last member.
            if self._member is None or self._member.eof:
                self._member = create_zlib_decompressor(self._input[0])
            step = self._input[:_INPUT_STEP_BYTES]
            output = self._member.decompress(step, max_bytes)
            unread = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
            self._input = self._input[len(step) - len(unread) :]
            if output:
                return output
        # zlib can hold more output when it has read all of the input.
        return self._member.decompress(b"", max_bytes) if self._member and not self._member.eof else b""
