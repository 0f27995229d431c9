"""The CPUs and the memory that a model can have, within a container's limits. The server imports this."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def thread_count(cgroup: Path = _CGROUP) -> int:
    """The CPUs that this process may use. More threads than that wait for each other, and are far slower."""
    logical = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else logical
    # Decoding is bound by memory, so a core's second hardware thread adds nothing.
    useful = min(16, max(4, logical // 2))
    return max(1, math.floor(min(allowed, useful, _quota(cgroup))))


def _quota(cgroup: Path) -> float:
    """A container's CPU limit, from version 2 or version 1 of control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            return quota / period
    return math.inf


def total_memory(cgroup: Path = _CGROUP) -> int:
    return int(min(psutil.virtual_memory().total, _memory_limit(cgroup)[0]))


def free_memory(cgroup: Path = _CGROUP) -> int:
    """With what the system would take back from its file cache."""
    limit, used = _memory_limit(cgroup)
    return int(min(psutil.virtual_memory().available, limit - used))


def _memory_limit(cgroup: Path) -> tuple[float, int]:
    """A container's limit, and how much of it cannot be taken back."""
    for folder, limit, used in ((cgroup, "max", "anon"), (cgroup / "memory", "limit_in_bytes", "total_rss")):
        with suppress(OSError, ValueError, KeyError):
            counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            return int((folder / f"memory.{limit}").read_text()), int(counts[used])
    return math.inf, 0
