"""This program runs a command with resource limits and, if its plan asks for them, under Landlock and seccomp.

Usage: python -I -S launcher.py PLAN COMMAND...

PLAN is a JSON object with `memory`, in bytes, and optionally `landlock`. When the launcher's input closes, which it
does however the server ends, the launcher kills its whole process group. It imports nothing of Hobgate's, so that it
starts in a few milliseconds.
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
from typing import Any, NamedTuple

MAX_FILE_BYTES = 1 << 30

# These values are from linux/landlock.h. The system calls have the same numbers on every architecture.
_SYS_LANDLOCK_CREATE_RULESET = 444
_SYS_LANDLOCK_ADD_RULE = 445
_SYS_LANDLOCK_RESTRICT_SELF = 446
_LANDLOCK_CREATE_RULESET_VERSION = 1
_LANDLOCK_RULE_PATH_BENEATH = 1
_ACCESS_EXECUTE = 1 << 0
_ACCESS_WRITE_FILE = 1 << 1
_ACCESS_READ_FILE = 1 << 2
_ACCESS_READ_DIR = 1 << 3
_ACCESS_MAKE_CHAR = 1 << 6
_ACCESS_MAKE_BLOCK = 1 << 11
_ACCESS_TRUNCATE = 1 << 14
_SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0
_SCOPE_SIGNAL = 1 << 1
MIN_LANDLOCK_VERSION_FOR_SCOPES = 6

_ALL_RIGHTS = (1 << 15) - 1
"""This mask holds all the rights that version 3 of Landlock knows."""
_READ_RIGHTS = _ACCESS_EXECUTE | _ACCESS_READ_FILE | _ACCESS_READ_DIR
_WRITE_RIGHTS = _ALL_RIGHTS & ~(_ACCESS_MAKE_CHAR | _ACCESS_MAKE_BLOCK)
_FILE_RIGHTS = _ACCESS_EXECUTE | _ACCESS_WRITE_FILE | _ACCESS_READ_FILE | _ACCESS_TRUNCATE
"""Landlock refuses a rule that grants any other right on something that is not a folder."""

# These values are from linux/prctl.h, linux/seccomp.h and linux/filter.h.
_PR_SET_SECCOMP = 22
_PR_SET_NO_NEW_PRIVS = 38
_SECCOMP_MODE_FILTER = 2
_SECCOMP_RET_ALLOW = 0x7FFF0000
_SECCOMP_RET_EPERM = 0x00050001
_BPF_LOAD_WORD = 0x20
_BPF_JUMP_IF_EQUAL = 0x15
_BPF_JUMP_IF_NOT_LESS = 0x35
_BPF_AND = 0x54
_BPF_RETURN = 0x06
# These are offsets in `struct seccomp_data`.
_SYSCALL_NUMBER_OFFSET = 0
_ARCHITECTURE_OFFSET = 4
_SECOND_ARGUMENT_OFFSET = 24

_X32_SYSCALL_BIT = 1 << 30
_SOCK_TYPE_MASK = 0xF
_SOCK_STREAM = 1
_SYS_IO_URING_SETUP = 425
_NEWER_ATTRIBUTE_SYSCALLS = (452, 463, 466)
"""The calls are fchmodat2, setxattrat and removexattrat, which have the same numbers on every architecture."""
_SIGNAL_STATUS_BASE = 128


class _Architecture(NamedTuple):
    """This class holds one architecture's numbers for the system calls that Landlock does not govern."""

    audit_code: int
    socketpair: int
    refused_syscalls: tuple[int, ...]
    """The calls socket, setpgid, setsid and ptrace, and those for System V memory and for kernel keys."""
    attribute_syscalls: tuple[int, ...]
    """The calls that change a file's mode, owner, times or extended attributes."""


_ARCHITECTURES = {
    "x86_64": _Architecture(
        audit_code=0xC000003E,
        socketpair=53,
        refused_syscalls=(41, 109, 112, 101, 29, 30, 248, 249, 250),
        attribute_syscalls=(90, 91, 268, 92, 93, 94, 260, 132, 235, 261, 280, 188, 189, 190, 197, 198, 199),
    ),
    "aarch64": _Architecture(
        audit_code=0xC00000B7,
        socketpair=199,
        refused_syscalls=(198, 154, 157, 117, 194, 196, 217, 218, 219),
        attribute_syscalls=(52, 53, 54, 55, 88, 5, 6, 7, 14, 15, 16),
    ),
}


def get_landlock_version() -> int:
    """Return the kernel's version of Landlock, or 0 if it has none or the launcher does not know the architecture."""
    if sys.platform != "linux" or os.uname().machine not in _ARCHITECTURES:
        return 0
    libc = ctypes.CDLL(None)
    version = libc.syscall(_SYS_LANDLOCK_CREATE_RULESET, None, ctypes.c_size_t(0), _LANDLOCK_CREATE_RULESET_VERSION)
    return max(int(version), 0)


def _check_result(result: int) -> int:
    """Return the result of a system call, or raise `OSError` if the call failed."""
    if result < 0:
        raise OSError(ctypes.get_errno(), "the sandbox could not be set up")
    return result


