"""Jobs run on an event loop in a thread of their own, and this module carries calls to it.

DBOS takes over the default executor of the loop that it runs on, and takes seconds to import and launch. With a
separate loop, none of that touches the loop that serves chat requests.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def start_loop() -> asyncio.AbstractEventLoop:
    """Start a new event loop in a daemon thread, and return it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="jobs", daemon=True).start()
    return loop


async def run_on_loop(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, T]) -> T:
    """Run the coroutine on another thread's loop, and return its result. Cancelling the caller cancels it too."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))


class LoopProxy:
    """This class stands in for an object that lives on another event loop, and forwards calls to it.

    `await proxy.runs.read(run_id)` becomes `await send("runs.read", run_id)`, and `send` makes the real call on the
    object's loop. Cast the proxy to the object's class, so that mypy checks each call. Only coroutine methods can be
    called through it, and no attribute's value can be read.
    """

    def __init__(self, send: Callable[..., Awaitable[Any]], path: str) -> None:
        self._send = send
        self._path = path

    def __getattr__(self, name: str) -> "LoopProxy":
        if name.startswith("_"):
            raise AttributeError(f"{self._path}.{name} is private, so another loop cannot use it.")
        return LoopProxy(self._send, f"{self._path}.{name}")

    async def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return await self._send(self._path, *args, **kwargs)
