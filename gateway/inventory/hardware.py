"""This module describes the machine that the embedded models would run on."""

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

MAX_NVIDIA_SMI_SECONDS = 3
_BYTES_PER_MB = 1_000_000


def describe_hardware() -> Json:
    """Return the system, processor, memory and GPUs. This may run a program, so call it in a thread."""
    return {
        "system": platform.system(),
        "architecture": platform.machine(),
        "cpu": _read_cpu_name(),
        "cores": os.cpu_count(),
        "model_threads": thread_count(),
        "memory_mb": total_memory() // _BYTES_PER_MB,
        "free_memory_mb": free_memory() // _BYTES_PER_MB,
        "gpus": _list_gpus(),
    }


def _read_cpu_name() -> str:
    """Return the processor's name. On Linux `platform.processor` does not give it, so /proc is read first."""
    with suppress(OSError):
        match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        if match:
            return match[1]
    return platform.processor()


@cache
def _list_gpus() -> list[Json]:
    """Return NVIDIA's GPUs, or the GPU of Apple silicon, which shares the machine's memory."""
    if platform.system() == "Darwin" and platform.machine() == "arm64":
        return [{"name": "Apple silicon", "memory_mb": total_memory() // _BYTES_PER_MB}]
    try:
        return _list_nvidia_gpus()
    except (OSError, subprocess.SubprocessError):
        return []


def _list_nvidia_gpus() -> list[Json]:
    program = find_program("nvidia-smi")
    if not program:
        return []
    command = [program, "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=MAX_NVIDIA_SMI_SECONDS, env=child_environment({})
    )
    rows = re.findall(r"^(.+), (\d+)$", result.stdout, re.MULTILINE)
    return [{"name": name, "memory_mb": int(memory_mb)} for name, memory_mb in rows]