def _apply_landlock(libc: Any, readable: list[str], writable: list[str]) -> None:
    """Restrict this process and its descendants to the given paths."""
    scopes = 0
    if get_landlock_version() >= MIN_LANDLOCK_VERSION_FOR_SCOPES:
        scopes = _SCOPE_ABSTRACT_UNIX_SOCKET | _SCOPE_SIGNAL
    # The fields of `struct landlock_ruleset_attr` are the rights on files, the rights on the network, and the scopes.
    attributes = struct.pack("QQQ", _ALL_RIGHTS, 0, scopes)
    ruleset = _check_result(libc.syscall(_SYS_LANDLOCK_CREATE_RULESET, attributes, ctypes.c_size_t(len(attributes)), 0))
    for path in filter(os.path.exists, readable):
        _allow_path(libc, ruleset, path, _READ_RIGHTS)
    for path in filter(os.path.exists, writable):
        _allow_path(libc, ruleset, path, _WRITE_RIGHTS)
    _check_result(libc.syscall(_SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0))


def _allow_path(libc: Any, ruleset: int, path: str, rights: int) -> None:
    """Add a rule that grants the rights on the path and on everything beneath it."""
    descriptor = os.open(path, getattr(os, "O_PATH", 0))
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= _FILE_RIGHTS
    rule = struct.pack("=Qi", rights, descriptor)
    _check_result(libc.syscall(_SYS_LANDLOCK_ADD_RULE, ruleset, _LANDLOCK_RULE_PATH_BENEATH, rule, 0))


def _encode_instruction(code: int, operand: int, *, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    """Return one BPF instruction. A jump skips the given number of the instructions that follow it."""
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, operand)


def _build_seccomp_filter(architecture: _Architecture, may_change_attributes: bool) -> list[bytes]:
    """Return the BPF instructions that refuse the system calls which Landlock does not govern."""
    allow = _encode_instruction(_BPF_RETURN, _SECCOMP_RET_ALLOW)
    refuse = _encode_instruction(_BPF_RETURN, _SECCOMP_RET_EPERM)
    refused_syscalls = [*architecture.refused_syscalls, _SYS_IO_URING_SETUP]
    if not may_change_attributes:
        refused_syscalls += [*architecture.attribute_syscalls, *_NEWER_ATTRIBUTE_SYSCALLS]

    # Other architectures and the x32 ABI number the calls differently, so all of their calls are refused.
    program = [
        _encode_instruction(_BPF_LOAD_WORD, _ARCHITECTURE_OFFSET),
        _encode_instruction(_BPF_JUMP_IF_EQUAL, architecture.audit_code, skip_if_true=1),
        refuse,
        _encode_instruction(_BPF_LOAD_WORD, _SYSCALL_NUMBER_OFFSET),
        _encode_instruction(_BPF_JUMP_IF_NOT_LESS, _X32_SYSCALL_BIT, skip_if_false=1),
        refuse,
    ]
    for number in refused_syscalls:
        program += [_encode_instruction(_BPF_JUMP_IF_EQUAL, number, skip_if_false=1), refuse]
    # Every other call is allowed, but socketpair only for streams: a pair of datagram sockets could send to any path.
    program += [
        _encode_instruction(_BPF_JUMP_IF_EQUAL, architecture.socketpair, skip_if_true=1),
        allow,
        _encode_instruction(_BPF_LOAD_WORD, _SECOND_ARGUMENT_OFFSET),
        _encode_instruction(_BPF_AND, _SOCK_TYPE_MASK),
        _encode_instruction(_BPF_JUMP_IF_EQUAL, _SOCK_STREAM, skip_if_false=1),
        allow,
        refuse,
    ]
    return program


def _apply_seccomp(libc: Any, may_change_attributes: bool) -> None:
    """Install the filter of system calls for this process and its descendants."""
    program = _build_seccomp_filter(_ARCHITECTURES[os.uname().machine], may_change_attributes)
    instructions = ctypes.create_string_buffer(b"".join(program))
    sock_fprog = struct.pack("HP", len(program), ctypes.addressof(instructions))
    _check_result(libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), sock_fprog, 0, 0))


def _set_resource_limits(memory_bytes: int) -> None:
    # Address space is left alone, since Node, Java and Go reserve far more than they use.
    limits = {resource.RLIMIT_DATA: memory_bytes, resource.RLIMIT_FSIZE: MAX_FILE_BYTES, resource.RLIMIT_CORE: 0}
    for limit, size in limits.items():
        with suppress(ValueError, OSError):  # The limit is lower already.
            resource.setrlimit(limit, (size, size))


def _exec_confined(plan: dict[str, Any], command: list[str]) -> None:
    """Confine this process as the plan says, and replace it with the command."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _set_resource_limits(plan["memory"])
    landlock = plan.get("landlock")
    if landlock:
        libc = ctypes.CDLL(None, use_errno=True)
        _check_result(libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
        _apply_landlock(libc, landlock["readable"], landlock["writable"])
        _apply_seccomp(libc, landlock["may_change_attributes"])
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(command[0], command)


def _kill_group_when_input_closes() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def _main() -> int:
    """Run the command in a child, and return its status as a shell would report it."""
    child = os.fork()
    if child == 0:
        _exec_confined(json.loads(sys.argv[1]), sys.argv[2:])
    threading.Thread(target=_kill_group_when_input_closes, daemon=True).start()
    _, wait_status = os.waitpid(child, 0)
    exit_code = os.waitstatus_to_exitcode(wait_status)
    was_killed_by_signal = exit_code < 0
    return _SIGNAL_STATUS_BASE - exit_code if was_killed_by_signal else exit_code


if __name__ == "__main__":
    sys.exit(_main())
