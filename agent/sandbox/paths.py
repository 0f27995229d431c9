"""What confined code can reach, and that written for each kind of sandbox."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_SYSTEM = (
    *(
        "/usr",
        "/bin",
        "/sbin",
        "/lib",
        "/lib32",
        "/lib64",
        "/opt",
        "/nix",
    ),
    # On macOS, /usr/bin/git and /usr/bin/python3 lead through /var/select to Xcode, which is in /Applications.
    *("/System", "/Library", "/Applications", "/private/var/select"),
    *(f"/private/var/db/{name}" for name in ("dyld", "timezone")),
    *(f"/etc/{name}" for name in ("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group")),
    *(f"/etc/{name}" for name in ("localtime", "fonts", "ssl/certs", "ssl/openssl.cnf", "mime.types", "os-release")),
    "/sys/devices/system/cpu",
)
_TOOLCHAINS = (
    *(".local/lib", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/mise", ".pyenv", ".nvm"),
    *(".rustup", ".cargo/registry", ".asdf", ".rbenv", ".sdkman/candidates", "go/pkg/mod"),
)
MAX_TMP_BYTES = 1 << 30
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")


@dataclass(frozen=True)
class SandboxPaths:
    readable: list[Path]
    writable: list[Path]
    hidden: list[Path]
    """Beneath one of the others. A writable folder beneath one of these stays open."""


def toolchains(extra: Iterable[str]) -> list[Path]:
    """The system, this Python, and what is on PATH. Never the home folder as a whole."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111  (the method can raise)
    places = [*map(Path, (*_SYSTEM, sys.prefix, sys.base_prefix)), *(home / name for name in _TOOLCHAINS)]
    for folder in map(Path, os.get_exec_path()):
        # A program's libraries lie beside its `bin`, but so do a project's files and a tool's credentials.
        places += [folder, *(folder.parent / name for name in ("lib", "libexec", "pyvenv.cfg") if folder.name == "bin")]
    places += [Path(os.path.expanduser(place)) for place in extra]  # noqa: PTH111
    found = [p for p in places if p.is_absolute() and os.path.exists(p) and not home.is_relative_to(p)]  # noqa: PTH110
    found += [path.resolve() for path in found]
    return [path for path in dict.fromkeys(found) if not any(path != one and path.is_relative_to(one) for one in found)]


def bubblewrap(walls: SandboxPaths, folder: Path, *, limit_tmp: bool = True) -> list[str]:
    """Binding the whole root would show every file and socket, so only a list is mounted."""
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    if limit_tmp:
        command += ["--size", str(MAX_TMP_BYTES)]
    command += ["--tmpfs", "/tmp"]
    mounts = [(path, ["--ro-bind", str(path), str(path)]) for path in walls.readable]
    mounts += [(path, ["--bind", str(path), str(path)]) for path in walls.writable]
    folders = [path for path in walls.hidden if path.is_dir()]
    hidden = [path for path in walls.hidden if not any(path != one and path.is_relative_to(one) for one in folders)]
    mounts += [(p, ["--tmpfs", str(p)] if p in folders else ["--ro-bind", "/dev/null", str(p)]) for p in hidden]
    for _, arguments in sorted(mounts, key=lambda mount: len(mount[0].parts)):
        command += arguments
    for path in [*(path for path in hidden if path in folders), Path("/")]:
        command += ["--remount-ro", str(path)]
    return [*command, "--chdir", str(folder), "--"]


def seatbelt(walls: SandboxPaths) -> list[str]:
    """The last rule that matches wins. Paths go in as parameters, so that none can be read as a rule."""
    rules = ["(version 1)", "(deny default)", "(allow process-fork process-exec sysctl-read file-read-metadata)"]
    rules += ["(allow signal (target same-sandbox))", '(allow file-read* (literal "/"))']
    rules += [f'(allow file-read* file-write-data (literal "{device}"))' for device in DEVICES]
    rules += [
        "(allow process-info* (target same-sandbox))",
        # A shell's process substitution and /dev/stdout go through /dev/fd, which holds only a process's own files.
        '(allow file-read* file-write-data (subpath "/dev/fd"))',
        # This service answers look-ups of users and groups.
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        # Python's multiprocessing needs semaphores. Shared memory is open only under the names that Python and
        # OpenMP give it.
        "(allow ipc-posix-sem)",
        '(allow ipc-posix-shm (ipc-posix-name-regex #"^/(psm_[0-9a-f]+|__KMP_REGISTERED_LIB_[0-9_]+)$"))',
    ]
    grants = [(path, "allow file-read*") for path in walls.readable]
    grants += [(path, "allow file-read* file-write*") for path in walls.writable]
    grants += [(path, "deny file-read-data file-write*") for path in walls.hidden]
    command = ["/usr/bin/sandbox-exec"]
    for number, (path, rule) in enumerate(sorted(grants, key=lambda grant: len(grant[0].parts))):
        command += ["-D", f"P{number}={path}"]
        rules.append(f'({rule} (subpath (param "P{number}")))')
    return [*command, "-p", "\n".join(rules)]
