"""A child process whose output is bounded, and that leaves nothing running."""

import asyncio
import codecs
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

MOST_OUTPUT = 1_000_000
_EXIT_POLL_SECONDS = 0.02


class Finished(NamedTuple):
    status: int | None
    """None if it was stopped for printing too much."""
    output: str
    """Standard output and standard error, as they came."""


async def run_process(
    command: list[str], folder: Path, variables: Mapping[str, str], on_output: Callable[[str], None]
) -> Finished:
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=subprocess.DEVNULL if sys.platform == "win32" else subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=folder,
        env=variables,
        start_new_session=sys.platform != "win32",
    )
    assert process.stdout
    pieces: list[str] = []
    reading = asyncio.create_task(_read(process.stdout, pieces, on_output))
    try:
        # Not `wait`, which would also wait for a background job that holds the pipe open.
        while process.returncode is None and not (reading.done() and not reading.result()):  # noqa: ASYNC110
            await asyncio.sleep(_EXIT_POLL_SECONDS)
    finally:
        kill_all(process.pid)
        if process.stdin:
            process.stdin.close()
        await asyncio.wait([reading], timeout=2)
        is_whole = not reading.done() or reading.result()
        reading.cancel()
    return Finished(process.returncode if is_whole else None, "".join(pieces))


async def _read(stream: asyncio.StreamReader, pieces: list[str], on_output: Callable[[str], None]) -> bool:
    """False if there was too much."""
    decoder, size = codecs.getincrementaldecoder("utf-8")("replace"), 0
    while data := await stream.read(1 << 16):
        pieces.append(decoder.decode(data[: MOST_OUTPUT - size]))
        on_output(pieces[-1])
        if (size := size + len(data)) > MOST_OUTPUT:
            return False
    return True


def kill_all(pid: int) -> None:
    """The group, and any descendant that has left it."""
    descendants = []
    with suppress(psutil.Error):
        descendants = [*(parent := psutil.Process(pid)).children(recursive=True), parent]
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
