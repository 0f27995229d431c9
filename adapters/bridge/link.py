"""This module defines a connection to a bridge, and makes one from a child process's standard input and output."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import msgspec

from adapters.errors import ErrorCode, GatewayError
from bridges.protocol import Command, Reply

MAX_LINE_BYTES = 8 << 20
MAX_EXIT_SECONDS = 5
_REPLY_DECODER: msgspec.json.Decoder[Reply] = msgspec.json.Decoder(Reply)


class Link(Protocol):
    """A link carries commands to a bridge, and its replies back."""

    def send(self, command: Command) -> None:
        """Queue a command. If the bridge is gone, `receive` says so."""

    async def receive(self) -> Reply:
        """Return the next reply. Raise `GatewayError` if the bridge is gone, or breaks the protocol."""

    async def aclose(self) -> None:
        """End the bridge."""


async def spawn(
    name: str, command: Sequence[str], environment: Mapping[str, str], stdio: int = subprocess.PIPE
) -> asyncio.subprocess.Process:
    """Start a bridge's process, or raise `GatewayError`. `name` opens the sentence of that error."""
    # In a group of its own, the child does not get the terminal's Ctrl-C.
    group_options: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        group_options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    try:
        return await asyncio.create_subprocess_exec(
            *command, stdin=stdio, stdout=stdio, env=dict(environment), limit=MAX_LINE_BYTES, **group_options
        )
    except OSError as error:
        raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, f"{name} cannot start: {error.strerror}.") from error


class ProcessLink:
    """This is a link to a child, which shares the server's standard error and must exit when its input closes."""

    def __init__(
        self, name: str, process: asyncio.subprocess.Process, output: asyncio.StreamReader, input: asyncio.StreamWriter
    ) -> None:
        self._name = name
        self._process = process
        self._input = input
        self._output = output

    @classmethod
    async def start(cls, name: str, command: Sequence[str], environment: Mapping[str, str]) -> "ProcessLink":
        process = await spawn(name, command, environment)
        assert process.stdin and process.stdout
        return cls(name, process, process.stdout, process.stdin)

    def send(self, command: Command) -> None:
        line = msgspec.json.encode(command) + b"\n"
        if not self._input.is_closing():
            self._input.write(line)

    async def receive(self) -> Reply:
        try:
            return _REPLY_DECODER.decode(await self._output.readuntil(b"\n"))
        except (asyncio.IncompleteReadError, ConnectionError) as error:
            await self._wait_for_exit()
            status = self._process.returncode
            message = f"{self._name} stopped unexpectedly (exit status {status})."
            raise GatewayError(ErrorCode.NETWORK_ERROR, message) from error
        except (asyncio.LimitOverrunError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise GatewayError(ErrorCode.PARSE_ERROR, f"{self._name} sent an unreadable line.") from error

    async def aclose(self) -> None:
        self._input.close()
        # A bridge must survive a kill at any moment, so there is no gentler first try to wait for.
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        await self._wait_for_exit()

    async def _wait_for_exit(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(MAX_EXIT_SECONDS):
                await self._process.wait()
