"""This module holds a lock between processes. The operating system releases one when its owner dies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, Timeout

from bridges.protocol import BridgeError, Progress


@contextmanager
def hold_lock(lock: BaseFileLock, purpose: str, seconds: int, report: Callable[[Progress], None]) -> Iterator[None]:
    """Hold the lock for the block. While another process has it, report that each second, for up to `seconds`."""
    for _ in range(seconds):
        try:
            lock.acquire(timeout=1)
            break
        except Timeout:
            report(Progress(f"waiting for another process to {purpose}"))
    else:
        raise BridgeError("timeout", f"Another process has taken {seconds // 60} minutes to {purpose}. Stop it.")
    try:
        yield
    finally:
        lock.release()
