"""This module chooses the kind of sandbox, runs commands in it, and says what it cannot protect."""

import asyncio
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

from agent.policy import Policy
from agent.sandbox.paths import (
    DEVICES,
    SandboxPaths,
    build_bubblewrap_command,
    build_seatbelt_command,
    find_toolchain_paths,
)
from agent.sandbox.process import Finished, run_process
from agent.settings import AgentSettings

log = logging.getLogger(__name__)

MAX_PROBE_SECONDS = 10
MAX_PROBE_ERROR_CHARACTERS = 300
MIN_LANDLOCK_VERSION = 3
"""Earlier versions cannot keep a file from being truncated."""
_PYTHON_STARTUP_FOLDER = Path(__file__).resolve().with_name("startup")
_LAUNCHER_COMMAND = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
_INHERITED_VARIABLES = (
    "PATH",
    "LANG",
    "LC_ALL",
    "TZ",
    "JAVA_HOME",
    "GOROOT",
    "DOTNET_ROOT",
    "SYSTEMROOT",
    "PATHEXT",
    "COMSPEC",
)
_SCRATCH_FOLDER_VARIABLES = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP")


class Sandbox:
    """This class runs commands in the best sandbox that the machine has and the settings allow."""

    def __init__(self, settings: AgentSettings) -> None:
        self._settings = settings
        self._bubblewrap_problem = ""

    @cached_property
    def kind(self) -> str:
        """Return `bubblewrap`, `landlock`, `seatbelt` or `none`. The first use blocks, since it tries each kind."""
        probes = {"bubblewrap": self._has_bubblewrap, "landlock": _has_landlock, "seatbelt": _has_seatbelt}
        for kind, is_available in probes.items():
            if self._settings.sandbox in ("auto", kind) and is_available():
                return kind
        return "none"

    def weakness(self, policy: Policy) -> str | None:
        """Return why even code that only reads needs approval here, or None if the sandbox contains it.

        This method blocks, since it searches the workspace for secrets.
        """
        if self.kind == "none":
            reason = "There is no sandbox on this machine, so the code runs with your own rights, network included."
            return f"{reason} {self._bubblewrap_problem}".strip()
        secrets = self._find_reachable_secrets(policy)
        if secrets is None:
            return "The workspace is too large to search for secret files, so the code could read them."
        if secrets and self.kind == "landlock":
            advice = self._bubblewrap_problem or "Installing bubblewrap mends that."
            return f"Landlock cannot hide {secrets[0]} from the code. {advice}"
        return None

    async def run(
        self,
        command: list[str],
        policy: Policy,
        artifacts: Path,
        *,
        may_write: bool,
        on_output: Callable[[str], None],
        shared: Mapping[Path, bool] = {},
    ) -> Finished:
        """Run the command in the workspace, which it can change only if `may_write` is true.

        `shared` holds further folders that the command can read, each with whether it can also write there.
        Cancelling this call kills every process that the command has started.
        """
        scratch = await asyncio.to_thread(create_temporary_folder)
        folders = {artifacts: True, scratch: True, **shared}
        try:
            variables = await asyncio.to_thread(self._build_environment, artifacts, scratch)
            await asyncio.to_thread(artifacts.mkdir, parents=True, exist_ok=True)
            confined_command = await asyncio.to_thread(self._confine, command, policy, folders, may_write)
            return await run_process(confined_command, policy.workspace, variables, on_output)
        finally:
            # The folder of artifacts stays even when it is empty, because other calls may be using it.
            await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)

    @cached_property
    def _toolchain_paths(self) -> list[Path]:
        return find_toolchain_paths(self._settings.sandbox_readable)

    def _build_environment(self, artifacts: Path, scratch: Path) -> dict[str, str]:
        """Return the command's variables. They hold no key, and make `scratch` its home and temporary folder."""
        variables = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
        variables |= dict.fromkeys(_SCRATCH_FOLDER_VARIABLES, str(scratch))
        variables |= {
            "ARTIFACTS": str(artifacts),
            "PYTHONUTF8": "1",
            "PYTHONUNBUFFERED": "1",
            "MPLBACKEND": "Agg",
            "RUSTUP_HOME": os.path.expanduser("~/.rustup"),  # noqa: PTH111  (Path's method can raise)
            "OPENBLAS_NUM_THREADS": "4",
            "ORT_DISABLE_TELEMETRY": "1",
            "DO_NOT_TRACK": "1",
        }
        if self.kind == "landlock":
            variables |= {"PYTHONPATH": str(_PYTHON_STARTUP_FOLDER), "HOBGATE_SHARED_MEMORY": str(scratch)}
        return variables

    def _find_reachable_secrets(self, policy: Policy) -> list[Path] | None:
        """Return the secrets in the folders that code can read, or None if the workspace is too large to search."""
        secrets = policy.secrets()
        if secrets is None:
            return None
        readable_folders = [policy.workspace, *self._toolchain_paths]
        return [secret for secret in secrets if any(secret.is_relative_to(folder) for folder in readable_folders)]

    def _collect_paths(self, policy: Policy, folders: dict[Path, bool], may_write: bool) -> SandboxPaths:
        """Return what a command can read, can write and cannot see. `folders` says of each whether it is writable."""
        writable = [folder for folder, is_writable in folders.items() if is_writable]
        readable = []
        for path in (*self._toolchain_paths, *folders):
            if not path.is_relative_to(policy.workspace) and path not in writable:
                readable.append(path)
        if may_write:
            writable.append(policy.workspace)
        else:
            readable.append(policy.workspace)
        hidden = self._find_reachable_secrets(policy)
        if not hidden:
            # Hobgate's own files stay hidden even in a workspace that is too large to search.
            protected = policy.resolve_protected()
            hidden = [path for path in protected if path.is_relative_to(policy.workspace) and path.exists()]
        return SandboxPaths(readable, writable, hidden)

    def _confine(self, command: list[str], policy: Policy, folders: dict[Path, bool], may_write: bool) -> list[str]:
        """Return the command wrapped in the launcher and the sandbox. Windows has neither."""
        if sys.platform == "win32":
            return command
        paths = self._collect_paths(policy, folders, may_write)
        launcher_plan: dict[str, object] = {"memory": self._settings.sandbox_memory_mb << 20}
        if self.kind == "bubblewrap":
            command = build_bubblewrap_command(paths, policy.workspace, limit_tmp=self._bubblewrap_has_size) + command
        elif self.kind == "seatbelt":
            command = build_seatbelt_command(paths) + command
        elif self.kind == "landlock":
            launcher_plan["landlock"] = {
                "readable": [*map(str, paths.readable), "/proc", str(_PYTHON_STARTUP_FOLDER)],
                "writable": [*map(str, paths.writable), *DEVICES],
                "may_change_attributes": may_write,
            }
        return [*_LAUNCHER_COMMAND, json.dumps(launcher_plan), *command]

    @cached_property
    def _bubblewrap_has_size(self) -> bool:
        """Return whether bubblewrap has `--size`, which came in 0.7. Ubuntu 22.04 has 0.6.1."""
        return "--size" in _run_probe(["bwrap", "--help"]).output

    def _has_bubblewrap(self) -> bool:
        """Try bubblewrap, and log why one that is installed fails. Docker and Ubuntu 24.04 block it by default."""
        if sys.platform != "linux" or not shutil.which("bwrap"):
            return False
        paths = SandboxPaths(self._toolchain_paths, [], [])
        command = build_bubblewrap_command(paths, Path("/"), limit_tmp=self._bubblewrap_has_size)
        status, output = _run_probe([*command, "/bin/sh", "-c", ":"])
        if status != 0:
            cause = output[:MAX_PROBE_ERROR_CHARACTERS]
            self._bubblewrap_problem = f"Bubblewrap is installed, but cannot be used ({cause})."
            log.warning("%s", self._bubblewrap_problem)
        return status == 0


