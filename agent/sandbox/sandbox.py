"""Chooses a sandbox, and says what it cannot do."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agent.policy import Policy
from agent.sandbox import walls
from agent.sandbox.process import Finished, run_process
from agent.settings import AgentSettings

_LAUNCHER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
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
            return "There is no sandbox on this machine, so the code runs with your own rights, network included."
        if (exposed := self._exposed(policy)) is None:
            return "The workspace is too large to search for secret files, so the code could read them."
        if exposed and self.kind == "landlock":
            return f"Landlock cannot hide {exposed[0]} from the code. Installing bubblewrap mends that."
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
            confined = await asyncio.to_thread(self._confined, command, policy, own, may_write)
            return await run_process(confined, policy.workspace, variables, on_output)
        finally:
            await asyncio.to_thread(_tidy, scratch, artifacts)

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
        inside = walls.Walls(
            readable + [policy.workspace] * (not may_write),
            list(filter(own.get, own)) + [policy.workspace] * may_write,
            hidden,
        )
        plan: dict[str, object] = {"memory": self._settings.sandbox_memory_mb << 20}
        if self.kind == "bubblewrap":
            command = walls.bubblewrap(inside, policy.workspace) + command
        elif self.kind == "seatbelt":
            command = walls.seatbelt(inside) + command
        elif self.kind == "landlock":
            plan["landlock"] = {
                "readable": [*map(str, inside.readable), "/proc"],
                "writable": [*map(str, inside.writable), *walls.DEVICES],
                "may_change_attributes": may_write,
            }
        return [*_LAUNCHER, json.dumps(plan), *command]

    def _has_bubblewrap(self) -> bool:
        """Docker's default profile and Ubuntu 24.04 block one that is installed."""
        command = walls.bubblewrap(walls.Walls(self._toolchains, [], []), Path("/"))
        return bool(shutil.which("bwrap")) and _succeeds([*command, "/bin/sh", "-c", ":"])


def _has_landlock() -> bool:
    if sys.platform != "linux":
        return False
    from agent.sandbox.launcher import landlock_version

    return landlock_version() >= 3  # Earlier versions cannot keep a file from being truncated.


def _has_seatbelt() -> bool:
    return sys.platform == "darwin" and _succeeds(
        [*walls.seatbelt(walls.Walls(walls.toolchains(()), [], [])), "/usr/bin/true"]
    )


def _succeeds(command: list[str]) -> bool:
    try:
        return (
            subprocess.run(
                command, capture_output=True, timeout=10, env={"PATH": os.environ.get("PATH", "")}
            ).returncode
            == 0
        )
    except (OSError, subprocess.TimeoutExpired):
        return False


def _tidy(scratch: Path, artifacts: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        artifacts.rmdir()  # Only if it is empty.
