"""This program runs a provider's server, and ends it and all of its children when standard input closes.

The input closes however Hobgate ends, on every platform. Its first line is a JSON object with the server's `arguments`,
`environment` and `folder`. All of the server's output goes to standard output, and its exit status is this program's.

On macOS it misses a child that has left the process group and whose parent has ended. A container stops only if it
obeys the SIGTERM that `docker run` passes on.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import psutil

MAX_TERMINATE_SECONDS = 2
"""A server that has been asked to stop is killed after this long."""
MAX_KILL_ROUNDS = 5
SIGNAL_STATUS_BASE = 128
"""As in a shell, the status of a server that a signal ended is this number plus the signal's."""

_CANNOT_RUN_STATUS = 127
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000


class _JobLimits(ctypes.Structure):
    """This is JOBOBJECT_EXTENDED_LIMIT_INFORMATION of 64-bit Windows. Only the field that is set has its own name."""

    _fields_ = (("time_limits", ctypes.c_int64 * 2), ("flags", ctypes.c_uint32), ("other_limits", ctypes.c_uint64 * 15))


def _set_process_option(option: int, value: int) -> None:
    """Call Linux's `prctl`. Other systems have no such options."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _keep_descendants() -> None:
    """Make sure that a descendant whose parent has ended cannot get away. On macOS, the process group does that."""
    _set_process_option(_PR_SET_CHILD_SUBREAPER, 1)
    if sys.platform == "win32":
        # Every descendant joins this job, and Windows ends them all when this process, which holds it, ends.
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        kernel.GetCurrentProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = _JobLimits(flags=_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
        size = ctypes.sizeof(limits)
        kernel.SetInformationJobObject(job, _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), size)
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(kernel.GetCurrentProcess()))


def _start_server(plan: dict[str, Any]) -> "subprocess.Popen[bytes]":
    """Start the server. On Linux it dies with this process, in case Hobgate and this process are killed together."""
    options: dict[str, Any] = {}
    if sys.platform == "linux":
        options["preexec_fn"] = lambda: _set_process_option(_PR_SET_PDEATHSIG, signal.SIGKILL)
    return subprocess.Popen(
        plan["arguments"],
        env=plan["environment"],
        cwd=plan["folder"],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        **options,
    )


def _wait_for_exit_or_stop(server: "subprocess.Popen[bytes]") -> int | None:
    """Return the server's exit status, or None as soon as the input closes or SIGTERM arrives."""
    outcomes: SimpleQueue[int | None] = SimpleQueue()

    def watch_input() -> None:
        with suppress(OSError):
            os.read(0, 1)
        outcomes.put(None)

    signal.signal(signal.SIGTERM, lambda *_: outcomes.put(None))
    threading.Thread(target=watch_input, daemon=True).start()
    threading.Thread(target=lambda: outcomes.put(server.wait()), daemon=True).start()
    return outcomes.get()


def _terminate_descendants() -> None:
    """Ask every descendant to stop, which a program such as `docker run` passes on, and give them time to."""
    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        with suppress(psutil.Error):
            process.terminate()
    psutil.wait_procs(descendants, timeout=MAX_TERMINATE_SECONDS)


def _kill_descendants() -> None:
    """Kill every descendant, and wait until their memory and ports are free."""
    for _ in range(MAX_KILL_ROUNDS):  # A descendant may start another while it is being killed.
        descendants = psutil.Process().children(recursive=True)
        if not descendants:
            return
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(descendants, timeout=1)


def _main() -> int:
    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        return 0  # Hobgate has ended already.
    plan = json.loads(line)
    _keep_descendants()
    try:
        server = _start_server(plan)
    except (OSError, ValueError) as error:
        os.write(1, f"{plan['arguments'][0]} cannot be run: {error}".encode(errors="replace"))
        return _CANNOT_RUN_STATUS
    status = _wait_for_exit_or_stop(server)
    if status is None:
        _terminate_descendants()
    _kill_descendants()
    if status is None:
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)
        return 0
    return SIGNAL_STATUS_BASE - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(_main())