def create_temporary_folder() -> Path:
    """Create a private temporary folder, and return its path with links resolved, as a sandbox's rules need it."""
    return Path(os.path.realpath(tempfile.mkdtemp(prefix="hobgate-")))


def _has_landlock() -> bool:
    if sys.platform != "linux":
        return False
    from agent.sandbox.launcher import get_landlock_version  # Windows cannot import the launcher.

    return get_landlock_version() >= MIN_LANDLOCK_VERSION


def _has_seatbelt() -> bool:
    """Try Seatbelt on macOS, and log why it fails if it does."""
    if sys.platform != "darwin":
        return False
    paths = SandboxPaths(find_toolchain_paths(()), [], [])
    status, output = _run_probe([*build_seatbelt_command(paths), "/usr/bin/true"])
    if status != 0:
        log.warning("The Seatbelt sandbox cannot be used (%s).", output[:MAX_PROBE_ERROR_CHARACTERS])
    return status == 0


def _run_probe(command: list[str]) -> Finished:
    """Run a short command. If it cannot start or does not end, the status is None and the output says why."""
    variables = {"PATH": os.environ.get("PATH", "")}
    try:
        completed = subprocess.run(command, capture_output=True, timeout=MAX_PROBE_SECONDS, env=variables)
    except OSError as error:
        return Finished(None, str(error))
    except subprocess.TimeoutExpired:
        return Finished(None, f"it did not end within {MAX_PROBE_SECONDS} s")
    output = completed.stdout + completed.stderr
    return Finished(completed.returncode, output.decode(errors="replace").strip())
