"""This module reads the body of a provider's response, whether our own client or a vendor's SDK fetched it."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Mapping
from time import monotonic
from typing import Any, ClassVar

from adapters import jsontext
from adapters.events import Start
from adapters.progress import Progress
from adapters.transport.failures import drop_tracebacks
from adapters.transport.framing import MAX_ERROR_BYTES, MAX_REPLY_BYTES, Framing, reply_too_large
from adapters.transport.reply_memory import MAX_UNCOUNTED_BYTES, reply_memory

MAX_DRAIN_SECONDS = 0.1


class Response(ABC):
    """This class stands for a response whose headers have arrived, and whose body is still to be read.

    A transport supplies the headers and `read`. The other ways to read the body, and their limits, are shared.
    """

    headers: Mapping[str, str]
    """The headers can be looked up by their lower-case names."""
    is_complete = False
    """True means that the whole body has arrived, though it may not have been read yet."""
    read_errors: ClassVar[tuple[type[Exception], ...]]
    """`read` raises one of these if the body is cut off or damaged."""
    progress: Progress | None = None
    """If this is set, it is told the time of each chunk of the body."""

    @abstractmethod
    def read(self) -> Awaitable[bytes]:
        """Wait for more of the body, and return what has arrived. Return no bytes at the end of the body."""

    @property
    def content_type(self) -> str:
        """Return the media type in lower case, without parameters such as the charset."""
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def report_to(self, progress: Progress | None, start: Start) -> None:
        """Tell `progress` that the provider has accepted a chat request, and from now on whenever it sends anything."""
        self.progress = progress
        if progress:
            progress.accept(start)

    async def read_body(self) -> bytes:
        """Return the whole body. Raise `ReplyTooLarge` if it is over its own limit, or that of all replies."""
        self._check_stated_length()
        chunks = []
        size = 0
        reserved_bytes = 0
        try:
            while chunk := await self.read():
                if self.progress:
                    self.progress.heard_at = monotonic()
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise reply_too_large()
                if size > MAX_UNCOUNTED_BYTES:
                    reply_memory.reserve(size - reserved_bytes)
                    reserved_bytes = size
            return b"".join(chunks)
        finally:
            chunks.clear()  # An error's traceback would keep the chunks after their room has been given back.
            if reserved_bytes:
                reply_memory.release(reserved_bytes)

    async def read_json(self) -> Any:
        """Return the whole body, parsed as JSON."""
        return jsontext.decode(await self.read_body())

    async def read_error_body(self) -> bytes:
        """Return the beginning of an error's body. If the body breaks off, return the part that was read."""
        body = bytearray()
        try:
            while chunk := await self.read():
                body += chunk
                if len(body) >= MAX_ERROR_BYTES:
                    break
        except self.read_errors as error:
            # The status already says what went wrong, and whether to try again.
            drop_tracebacks(error)
        return bytes(body[:MAX_ERROR_BYTES])

    async def read_frames(self, framing: Framing) -> AsyncGenerator[bytes, None]:
        """Yield the lines or events that `framing` finds in a streamed body. Blank ones are skipped."""
        self._check_stated_length()
        unfinished_bytes = 0
        reserved_bytes = 0
        try:
            while chunk := await self.read():
                if self.progress:
                    self.progress.heard_at = monotonic()
                frames = framing.feed(chunk)
                if not frames:
                    unfinished_bytes += len(chunk)
                    if unfinished_bytes > MAX_UNCOUNTED_BYTES:
                        reply_memory.reserve(unfinished_bytes - reserved_bytes)
                        reserved_bytes = unfinished_bytes
                    continue
                for frame in frames:
                    if frame.strip():
                        yield frame
                # The part of this chunk that begins the next frame is not counted, since a chunk is small.
                unfinished_bytes = 0
                if reserved_bytes:
                    reply_memory.release(reserved_bytes)
                    reserved_bytes = 0
            for frame in framing.end():
                if frame.strip():
                    yield frame
        finally:
            if reserved_bytes:
                reply_memory.release(reserved_bytes)

    async def drain(self) -> None:
        """Wait briefly for the end of a body whose last event has been read, so that its connection can be reused."""
        if self.is_complete:
            return
        expected_errors: tuple[type[Exception], ...] = (TimeoutError, *self.read_errors)
        try:
            async with asyncio.timeout(MAX_DRAIN_SECONDS):
                while await self.read():
                    pass
        except expected_errors as error:
            drop_tracebacks(error)

    def _check_stated_length(self) -> None:
        """Raise `ReplyTooLarge` if the headers say that the body is over `MAX_REPLY_BYTES`."""
        stated_length = self.headers.get("content-length", "")
        if stated_length.isdecimal() and int(stated_length) > MAX_REPLY_BYTES:
            raise reply_too_large()
