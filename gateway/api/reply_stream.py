"""This module sends a streamed reply to its client, with a keep-alive whenever the stream has been silent for long."""

import asyncio
from time import monotonic, time
from types import TracebackType

from starlette.types import Send

from adapters.base import Events
from adapters.events import Start
from adapters.progress import Progress
from adapters.transport.deadline import Deadline
from gateway.api.replies import reply_headers, send_body_chunk
from gateway.dialects.base import Writer


class ReplyStream(Deadline):
    """This class sends all of a streamed reply except its ending.

    The reply begins with its first token, so that an early failure gets its own status. If the client has waited for
    `keep_alive_seconds`, it begins as soon as a provider has accepted the request.

    The class is a `Deadline` that each chunk puts off, so a stream that flows needs no timer and no task of its own.
    """

    __slots__ = ("_headers", "_keep_alive_task", "_send", "_writer", "has_begun", "progress")

    def __init__(
        self, writer: Writer, headers: list[tuple[bytes, bytes]], send: Send, keep_alive_seconds: float
    ) -> None:
        super().__init__(keep_alive_seconds)
        self.progress = Progress()
        self.has_begun = False
        """True means that the status has been sent, so that an error must go inside the stream."""
        self._writer = writer
        self._headers = headers
        self._send = send
        self._keep_alive_task: asyncio.Task[None] | None = None

    async def send_events(self, events: Events) -> None:
        """Send each of the reply's events as it arrives."""
        write = self._writer.write
        send = self._send
        with self:
            start = await anext(events)
            assert isinstance(start, Start)
            if not self.has_begun:
                await self._begin(start)
            elif self._keep_alive_task:
                await self._keep_alive_task  # The task may still be sending the beginning.
            async for event in events:
                chunk = write(event)
                if chunk:
                    self.ends_at = monotonic() + self.seconds
                    # This line runs for every token, so it saves the call to `send_body_chunk`.
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})

    async def begin_without_reply(self) -> None:
        """Begin a stream that will hold only an error. No model has answered, so its headers name none."""
        await self._begin(Start(created=int(time())), has_target=False)

    def on_due(self) -> None:
        """Start to send a keep-alive, where a plain `Deadline` would end the block."""
        if not self.has_begun and not self.progress.is_accepted:
            return
        if self._keep_alive_task is None or self._keep_alive_task.done():
            self._keep_alive_task = asyncio.create_task(self._send_keep_alive())

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._keep_alive_task:
            self._keep_alive_task.cancel()
            # A cancelled task refers to this object through its traceback, so keeping it would make a cycle.
            self._keep_alive_task = None
        super().__exit__(kind, error, traceback)

    async def _begin(self, start: Start, *, has_target: bool = True) -> None:
        """Send the status, the headers, and whatever opens a stream in the dialect."""
        self.has_begun = True
        headers = self._headers + reply_headers(start) if has_target else self._headers
        await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        chunk = self._writer.write(start)
        if chunk:
            await send_body_chunk(chunk, self._send, last=False)

    async def _send_keep_alive(self) -> None:
        if not self.has_begun:
            start = self.progress.commit()
            if start is None:
                return  # The attempt has failed since this task was created.
            await self._begin(start)
        self.ends_at = monotonic() + self.seconds
        await send_body_chunk(self._writer.keep_alive(), self._send, last=False)
