"""This module links by named pipe to a bridge that Windows starts without the server's standard streams."""

import asyncio
import contextlib
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from adapters.bridge.link import MAX_LINE_BYTES, ProcessLink, spawn
from adapters.errors import ErrorCode, GatewayError

MAX_CONNECT_SECONDS = 30
_RETRY_SECONDS = 0.02


async def start_on_pipe(name: str, command: Sequence[str], environment: Mapping[str, str]) -> ProcessLink:
    """Run `command --pipe NAME`, and connect to the pipe that it serves.

    The command may be a launcher, which ends with status 0 and leaves the bridge running.
    """
    with _private_pipe_name() as pipe:
        process = await spawn(name, [*command, "--pipe", pipe], environment, subprocess.DEVNULL)
        try:
            return ProcessLink(name, process, *await _connect(name, process, pipe))
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            raise


@contextlib.contextmanager
def _private_pipe_name() -> Iterator[str]:
    """Give a pipe name that no other user can take first. Outside Windows, the pipe is a Unix socket."""
    if sys.platform == "win32":
        yield f"hobgate-{secrets.token_hex(16)}"
    else:
        with tempfile.TemporaryDirectory(prefix="hobgate-") as folder:
            yield str(Path(folder, "pipe"))


async def _connect(
    name: str, process: asyncio.subprocess.Process, pipe: str
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Keep trying the pipe until it opens. Raise `GatewayError` if the process fails or the time runs out."""
    try:
        async with asyncio.timeout(MAX_CONNECT_SECONDS):
            while not process.returncode:
                with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                    return await _open(pipe)
                await asyncio.sleep(_RETRY_SECONDS)
        problem = f"ended before it opened its pipe (exit status {process.returncode})"
    except TimeoutError:
        problem = f"did not open its pipe within {MAX_CONNECT_SECONDS} seconds"
    except OSError as error:
        problem = f"cannot be reached on its pipe: {error.strerror or error}"
    raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, f"{name} {problem}.")


async def _open(pipe: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    if sys.platform == "win32":
        loop = asyncio.get_running_loop()
        assert isinstance(loop, asyncio.ProactorEventLoop)
        reader = asyncio.StreamReader(MAX_LINE_BYTES)
        protocol = asyncio.StreamReaderProtocol(reader)
        # Typeshed leaves this method out.
        transport, _ = await loop.create_pipe_connection(lambda: protocol, rf"\\.\pipe\{pipe}")  # type: ignore[attr-defined]
        return reader, asyncio.StreamWriter(transport, protocol, reader, loop)
    return await asyncio.open_unix_connection(pipe, limit=MAX_LINE_BYTES)
