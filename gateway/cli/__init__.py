"""This package is the `hobgate` command. Each subcommand has a module of its own, which `commands.py` lists."""

import signal
import sys

_RELOADING_COMMANDS = (["serve"], ["worker"])


def main() -> None:
    """Run the command. For a server, SIGHUP means a reload, so it must not end one that is still in its imports."""
    if sys.platform != "win32" and sys.argv[1:2] in _RELOADING_COMMANDS:
        signal.signal(signal.SIGHUP, lambda *_: None)  # Child processes would inherit SIG_IGN.
    from gateway.cli.commands import run_command

    run_command()
