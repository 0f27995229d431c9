"""How many threads the model should run on."""

import math
import os
from pathlib import Path


def thread_count(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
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
