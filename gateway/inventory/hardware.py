"""The machine that local models would run on."""

import os
import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from adapters.processes import child_environment, find_program
from adapters.request import Json
from bridges.onnx.machine import free_memory, thread_count, total_memory


def describe_hardware() -> Json:
    """It blocks."""
    return {
        "system": platform.system(),
        "architecture": platform.machine(),
        "cpu": _cpu_name(),
        "cores": os.cpu_count(),
        "model_threads": thread_count(),
        "memory_mb": total_memory() // 10**6,
        "free_memory_mb": free_memory() // 10**6,
        "gpus": _gpus(),
    }


def _cpu_name() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor()


@cache
def _gpus() -> list[Json]:
    """NVIDIA's, and that of Apple silicon, which shares the machine's memory."""
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return [{"name": "Apple silicon", "memory_mb": total_memory() // 10**6}]
    with suppress(OSError, subprocess.SubprocessError):
        if program := find_program("nvidia-smi"):
            command = [program, "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
            listing = subprocess.run(
                command, capture_output=True, text=True, timeout=3, env=child_environment({})
            ).stdout
            return [{"name": name, "memory_mb": int(size)} for name, size in re.findall(r"(?m)^(.+), (\d+)$", listing)]
    return []
