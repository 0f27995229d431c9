"""This module finds the Windows AI bridge's program, and starts it."""

import asyncio
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from adapters.bridge.link import Link, ProcessLink
from adapters.bridge.pipe import start_on_pipe
from adapters.errors import ErrorCode, GatewayError
from adapters.processes import child_environment
from bridges.protocol import Setup

NAME = "The Windows AI bridge"
_SECRET_VARIABLES = {"laf_feature_id": "PHI_SILICA_LAF_FEATURE_ID", "laf_token": "PHI_SILICA_LAF_TOKEN"}


def find_program(variables: Mapping[str, str]) -> Path:
    """Return the program's path, or raise `GatewayError` with the reason. This reads the disk, so it blocks."""
    configured_path = variables.get("HOBGATE_WINDOWS_AI_BRIDGE")
    if configured_path:
        program = Path(configured_path).absolute()
        problem = f"HOBGATE_WINDOWS_AI_BRIDGE names {program}, which does not exist."
    elif sys.platform == "win32":
        # PATH is not searched, because on Windows that search begins in the working directory.
        folder = variables.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local"
        program = Path(folder, "Microsoft", "WindowsApps", "hobgate-windows-ai.exe")
        problem = f"{NAME} is not installed. Build and register it as bridges/phi_silica/README.md describes."
    else:
        raise _unavailable(
            f"Windows AI needs Windows 11 on a Copilot+ PC, and this server runs on {sys.platform}. "
            "Use another model, such as local:default."
        )
    # An execution alias is a kind of link that cannot be followed.
    if not os.path.lexists(program):
        raise _unavailable(problem)
    return program


async def start_bridge(variables: Mapping[str, str]) -> Link:
    """Start the bridge on the configured transport, and send it its settings."""
    command = [str(await asyncio.to_thread(find_program, variables))]
    transport = _read_choice(variables, "HOBGATE_WINDOWS_AI_TRANSPORT", "stdio", "pipe")
    settings = {setting: variables[name] for setting, name in _SECRET_VARIABLES.items() if name in variables}
    if _read_choice(variables, "HOBGATE_WINDOWS_AI_DOWNLOAD", "0", "1") == "1":
        settings["download"] = "1"
    start = start_on_pipe if transport == "pipe" else ProcessLink.start
    link = await start(NAME, command, child_environment(variables, also={"DOTNET_ROOT"}))
    link.send(Setup(settings))
    return link


def _read_choice(variables: Mapping[str, str], name: str, default: str, other: str) -> str:
    """Return a variable that must have one of two values, or raise `GatewayError`."""
    value = variables.get(name, default)
    if value not in (default, other):
        raise _unavailable(f"{name} must be {default} or {other}. Correct it, and reload Hobgate.")
    return value


def _unavailable(message: str) -> GatewayError:
    return GatewayError(ErrorCode.UNAVAILABLE_MODEL, message, param="model")
