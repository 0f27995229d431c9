"""This module starts the further workers from the first process, and replaces any that dies."""

import asyncio
import logging
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from adapters.instance import INSTANCE_VARIABLE, get_instance_id
from adapters.processes import child_environment, python_module

log = logging.getLogger(__name__)
MAX_STOP_SECONDS = 30


class SettingsSources(msgspec.Struct):
    """This holds what the settings were loaded from, so that a worker can load the same ones."""

    flags: dict[str, Any]
    config: str
    env_file: str
    environ: Mapping[str, str]


class WorkerConfig(msgspec.Struct):
    """A worker reads this from its standard input, and not from its arguments or environment, since it holds keys."""

    sources: SettingsSources
    listener_descriptor: int
    first_process_url: str
    """Only the first process answers at this address."""
    metrics_folder: str


async def supervise_worker(config: WorkerConfig, stop: asyncio.Event) -> None:
    """Run one worker, and another whenever it dies, until `stop` is set and it has finished its requests."""
    stopping = asyncio.create_task(stop.wait())
    while not stop.is_set():
        process = await asyncio.create_subprocess_exec(
            *python_module("gateway.server.worker_main"),
            stdin=subprocess.PIPE,
            env=child_environment({}) | {INSTANCE_VARIABLE: get_instance_id()},
            pass_fds=[config.listener_descriptor],
            start_new_session=True,
        )
        assert process.stdin
        process.stdin.write(msgspec.json.encode(config) + b"\n")
        ended = asyncio.create_task(process.wait())
        await asyncio.wait([ended, stopping], return_when="FIRST_COMPLETED")
        process.stdin.close()  # This tells a worker that is still running to stop.
        if stop.is_set():
            await asyncio.wait([ended], timeout=MAX_STOP_SECONDS)
            with suppress(ProcessLookupError):
                process.kill()
        else:
            log.error("A worker ended with the status %s. Another takes its place.", process.returncode)
            await asyncio.wait([stopping], timeout=1)
