"""One HTTP/1.1 connection, on the parser that uvicorn uses too. A general client costs a third of a request."""

import asyncio
import zlib
from typing import cast

import httptools

from adapters.transport.framing import MAX_REPLY_BYTES, reply_too_large

_LONGEST_HEAD = 256 * 1024
_MOST_UNREAD = 256 * 1024


class ProtocolError(ConnectionError):
    """The peer hung up or spoke no HTTP. The message holds nothing that it sent."""


class Connection(asyncio.Protocol):
    """Carries one exchange at a time. It stops reading from the socket while its reader is behind."""

    def __init__(self) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        """By lower-case name."""
        self.is_complete = True
        self.is_reusable = False
        self.idle_since = 0.0
        self._loop = asyncio.get_running_loop()
        self._parser = httptools.HttpResponseParser(self)
        self._pieces: list[bytes] = []
        self._unread = 0
        self._waiter: asyncio.Future[None] | None = None
        self._failure: str | None = None
        """Only the cause is kept. A raised error would hold the frames of its request, and so its prompt."""
        self._inflater: zlib._Decompress | None = None

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    async def send_request(self, request: bytes) -> None:
        """Send it, and wait for the reply's head."""
        self.status, self.headers, self.is_complete, self.is_reusable = 0, {}, False, False
        self._pieces, self._unread, self._inflater = [], 0, None
        if not self._failure:
            self.transport.write(request)
        while not self.status:
            await self._more()
        if self.headers.get("content-encoding", "").lower() in ("gzip", "deflate"):  # Some send it unasked.
            self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)

    async def read(self) -> bytes:
        """What has arrived of the body, once there is some. Empty at its end."""
        while self._pieces or not self.is_complete:
            if not self._pieces:
                await self._more()
                continue
            data, self._pieces = b"".join(self._pieces), []
            if self._unread > _MOST_UNREAD and not self.transport.is_closing():
                self.transport.resume_reading()
            self._unread = 0
            if data := self._inflated(data) if self._inflater else data:
                return data
        return b""

    def keep_or_close(self) -> bool:
        """Whether it can carry another exchange. If not, it is closed."""
        if not (self.is_reusable and not self._failure and self._unread <= _MOST_UNREAD):
            self.transport.abort()
            return False
        return True

    def _more(self) -> "asyncio.Future[None]":
        if self._failure:
            raise ProtocolError(self._failure)
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _fail(self, cause: str) -> None:
        self._failure = self._failure or cause
        self.transport.abort()

    def _inflated(self, data: bytes) -> bytes:
        assert self._inflater
        try:
            data = self._inflater.decompress(data, MAX_REPLY_BYTES)
        except zlib.error:
            raise ProtocolError("its compression is damaged") from None
        if self._inflater.unconsumed_tail:
            raise reply_too_large()
        return data

    # What follows is called by the event loop, and by the parser.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if not self.status:
            self._unread += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail("it does not speak HTTP")
        if not self.status and self._unread > _LONGEST_HEAD:
            self._fail("its headers are too long")
        elif self._unread > _MOST_UNREAD and not self._failure:
            self.transport.pause_reading()
        self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        has_length = "content-length" in self.headers or "chunked" in self.headers.get("transfer-encoding", "").lower()
        self.is_complete |= bool(self.status) and not (has_length or error or self._failure)
        self._failure = self._failure or "it hung up"
        del self._parser  # It refers to this connection, and the cycle would keep what is unread.
        self._wake()

    def on_message_begin(self) -> None:
        if self.is_complete:
            raise ProtocolError("it answered unasked")

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # Trailers are not kept.
            self.headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status, self._unread = status, 0
        else:
            self.headers = {}

    def on_body(self, piece: bytes) -> None:
        self._pieces.append(piece)
        self._unread += len(piece)

    def on_message_complete(self) -> None:
        if self.status:
            self.is_complete, self.is_reusable = True, self._parser.should_keep_alive()
