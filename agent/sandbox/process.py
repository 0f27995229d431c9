"""This module runs a child process whose output is bounded, and that leaves nothing running."""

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

MAX_OUTPUT_BYTES = 1_000_000
MAX_DRAIN_SECONDS = 2
_EXIT_POLL_SECONDS = 0.02
_READ_BYTES = 1 << 16


class Finished(NamedTuple):
    """This class holds the result of a process that has ended."""

    status: int | None
    """The exit status, or None if the process was stopped for printing too much."""
    output: str
    """Standard output and standard error, in the order in which they came."""


async def run_process(
    command: list[str], folder: Path, variables: Mapping[str, str], on_output: Callable[[str], None]
) -> Finished:
    """Run the command in `folder`, and pass its output to `on_output` as it comes.

    Every process that the command started is killed when it ends, prints too much, or this call is cancelled.
    """
    process = await asyncio.create_subprocess_exec(
        *command,
        # The sandbox's launcher watches this pipe, and kills the command if the server dies.
        stdin=subprocess.DEVNULL if sys.platform == "win32" else subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=folder,
        env=variables,
        start_new_session=sys.platform != "win32",
    )
    assert process.stdout
    chunks: list[str] = []
    reader = asyncio.create_task(_read_output(process.stdout, chunks, on_output))

    def has_overflowed() -> bool:
        return reader.done() and not reader.result()

    try:
        # The loop polls, because `process.wait` would also wait for a background job that holds the pipe open.
        while process.returncode is None and not has_overflowed():  # noqa: ASYNC110
            await asyncio.sleep(_EXIT_POLL_SECONDS)
    finally:
        kill_process_tree(process.pid)
        if process.stdin:
            process.stdin.close()
        await asyncio.wait([reader], timeout=MAX_DRAIN_SECONDS)
        status = None if has_overflowed() else process.returncode
        reader.cancel()
    return Finished(status, "".join(chunks))


async def _read_output(stream: asyncio.StreamReader, chunks: list[str], on_output: Callable[[str], None]) -> bool:
    """Append the stream's text to `chunks`. Return True at its end, or False as soon as it passes the limit."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    size = 0
    while data := await stream.read(_READ_BYTES):
        text = decoder.decode(data[: MAX_OUTPUT_BYTES - size])
        chunks.append(text)
        on_output(text)
        size += len(data)
        if size > MAX_OUTPUT_BYTES:
            return False
    return True


def kill_process_tree(pid: int) -> None:
    """Kill the process, its process group, and any descendant that has left the group."""
    processes = []
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        processes = [*parent.children(recursive=True), parent]
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
