"""This module runs an agent on this command's terminal, and passes signals and the exit status through."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from types import FrameType

from adapters.errors import ErrorCode, GatewayError

_KEYBOARD_SIGNALS = ("SIGINT", "SIGQUIT", "SIGBREAK")
_OTHER_SIGNALS = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_SHELL_SIGNAL_BASE = 128


async def run_in_foreground(command: list[str], environment: Mapping[str, str]) -> int:
    """Run a command to its end, however long the user works in it, and return its status as a shell gives it."""
    process: subprocess.Popen[bytes] | None = None
    early_signals = []

    def forward(number: int, _frame: FrameType | None) -> None:
        if process is None:
            early_signals.append(number)
        elif not _has_reached_agent(number):
            process.send_signal(number)

    numbers = [getattr(signal, name) for name in (*_KEYBOARD_SIGNALS, *_OTHER_SIGNALS) if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, must stay ignored in the agent.
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous_handlers = {number: signal.signal(number, forward) for number in heeded}
    try:
        process = await asyncio.to_thread(_start, command, environment)
        if early_signals:
            process.terminate()
        return _as_shell_status(await asyncio.to_thread(process.wait))
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _start(command: list[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, env=environment)
    except OSError as error:
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"{command[0]} cannot be started: {error.strerror}.") from error


def _has_reached_agent(number: int) -> bool:
    """Return whether the terminal has sent this signal to the agent too. Agents quit at a second Ctrl-C."""
    if signal.Signals(number).name not in _KEYBOARD_SIGNALS:
        return False
    if sys.platform == "win32":
        return True
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _as_shell_status(code: int) -> int:
    if sys.platform == "win32":
        # Windows gives an unsigned status, and `sys.exit` takes a signed one.
        return int.from_bytes(code.to_bytes(4), signed=True)
    return code if code >= 0 else _SHELL_SIGNAL_BASE - code
