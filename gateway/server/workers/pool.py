"""The first process's view of the others."""

import asyncio
import logging
import socket
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from adapters.processes import child_environment, python_module

log = logging.getLogger(__name__)
_STOP_SECONDS = 30


class SettingsSources(msgspec.Struct):
    """What the settings were loaded from."""

    flags: dict[str, Any]
    config: str
    env_file: str
    environ: Mapping[str, str]


class WorkerConfig(msgspec.Struct):
    """Goes on a worker's standard input, since it holds keys. The worker stops when that closes."""

    origins: SettingsSources
    listener: int
    first: str
    """The address at which only the first process answers."""
    metrics_folder: str


async def supervise_worker(
    origins: SettingsSources, listener: socket.socket, first: str, folder: Path, stop: asyncio.Event
) -> None:
    """Run one worker, and another whenever it dies, until `stop` is set and it has finished its requests."""
    orders = msgspec.json.encode(WorkerConfig(origins, listener.fileno(), first, str(folder))) + b"\n"
    stopping = asyncio.create_task(stop.wait())
    while not stop.is_set():
        process = await asyncio.create_subprocess_exec(
            *python_module("gateway.server.worker_main"),
            stdin=subprocess.PIPE,
            env=child_environment({}),
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        assert process.stdin
        process.stdin.write(orders)
        await asyncio.wait([ended := asyncio.create_task(process.wait()), stopping], return_when="FIRST_COMPLETED")
        process.stdin.close()
        if stop.is_set():
            await asyncio.wait([ended], timeout=_STOP_SECONDS)
            with suppress(ProcessLookupError):
                process.kill()
        else:
            log.error("A worker ended with the status %s. Another takes its place.", process.returncode)
            await asyncio.wait([stopping], timeout=1)
