"""This module writes a launch as lines for the user's shell, which is PowerShell on Windows."""

import shlex
import sys

from gateway.cli.launch.agents.base import Setup


def format_script(setup: Setup, command: list[str], placeholder_key: str) -> str:
    """Return lines that set the variables and run the command. The key is read from HOBGATE_API_KEY when they run."""
    if sys.platform == "win32":
        return format_for_powershell(setup, command, placeholder_key)
    lines = [f"unset {' '.join(setup.unset)}"] if setup.unset else []
    lines += [f'export {name}="${{HOBGATE_API_KEY:-{placeholder_key}}}"' for name in setup.key_variables]
    lines += [f"export {name}={shlex.quote(value)}" for name, value in setup.variables.items()]
    return "\n".join([*lines, shlex.join(command)])


def format_for_powershell(setup: Setup, command: list[str], placeholder_key: str) -> str:
    key = f"if ($env:HOBGATE_API_KEY) {{ $env:HOBGATE_API_KEY }} else {{ '{placeholder_key}' }}"
    lines = [f"$env:{name} = $null" for name in setup.unset]
    lines += [f"$env:{name} = {key}" for name in setup.key_variables]
    lines += [f"$env:{name} = {_quote(value)}" for name, value in setup.variables.items()]
    return "\n".join([*lines, "& " + " ".join(map(_quote, command))])


def _quote(text: str) -> str:
    for mark in "'\u2018\u2019\u201a\u201b":  # PowerShell takes curly quotes for straight ones.
        text = text.replace(mark, mark * 2)
    return f"'{text}'"
