"""Chooses a sandbox, and says what it cannot do."""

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
from agent.sandbox import paths as walls
from agent.sandbox.process import Finished, run_process
from agent.settings import AgentSettings

log = logging.getLogger(__name__)

_PYTHON_STARTUP = Path(__file__).resolve().with_name("startup")
_LAUNCHER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
_PROBE_SECONDS = 10
_KEPT_VARIABLES = (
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


class Sandbox:
    def __init__(self, settings: AgentSettings) -> None:
        self._settings = settings
        self._bubblewrap_refusal = ""

    @cached_property
    def kind(self) -> str:
        """Tries each kind, so it blocks."""
        works = {"bubblewrap": self._has_bubblewrap, "landlock": _has_landlock, "seatbelt": _has_seatbelt}
        return next(
            (kind for kind, test in works.items() if self._settings.sandbox in ("auto", kind) and test()), "none"
        )

    def weakness(self, policy: Policy) -> str | None:
        """Why code here must be approved even to read. It blocks."""
        if self.kind == "none":
            reason = "There is no sandbox on this machine, so the code runs with your own rights, network included."
            return f"{reason} {self._bubblewrap_refusal}".strip()
        if (exposed := self._exposed(policy)) is None:
            return "The workspace is too large to search for secret files, so the code could read them."
        if exposed and self.kind == "landlock":
            advice = self._bubblewrap_refusal or "Installing bubblewrap mends that."
            return f"Landlock cannot hide {exposed[0]} from the code. {advice}"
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
        """In the workspace. `shared` are further folders, each with whether it can be written.

        Cancelling this kills every process that the command has started.
        """
        scratch = Path(await asyncio.to_thread(lambda: os.path.realpath(tempfile.mkdtemp(prefix="hobgate-"))))
        variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        variables |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(scratch))
        variables |= {"ARTIFACTS": str(artifacts), "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "MPLBACKEND": "Agg"}
        variables |= {"RUSTUP_HOME": os.path.expanduser("~/.rustup"), "OPENBLAS_NUM_THREADS": "4"}  # noqa: PTH111, ASYNC240
        variables |= {"ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
        own = dict.fromkeys([artifacts, scratch], True) | dict(shared)
        try:
            if await asyncio.to_thread(lambda: self.kind) == "landlock":
                variables |= {"PYTHONPATH": str(_PYTHON_STARTUP), "HOBGATE_SHARED_MEMORY": str(scratch)}
            confined = await asyncio.to_thread(self._confined, command, policy, own, may_write)
            return await run_process(confined, policy.workspace, variables, on_output)
        finally:
            # The folder of artifacts stays even when it is empty, because other calls may be using it.
            await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)

    @cached_property
    def _toolchains(self) -> list[Path]:
        return walls.toolchains(self._settings.sandbox_readable)

    def _exposed(self, policy: Policy) -> list[Path] | None:
        secrets, places = policy.secrets(), [policy.workspace, *self._toolchains]
        return secrets and [path for path in secrets if any(map(path.is_relative_to, places))]

    def _confined(self, command: list[str], policy: Policy, own: dict[Path, bool], may_write: bool) -> list[str]:
        next(iter(own)).mkdir(parents=True, exist_ok=True)
        if sys.platform == "win32":
            return command
        readable = [
            path for path in (*self._toolchains, *own) if not (path.is_relative_to(policy.workspace) or own.get(path))
        ]
        hidden = self._exposed(policy) or [
            p for p in policy.protected if p.is_relative_to(policy.workspace) and p.exists()
        ]
        inside = walls.SandboxPaths(
            readable + [policy.workspace] * (not may_write),
            list(filter(own.get, own)) + [policy.workspace] * may_write,
            hidden,
        )
        plan: dict[str, object] = {"memory": self._settings.sandbox_memory_mb << 20}
        if self.kind == "bubblewrap":
            command = walls.bubblewrap(inside, policy.workspace, limit_tmp=self._bubblewrap_has_size) + command
        elif self.kind == "seatbelt":
            command = walls.seatbelt(inside) + command
        elif self.kind == "landlock":
            plan["landlock"] = {
                "readable": [*map(str, inside.readable), "/proc", str(_PYTHON_STARTUP)],
                "writable": [*map(str, inside.writable), *walls.DEVICES],
                "may_change_attributes": may_write,
            }
        return [*_LAUNCHER, json.dumps(plan), *command]

    @cached_property
    def _bubblewrap_has_size(self) -> bool:
        """Whether bubblewrap has `--size`, which came in 0.7. Ubuntu 22.04 has 0.6.1."""
        return "--size" in _probe(["bwrap", "--help"]).output

    def _has_bubblewrap(self) -> bool:
        """Try bubblewrap, and log why one that is installed fails. Docker and Ubuntu 24.04 block it by default."""
        if sys.platform != "linux" or not shutil.which("bwrap"):
            return False
        inside = walls.SandboxPaths(self._toolchains, [], [])
        command = walls.bubblewrap(inside, Path("/"), limit_tmp=self._bubblewrap_has_size)
        status, output = _probe([*command, "/bin/sh", "-c", ":"])
        if status != 0:
            self._bubblewrap_refusal = f"Bubblewrap is installed, but cannot be used ({output[:300]})."
            log.warning("%s", self._bubblewrap_refusal)
        return status == 0


def _has_landlock() -> bool:
    if sys.platform != "linux":
        return False
    from agent.sandbox.launcher import landlock_version

    return landlock_version() >= 3  # Earlier versions cannot keep a file from being truncated.


def _has_seatbelt() -> bool:
    if sys.platform != "darwin":
        return False
    status, output = _probe([*walls.seatbelt(walls.SandboxPaths(walls.toolchains(()), [], [])), "/usr/bin/true"])
    if status != 0:
        log.warning("The Seatbelt sandbox cannot be used (%s).", output[:300])
    return status == 0


def _probe(command: list[str]) -> Finished:
    """Run a short command. If it cannot start or does not end, the status is None and the output says why."""
    variables = {"PATH": os.environ.get("PATH", "")}
    try:
        ended = subprocess.run(command, capture_output=True, timeout=_PROBE_SECONDS, env=variables)
    except OSError as error:
        return Finished(None, str(error))
    except subprocess.TimeoutExpired:
        return Finished(None, f"it did not end within {_PROBE_SECONDS} s")
    return Finished(ended.returncode, (ended.stdout + ended.stderr).decode(errors="replace").strip())
