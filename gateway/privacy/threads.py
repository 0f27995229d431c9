"""This module runs scans on threads of their own, and ends a scan that is too slow or no longer wanted."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from adapters.errors import invalid_input

T = TypeVar("T")

MAX_SCAN_SECONDS = 30
MAX_THREADS = 32
"""There are many, so that a short scan shares the processor with long ones and does not queue behind them."""
MAX_SECONDS_WITHOUT_PAUSE = 0.001
_PAUSE_SECONDS = 0.0001

_threads = ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="privacy")


class Checkpoint:
    """A scan calls this often. It lets other threads run, and raises once the scan has been abandoned."""

    def __init__(self) -> None:
        self.is_abandoned = False
        self._pause_at = time.monotonic() + MAX_SECONDS_WITHOUT_PAUSE

    def __call__(self) -> None:
        if self.is_abandoned:
            raise TimeoutError
        if time.monotonic() > self._pause_at:
            # Python would let the event loop have the interpreter only after 5 ms, and that for each system call.
            time.sleep(_PAUSE_SECONDS)
            self._pause_at = time.monotonic() + MAX_SECONDS_WITHOUT_PAUSE


async def run_in_thread(function: Callable[[Checkpoint], T]) -> T:
    """Return the function's result, or raise `GatewayError` if it takes too long."""
    checkpoint = Checkpoint()
    try:
        async with asyncio.timeout(MAX_SCAN_SECONDS):
            return await asyncio.get_running_loop().run_in_executor(_threads, function, checkpoint)
    except TimeoutError:
        message = f"Scanning for values to hide took over {MAX_SCAN_SECONDS} s, so nothing was sent. Send less at once."
        raise invalid_input(message) from None
    finally:
        checkpoint.is_abandoned = True
