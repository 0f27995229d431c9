"""python -I -S launcher.py PLAN COMMAND...

Sets the limits, and on request Landlock and seccomp, for a command. When its input closes, which it does however
the server ends, it kills its whole process group. It imports nothing of ours, so that it starts in a few milliseconds.
"""

import ctypes
import json
import os
import resource
import signal
import stat
import struct
import sys
import threading
from contextlib import suppress
from typing import Any

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_READ, _EVERYTHING, _FOR_FILES = 0b1101, (1 << 15) - 1, 0b100_0000_0000_0111
_MAKE_DEVICES = 0b1000_0100_0000
# For each machine: its audit code, socketpair, the calls always refused, and those that change a file's attributes.
# Refused are socket, setpgid, setsid, ptrace, System V memory and keys; Landlock governs none of these.
_CALLS = {
    "x86_64": (
        0xC000003E,
        53,
        (41, 109, 112, 101, 29, 30, 248, 249, 250),
        (90, 91, 268, 92, 93, 94, 260, 132, 235, 261, 280, *range(188, 191), *range(197, 200)),
    ),
    "aarch64": (
        0xC00000B7,
        199,
        (198, 154, 157, 117, 194, 196, 217, 218, 219),
        (52, 53, 54, 55, 88, 5, 6, 7, 14, 15, 16),
    ),
}
_IO_URING, _NEWER_ATTRIBUTE_CALLS = 425, (452, 463, 466)


def landlock_version() -> int:
    if sys.platform != "linux" or os.uname().machine not in _CALLS:
        return 0
    return max(int(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)), 0)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "the sandbox could not be set up")
    return result


def _landlock(libc: Any, readable: list[str], writable: list[str]) -> None:
    scopes = 0b11 if landlock_version() >= 6 else 0  # Signals and abstract sockets.
    rules = struct.pack("QQQ", _EVERYTHING, 0, scopes)
    ruleset = _checked(libc.syscall(_CREATE_RULESET, rules, ctypes.c_size_t(len(rules)), 0))
    for paths, rights in ((readable, _READ), (writable, _EVERYTHING & ~_MAKE_DEVICES)):
        for path in filter(os.path.exists, paths):
            handle = os.open(path, getattr(os, "O_PATH", 0))
            allowed = rights if stat.S_ISDIR(os.fstat(handle).st_mode) else rights & _FOR_FILES
            _checked(libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, handle), 0))
    _checked(libc.syscall(_RESTRICT_SELF, ruleset, 0))


def _seccomp(libc: Any, may_change_attributes: bool) -> None:
    machine, socketpair, refused, attributes = _CALLS[os.uname().machine]
    load, equals, at_least, mask, give = 0x20, 0x15, 0x35, 0x54, 0x06
    allow, refuse = (give, 0, 0, 0x7FFF0000), (give, 0, 0, 0x00050001)
    program = [(load, 0, 0, 4), (equals, 1, 0, machine), refuse, (load, 0, 0, 0), (at_least, 0, 1, 1 << 30), refuse]
    for number in (*refused, _IO_URING, *(() if may_change_attributes else (*attributes, *_NEWER_ATTRIBUTE_CALLS))):
        program += [(equals, 0, 1, number), refuse]
    # A pair of datagram sockets could send to any path, so only a stream's is allowed.
    program += [
        (equals, 1, 0, socketpair),
        allow,
        (load, 0, 0, 24),
        (mask, 0, 0, 0xF),
        (equals, 0, 1, 1),
        allow,
        refuse,
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    _checked(libc.prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0))


def _become(plan: dict[str, Any], command: list[str]) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Address space is left alone, since Node, Java and Go reserve far more than they use.
    for limit, size in (
        (resource.RLIMIT_DATA, plan["memory"]),
        (resource.RLIMIT_FSIZE, 1 << 30),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError, OSError):  # It is lower already.
            resource.setrlimit(limit, (size, size))
    if walls := plan.get("landlock"):
        libc = ctypes.CDLL(None, use_errno=True)
        _checked(libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))))  # No new privileges.
        _landlock(libc, walls["readable"], walls["writable"])
        _seccomp(libc, walls["may_change_attributes"])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(command[0], command)


def _end_with_input() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    if not (child := os.fork()):
        _become(json.loads(sys.argv[1]), sys.argv[2:])
    threading.Thread(target=_end_with_input, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    sys.exit(status if status >= 0 else 128 - status)
