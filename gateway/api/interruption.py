"""Stops the work for a request when its client has gone, or when the server is about to."""

import asyncio
from types import TracebackType

from starlette.types import Receive

from adapters.errors import ErrorCode, GatewayError
from adapters.transport.deadline import Deadline


class Interruptible(Deadline):
    """Cancels its block when the client disconnects, or on `interrupt`. Enter it once the body has been read.

    A task that watches the client is costly, so it starts only at the clock's next tick.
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
        self.ends_at, self._watcher = float("inf"), asyncio.create_task(self._watch())

    async def __aenter__(self) -> None:
        self._open_requests.add(self.__enter__())

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        self._open_requests.discard(self)
        if self._watcher:
            self._watcher.cancel()
            self._watcher = None  # A cancelled task leads back here through its traceback.
        try:
            self.__exit__(kind, error, traceback)
        except TimeoutError:
            if self._is_interrupted:
                raise GatewayError(ErrorCode.NETWORK_ERROR, "The server is shutting down. Try again.") from None
            return True
        return False

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.expire()
