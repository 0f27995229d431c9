"""Stops the work for a client that has gone."""

import asyncio
from types import TracebackType

from starlette.types import Receive


class UntilClientLeaves:
    """Cancels its block, quietly, when the client disconnects. Enter it once the body has been read."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._cancel_scope = asyncio.timeout(None)

    async def __aenter__(self) -> None:
        await self._cancel_scope.__aenter__()
        self._watcher = asyncio.create_task(self._watch())

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        self._watcher.cancel()
        try:
            await self._cancel_scope.__aexit__(kind, error, traceback)
        except TimeoutError:
            return True
        return False

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._cancel_scope.reschedule(0)
