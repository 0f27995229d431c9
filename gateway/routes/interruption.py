"""Stops the work for a request when its client has gone, or when the server is about to."""

import asyncio
from types import TracebackType

from starlette.types import Receive

from adapters.errors import ErrorCode, GatewayError


class Interruptible:
    """Cancels its block when the client disconnects, or on `interrupt`. Enter it once the body has been read."""

    def __init__(self, receive: Receive, open_requests: set["Interruptible"]) -> None:
        self._receive = receive
        self._open_requests = open_requests
        self._cancel_scope = asyncio.timeout(None)
        self._interrupted = False

    def interrupt(self) -> None:
        """End the block with an error that tells the client to try again."""
        self._interrupted = True
        self._cancel()

    async def __aenter__(self) -> None:
        await self._cancel_scope.__aenter__()
        self._watcher = asyncio.create_task(self._watch())
        self._open_requests.add(self)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        self._open_requests.discard(self)
        self._watcher.cancel()
        try:
            await self._cancel_scope.__aexit__(kind, error, traceback)
        except TimeoutError:
            if self._interrupted:
                raise GatewayError(ErrorCode.NETWORK_ERROR, "The server is shutting down. Try again.") from None
            return True
        return False

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._cancel()

    def _cancel(self) -> None:
        if not self._cancel_scope.expired():
            self._cancel_scope.reschedule(0)
