"""This module lists the paths that confined code can reach, and writes them as commands for bubblewrap and Seatbelt."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_SYSTEM_PATHS = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/opt",
    "/nix",
    "/System",
    "/Library",
    # On macOS, /usr/bin/git and /usr/bin/python3 lead through /var/select to Xcode, which is in /Applications.
    "/Applications",
    "/private/var/select",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/passwd",
    "/etc/group",
    "/etc/localtime",
    "/etc/fonts",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/mime.types",
    "/etc/os-release",
    "/sys/devices/system/cpu",
)
_TOOLCHAINS_IN_HOME = (
    ".local/lib",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/mise",
    ".pyenv",
    ".nvm",
    ".rustup",
    ".cargo/registry",
    ".asdf",
    ".rbenv",
    ".sdkman/candidates",
    "go/pkg/mod",
)
MAX_TMP_BYTES = 1 << 30
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_SEATBELT_BASE_RULES = (
    "(version 1)",
    "(deny default)",
    "(allow process-fork process-exec sysctl-read file-read-metadata)",
    "(allow signal (target same-sandbox))",
    '(allow file-read* (literal "/"))',
    *(f'(allow file-read* file-write-data (literal "{device}"))' for device in DEVICES),
    "(allow process-info* (target same-sandbox))",
    # A shell's process substitution and /dev/stdout go through /dev/fd, which holds only a process's own files.
    '(allow file-read* file-write-data (subpath "/dev/fd"))',
    # This service answers look-ups of users and groups.
    '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
    # Python's multiprocessing needs semaphores. Shared memory is open only under the names that Python and
    # OpenMP give it.
    "(allow ipc-posix-sem)",
    '(allow ipc-posix-shm (ipc-posix-name-regex #"^/(psm_[0-9a-f]+|__KMP_REGISTERED_LIB_[0-9_]+)$"))',
)


@dataclass(frozen=True)
class SandboxPaths:
    """This class holds the paths that confined code can reach. It can reach no others."""

    readable: list[Path]
    writable: list[Path]
    hidden: list[Path]
    """The paths beneath the others that are closed again. A writable folder beneath one of these stays open."""


def find_toolchain_paths(extra: Iterable[str]) -> list[Path]:
    """Return the paths that programs need to run: the system's, this Python's, those on PATH, and `extra`.

    The result never holds the home folder as a whole, nor any folder above it.
    """
    home = _expand_user("~")
    candidates = [Path(path) for path in (*_SYSTEM_PATHS, sys.prefix, sys.base_prefix)]
    candidates += [home / name for name in _TOOLCHAINS_IN_HOME]
    for folder in map(Path, os.get_exec_path()):
        candidates.append(folder)
        if folder.name == "bin":
            # A program's libraries lie beside its `bin`. The parent stays closed, since it may hold a project's files
            # or a tool's credentials.
            candidates += [folder.parent / name for name in ("lib", "libexec", "pyvenv.cfg")]
    candidates += [_expand_user(path) for path in extra]

    paths = []
    for path in candidates:
        exists = path.is_absolute() and os.path.exists(path)  # noqa: PTH110  (Path's method can raise)
        if exists and not home.is_relative_to(path):
            paths.append(path)
    paths += [path.resolve() for path in paths]
    return [path for path in dict.fromkeys(paths) if not _is_beneath_any(path, paths)]


def build_bubblewrap_command(paths: SandboxPaths, working_folder: Path, *, limit_tmp: bool = True) -> list[str]:
    """Return the arguments that go before a command to run it in bubblewrap.

    Only the listed paths are mounted, since binding the whole root would show every file and socket.
    """
    hidden_folders = [path for path in paths.hidden if path.is_dir()]
    mounts = [(path, ["--ro-bind", str(path), str(path)]) for path in paths.readable]
    mounts += [(path, ["--bind", str(path), str(path)]) for path in paths.writable]
    empty_folders = []
    for path in paths.hidden:
        if _is_beneath_any(path, hidden_folders):
            continue
        if path in hidden_folders:
            mounts.append((path, ["--tmpfs", str(path)]))
            empty_folders.append(path)
        else:
            mounts.append((path, ["--ro-bind", "/dev/null", str(path)]))

    command = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    if limit_tmp:
        command += ["--size", str(MAX_TMP_BYTES)]
    command += ["--tmpfs", "/tmp"]
    # A mount covers any earlier one beneath it, so the shallowest paths go first.
    for _, arguments in sorted(mounts, key=lambda mount: len(mount[0].parts)):
        command += arguments
    for path in [*empty_folders, Path("/")]:
        command += ["--remount-ro", str(path)]
    return [*command, "--chdir", str(working_folder), "--"]


def build_seatbelt_command(paths: SandboxPaths) -> list[str]:
    """Return the arguments that go before a command to run it in the Seatbelt sandbox of macOS."""
    path_rules = [(path, "allow file-read*") for path in paths.readable]
    path_rules += [(path, "allow file-read* file-write*") for path in paths.writable]
    path_rules += [(path, "deny file-read-data file-write*") for path in paths.hidden]
    # The last rule that matches wins, so the shallowest paths go first.
    path_rules.sort(key=lambda path_rule: len(path_rule[0].parts))
    command = ["/usr/bin/sandbox-exec"]
    rules = list(_SEATBELT_BASE_RULES)
    for number, (path, rule) in enumerate(path_rules):
        # A path goes in as a parameter, so that no part of it can be read as a rule.
        command += ["-D", f"P{number}={path}"]
        rules.append(f'({rule} (subpath (param "P{number}")))')
    return [*command, "-p", "\n".join(rules)]


def _expand_user(path: str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's method raises if the user is unknown)


def _is_beneath_any(path: Path, folders: list[Path]) -> bool:
    return any(path != folder and path.is_relative_to(folder) for folder in folders)
