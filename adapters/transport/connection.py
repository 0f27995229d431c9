"""This module implements one HTTP/1.1 client connection, on the parser that uvicorn also uses.

Hobgate has its own client because a general one would take a third of the CPU time that a request costs.
"""

import asyncio
import zlib
from typing import cast

import httptools

from adapters.transport.compression import StreamDecompressor
from adapters.transport.head_repair import repair_head
from adapters.transport.response import Response

MAX_HEAD_BYTES = 256 * 1024
MAX_BUFFERED_BYTES = 256 * 1024
_PARSER_ERRORS = (httptools.HttpParserError, httptools.HttpParserUpgrade)


class ProtocolError(ConnectionError):
    """The server hung up, or did not speak HTTP. The message holds nothing that the server sent."""


class Connection(Response, asyncio.Protocol):
    """This class sends one request at a time over a socket, and serves as the response to the latest request.

    It stops reading from the socket while more than `MAX_BUFFERED_BYTES` wait to be read.
    """

    read_errors = (ProtocolError,)

    def __init__(self) -> None:
        self.status = 0
        """The status is 0 until the head of the response has arrived."""
        self.headers: dict[str, str] = {}
        self.is_complete = True
        self.is_reusable = False
        self.idle_since = 0.0
        self._loop = asyncio.get_running_loop()
        self._parser = httptools.HttpResponseParser(self)
        self._chunks: list[bytes] = []
        self._buffered_bytes = 0
        """This counts the bytes of the head until the head is complete, and then the unread bytes of the body."""
        self._waiter: asyncio.Future[None] | None = None
        self._failure: str | None = None
        """Only the failure's message is kept. An exception would hold the frames of its request, and so its prompt."""
        self._decompressor: StreamDecompressor | None = None
        self._received_head = b""
        """These bytes are kept until the head is complete, in case it needs repair."""

    @property
    def has_reply_started(self) -> bool:
        """Return whether any byte has arrived since the latest request was sent."""
        return self.status != 0 or self._buffered_bytes != 0

    async def send_request(self, request: bytes) -> None:
        """Send a whole request, and wait for the status and the headers of its response."""
        self.status = 0
        self.headers = {}
        self.is_complete = False
        self.is_reusable = False
        self._chunks = []
        self._buffered_bytes = 0
        self._decompressor = None
        self.progress = None
        if not self._failure:
            self.transport.write(request)
        while not self.status:
            await self._wait_for_data()
        # Some servers compress the body although the request asks them not to.
        if self.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate"):
            self._decompressor = StreamDecompressor()

    async def read(self) -> bytes:
        if self._decompressor:
            data = self._read_decompressed()
            if data:
                return data
        while self._chunks or not self.is_complete:
            if not self._chunks:
                await self._wait_for_data()
                continue
            data = b"".join(self._chunks)
            self._chunks = []
            if self._buffered_bytes > MAX_BUFFERED_BYTES and not self.transport.is_closing():
                self.transport.resume_reading()
            self._buffered_bytes = 0
            if self._decompressor:
                self._decompressor.feed(data)
                data = self._read_decompressed()
            if data:
                return data
        return b""

    def keep_or_close(self) -> bool:
        """Return True if the connection can carry another request. Otherwise close it, and return False."""
        is_paused = self._buffered_bytes > MAX_BUFFERED_BYTES
        if self.is_reusable and not self._failure and not is_paused:
            return True
        self.transport.abort()
        return False

    def _wait_for_data(self) -> "asyncio.Future[None]":
        """Return a future that is done when data arrives or the connection ends. Raise if it has ended already."""
        if self._failure:
            raise ProtocolError(self._failure)
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake_reader(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _abort(self, failure: str) -> None:
        """Close the connection, and keep the first failure's message for the reader."""
        self._failure = self._failure or failure
        self.transport.abort()

    def _read_decompressed(self) -> bytes:
        """Return up to `MAX_BUFFERED_BYTES` of the body. The decompressor keeps the rest for later."""
        assert self._decompressor
        try:
            return self._decompressor.read(MAX_BUFFERED_BYTES)
        except zlib.error:
            raise ProtocolError("its compression is damaged") from None

    def _try_head_repair(self) -> bool:
        """Give a new parser the head that the last one refused, once it is complete. Return False if that is no use."""
        if not self._received_head.startswith(b"HTTP/"):
            return False
        repaired = repair_head(self._received_head)
        if repaired is None:
            return True
        self.headers = {}
        self._parser = httptools.HttpResponseParser(self)
        try:
            self._parser.feed_data(repaired)
        except _PARSER_ERRORS:
            return False
        return True

    # The event loop calls the next three methods.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if not self.status:
            self._buffered_bytes += len(data)
            self._received_head += data
        try:
            self._parser.feed_data(data)
        except _PARSER_ERRORS:
            # A parser that has failed refuses all further data too, so this runs again for the rest of a head.
            if self.is_complete or not self._try_head_repair():
                self._abort("it does not speak HTTP")
        if not self.status and self._buffered_bytes > MAX_HEAD_BYTES:
            self._abort("its headers are too long")
        elif self._buffered_bytes > MAX_BUFFERED_BYTES and not self._failure:
            self.transport.pause_reading()
        self._wake_reader()

    def connection_lost(self, error: Exception | None) -> None:
        is_chunked = "chunked" in self.headers.get("transfer-encoding", "").lower()
        has_framed_body = is_chunked or "content-length" in self.headers
        closed_cleanly = not error and not self._failure
        # A body with neither a length nor chunks ends when the server closes the connection.
        if self.status and closed_cleanly and not has_framed_body:
            self.is_complete = True
        self._failure = self._failure or "it hung up"
        del self._parser  # The parser refers to this connection, and that cycle would keep the unread body in memory.
        self._wake_reader()

    # The parser calls the remaining methods.

    def on_message_begin(self) -> None:
        if self.is_complete:
            raise ProtocolError("it answered unasked")

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # Once the status is set, a header is a trailer, and trailers are not kept.
            self.headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        if status >= 200:
            self.status = status
            self._received_head = b""
            self._buffered_bytes = 0
        else:  # An interim response, such as 100 Continue, comes before the real one.
            self.headers = {}

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._buffered_bytes += len(chunk)

    def on_message_complete(self) -> None:
        if self.status:
            self.is_complete = True
            self.is_reusable = self._parser.should_keep_alive()
