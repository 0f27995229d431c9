"""This module measures the CPUs and the memory that a model can have, within a container's limits.

The server imports it, so it must stay light.
"""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

from bridges.protocol import BridgeError

_CGROUP = Path("/sys/fs/cgroup")


def thread_count(cgroup: Path = _CGROUP) -> int:
    """Return how many threads a model should use. More threads than CPUs wait for each other, and are far slower."""
    logical = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else logical
    # Decoding is bound by memory, so a core's second hardware thread adds nothing.
    useful = min(16, max(4, logical // 2))
    return max(1, math.floor(min(allowed, useful, _read_cpu_quota(cgroup))))


def _read_cpu_quota(cgroup: Path) -> float:
    """Return a container's CPU limit, from version 2 or version 1 of control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            text = " ".join((cgroup / name).read_text() for name in names)
            quota, period = map(int, text.split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            return quota / period
    return math.inf


def total_memory(cgroup: Path = _CGROUP) -> int:
    """Return the bytes of memory that the machine or the container has."""
    limit, _ = _read_memory_limit(cgroup)
    return int(min(psutil.virtual_memory().total, limit))


def free_memory(cgroup: Path = _CGROUP) -> int:
    """Return the bytes of memory that are free, with those that the system would take back from its file cache."""
    limit, used = _read_memory_limit(cgroup)
    return int(min(psutil.virtual_memory().available, limit - used))


def require_memory(subject: str, needed: int, remedy: str) -> None:
    """Raise `BridgeError` unless `needed` bytes are free, since the machine would otherwise swap."""
    free = free_memory()
    if needed > free:
        figures = f"{subject} needs {needed / 1e9:.2f} GB of memory, and {free / 1e9:.2f} GB is free."
        raise BridgeError("unavailable_model", f"{figures} Close other programs, or {remedy}.")


def _read_memory_limit(cgroup: Path) -> tuple[float, int]:
    """Return a container's memory limit, and how much of that is in use and cannot be taken back."""
    version_2 = (cgroup, "memory.max", "anon")
    version_1 = (cgroup / "memory", "memory.limit_in_bytes", "total_rss")
    for folder, limit_file, usage_field in (version_2, version_1):
        with suppress(OSError, ValueError, KeyError):
            counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            return int((folder / limit_file).read_text()), int(counts[usage_field])
    return math.inf, 0
