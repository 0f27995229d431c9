"""This module runs a provider's server under the watchdog, and keeps the end of what it prints."""

import asyncio
import json
import os
import re
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from adapters.bridge.link import spawn
from adapters.processes import child_environment, python_module
from gateway.config.redaction import Redactor

MAX_KEPT_BYTES = 16_384
MAX_SHOWN_CHARACTERS = 3000
MAX_SHOWN_LINES = 20
MAX_DRAIN_SECONDS = 1
MAX_STOP_SECONDS = 10
"""The watchdog needs less than this to end a server, however that behaves."""

_WATCHDOG = "gateway.providers.managed.watchdog"
_KILLED_STATUSES = (-9, 137)
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f]")


class ServerProcess:
    """This class holds one server's processes. Whoever starts it must call `stop`, even after it has ended."""

    def __init__(self, watchdog: asyncio.subprocess.Process) -> None:
        self._watchdog = watchdog
        self._output = b""
        self._reading = asyncio.create_task(self._read_output())
        self.ended = asyncio.create_task(watchdog.wait())
        """This task finishes when the server has ended."""

    @classmethod
    async def start(
        cls, name: str, arguments: Sequence[str], environment: Mapping[str, str], folder: Path
    ) -> "ServerProcess":
        """Start the server, or raise `GatewayError`. `name` opens the sentence of that error."""
        watchdog = await spawn(name, python_module(_WATCHDOG), child_environment({}))
        assert watchdog.stdin
        plan = {"arguments": arguments, "environment": environment, "folder": str(folder)}
        # A path that is not valid UTF-8 survives the standard library's JSON, and not msgspec's.
        watchdog.stdin.write(json.dumps(plan).encode() + b"\n")
        return cls(watchdog)

    async def stop(self) -> None:
        """End the server and all of its children, and read the rest of their output."""
        assert self._watchdog.stdin
        self._watchdog.stdin.close()
        await asyncio.wait([self.ended], timeout=MAX_STOP_SECONDS)
        # Something is left only if the watchdog itself has hung or was killed.
        with suppress(OSError):
            if sys.platform == "win32":
                self._watchdog.kill()
            else:
                os.killpg(self._watchdog.pid, signal.SIGKILL)
        await asyncio.wait([self._reading], timeout=MAX_DRAIN_SECONDS)
        self._reading.cancel()

    def describe_exit(self) -> str:
        """Return how the server ended, as words that follow its name."""
        status = self._watchdog.returncode
        if status in _KILLED_STATUSES:
            return "was killed (as happens when memory runs out)"
        return f"ended with exit status {status}"

    def describe_output(self, redact: Redactor) -> str:
        """Return a sentence that quotes the last lines of output."""
        # The text is redacted before it is cut, since half of a key would not be recognised.
        text = redact(_TERMINAL_CODES.sub("", self._output.decode(errors="replace")))
        lines = [line.rstrip() for line in text.splitlines() if line.strip()]
        if not lines:
            return "It printed nothing."
        last_lines = "\n".join(lines[-MAX_SHOWN_LINES:])
        return f"Its last output was:\n{last_lines[-MAX_SHOWN_CHARACTERS:]}"

    async def _read_output(self) -> None:
        assert self._watchdog.stdout
        while data := await self._watchdog.stdout.read(MAX_KEPT_BYTES):
            self._output = (self._output + data)[-MAX_KEPT_BYTES:]
