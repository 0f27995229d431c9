"""This module builds the commands and the environments of the child processes that Hobgate starts."""

import os
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

_SYSTEM_VARIABLES = {
    *("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "TEMP", "TMP"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONUTF8", "PYTHONDONTWRITEBYTECODE"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"),
    *("PROGRAMDATA", "PROCESSOR_ARCHITECTURE"),
}
_TELEMETRY_OFF = {"DO_NOT_TRACK": "1", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def find_program(name: str, environment: Mapping[str, str] | None = None) -> str | None:
    """Return the whole path of a program, given by that path or by its name on PATH. This reads the disk.

    The PATH is that of `environment`, if one is given, and otherwise this process's own.

    On Windows, `shutil.which` and a bare name both try the working directory first, where the agent can write.
    `shutil.which` also finds batch files, whose arguments cmd would read as commands.
    """
    if sys.platform == "win32":
        name = f"{name.removesuffix('.exe')}.exe"
    for folder in os.get_exec_path(environment):
        program = Path(folder, name)
        if program.is_absolute() and os.access(program, os.X_OK) and program.is_file():
            return str(program)
    return None


def python_module(name: str, *arguments: str) -> list[str]:
    """Return the command that runs a module with this process's Python."""
    # -P keeps the working directory off the import path, where a user's files could shadow our packages.
    return [sys.executable, "-P", "-m", name, *arguments]


def child_environment(variables: Mapping[str, str], also: Collection[str] = ()) -> dict[str, str]:
    """Return an environment for a child process that holds no keys.

    It has the system's variables that any program needs, those of `variables` whose upper-case names are in `also`,
    and the switches that turn libraries' telemetry off.
    """
    system = {name: value for name, value in os.environ.items() if name.upper() in _SYSTEM_VARIABLES}
    requested = {name: value for name, value in variables.items() if name.upper() in also}
    return system | requested | _TELEMETRY_OFF
