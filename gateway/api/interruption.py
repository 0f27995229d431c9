"""This module stops the work on a request when its client disconnects, or when the server shuts down."""

import asyncio
from types import TracebackType

from starlette.types import Receive

from adapters.errors import ErrorCode, GatewayError
from adapters.transport.deadline import Deadline

CLIENT_CLOSED_REQUEST = 499
"""A route that must return a response gives this status once its client has left."""


class Interruptible(Deadline):
    """This async context manager cancels its block when the client disconnects, or when `interrupt` is called.

    After a disconnect the block ends with no error, since nobody is left to answer. Enter the block only after the
    request's body has been read, because the watcher discards whatever `receive` returns. While the block runs, the
    object is a member of `open_requests`.

    A task that watches the client is costly, and a quick request never needs one. The class is therefore a `Deadline`
    of zero seconds, which starts the watcher at the next tick of the deadlines' clock.
    """

    __slots__ = ("_is_interrupted", "_open_requests", "_receive", "_watcher")

    def __init__(self, receive: Receive, open_requests: set["Interruptible"]) -> None:
        super().__init__(0)
        self._receive = receive
        self._open_requests = open_requests
        self._is_interrupted = False
        self._watcher: asyncio.Task[None] | None = None

    def interrupt(self) -> None:
        """End the block with an error that tells the client to try again."""
        self._is_interrupted = True
        self.expire()

    def on_due(self) -> None:
        """Start to watch the client, where a plain `Deadline` would end the block."""
        self.ends_at = float("inf")
        self._watcher = asyncio.create_task(self._expire_on_disconnect())

    async def __aenter__(self) -> None:
        self.__enter__()
        self._open_requests.add(self)

    async def __aexit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        self._open_requests.discard(self)
        if self._watcher:
            self._watcher.cancel()
            # A cancelled task refers to this object through its traceback, so keeping it would make a cycle.
            self._watcher = None
        try:
            self.__exit__(error_type, error, traceback)
        except TimeoutError:
            if self._is_interrupted:
                raise GatewayError(ErrorCode.NETWORK_ERROR, "The server is shutting down. Try again.") from None
            return True  # The client has disconnected, so the cancellation is suppressed.
        return False

    async def _expire_on_disconnect(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.expire()
