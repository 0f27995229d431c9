"""This module finds an agent's program."""

import os
import re
import sys
from pathlib import Path

from adapters.errors import ErrorCode, GatewayError
from adapters.processes import find_program
from gateway.cli.launch.agents.base import Agent

# The batch files that npm, pnpm and Yarn write end by running a file, given from their own folder, with `%*`.
_SHIM_TARGET = re.compile(r'"%(?:dp0%|~dp0)\\([^"]+)"\s+%\*')


def find_command(agent: Agent) -> list[str]:
    """Return the words that start the agent, or raise an error that says how to install it."""
    program = find_program(agent.program)
    if program:
        return [program]
    if sys.platform == "win32":
        for folder in os.get_exec_path():
            shim = Path(folder, f"{agent.program}.cmd")
            if shim.is_absolute() and shim.is_file():
                return read_shim(shim)
    message = f"{agent.title} is not installed: `{agent.program}` is not on PATH. Install it with: {agent.install}"
    raise GatewayError(ErrorCode.FILE_NOT_FOUND, message)


def read_shim(shim: Path) -> list[str]:
    """Return the command that a package manager's batch file runs.

    The file itself is not run, because cmd would read `&`, `%` and quotes in the arguments as its own.
    """
    found = _SHIM_TARGET.search(shim.read_text("utf-8", errors="replace"))
    if found is None:
        message = f"{shim} is a batch file of an unknown kind. Run the command that --print shows instead."
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, message)
    target = shim.parent.joinpath(*found[1].split("\\"))
    if target.suffix.lower() == ".exe":
        return [str(target)]
    node = find_program(str(shim.with_name("node"))) or find_program("node")
    if node is None:
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"{shim} needs Node.js, and `node` is not on PATH.")
    return [node, str(target)]
