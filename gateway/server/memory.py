"""This module gives memory back to the operating system after a burst of work.

Reference counting frees a request when it ends. Two things can still keep its memory in the process: the C allocator
holds on to freed blocks, and some libraries make reference cycles. Python starts its collector by the number of
objects and not by their size, so a few cycles can hold hundreds of megabytes for ever.

Code that keeps an exception or a cancelled task must let go of it, since its traceback holds the prompt.
"""

import asyncio
import ctypes
import gc
import os
import sys
import time
from collections.abc import Sized
from functools import cache

MAX_GROWTH_BYTES = 16 * 1024 * 1024
"""Resident memory may grow by this much before a collection."""
MAX_COLLECTION_SHARE = 0.05
"""Collections may take this share of the time, should memory keep growing."""
_CHECK_SECONDS = 1
_M_ARENA_MAX = -8


@cache
def _load_glibc() -> ctypes.CDLL | None:
    """Return the C library if it is glibc, which alone has `mallopt` and `malloc_trim`."""
    if "CS_GNU_LIBC_VERSION" not in getattr(os, "confstr_names", ()):
        return None
    return ctypes.CDLL(None)


def share_one_heap() -> None:
    """Make all threads use the main heap, the only one whose free end `malloc_trim` shrinks. Call this first."""
    glibc = _load_glibc()
    if glibc:
        glibc.mallopt(_M_ARENA_MAX, 1)


def _trim_heap() -> None:
    glibc = _load_glibc()
    if glibc:
        glibc.malloc_trim(0)


async def release_free_memory(requests: Sized) -> None:
    """Keep resident memory near what is in use, until cancelled. `requests` is the live set of open requests."""
    await asyncio.sleep(_CHECK_SECONDS)
    import psutil  # The first reply does not wait for this import.

    process = psutil.Process()
    settled_bytes = 0
    requests_at_collection = 0
    next_collection_at = 0.0
    frozen_module_count = 0
    while True:
        if not requests or process.memory_info().rss > settled_bytes + MAX_GROWTH_BYTES:
            _trim_heap()
        resident_bytes = process.memory_info().rss
        settled_bytes = min(settled_bytes, resident_bytes)
        has_grown = resident_bytes > settled_bytes + MAX_GROWTH_BYTES
        # What the last collection found in use may have been a request that has ended since.
        has_less_work = len(requests) < requests_at_collection
        if (has_grown or has_less_work) and time.monotonic() >= next_collection_at:
            began = time.thread_time()
            gc.collect()
            if not requests and len(sys.modules) != frozen_module_count:
                # A library that was imported late, such as SQLAlchemy, would slow every later collection.
                gc.freeze()
                frozen_module_count = len(sys.modules)
            _trim_heap()
            settled_bytes = process.memory_info().rss
            requests_at_collection = len(requests)
            next_collection_at = time.monotonic() + (time.thread_time() - began) / MAX_COLLECTION_SHARE
        await asyncio.sleep(_CHECK_SECONDS)
