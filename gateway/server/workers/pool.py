"""This module starts the further workers from the first process, sends them the settings, and replaces any that dies.

Each worker has a socket to the first process. It gets a line of JSON with its `WorkerConfig`, and then a line of
`FileTexts` for each reload, which it answers with an empty line. It stops when the socket closes.
"""

import asyncio
import json
import logging
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import msgspec

from adapters.instance import INSTANCE_VARIABLE, get_instance_id
from adapters.processes import child_environment, python_module
from gateway.config.snapshot import FileTexts, SettingsSources

log = logging.getLogger(__name__)
MAX_STOP_SECONDS = 30
MAX_RELOAD_SECONDS = 45


class WorkerConfig(msgspec.Struct, frozen=True):
    """A worker reads this from its socket, and not from its arguments or environment, since it holds keys."""

    sources: SettingsSources
    initial_texts: FileTexts
    """These are the files that the server started with, which give the settings that need a restart."""
    texts: FileTexts
    """These are the files in force. Those on the disk may have a mistake by now."""
    listener_descriptor: int
    first_process_url: str
    """Only the first process answers at this address."""
    metrics_folder: str


class _Worker:
    """This class holds one worker's process, and the socket that leads to it."""

    def __init__(
        self, process: "subprocess.Popen[bytes]", reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._process = process
        self._writer = writer
        self._unanswered = 0
        self._is_up_to_date = asyncio.Event()
        self.ended = asyncio.create_task(self._read_answers(reader))

    def send(self, message: WorkerConfig | FileTexts) -> None:
        if not self.ended.done() and not self._writer.is_closing():
            # A variable or a path that is not valid UTF-8 survives the standard library's JSON, and not msgspec's.
            self._writer.write(json.dumps(message, default=msgspec.structs.asdict).encode() + b"\n")

    async def reload(self, texts: FileTexts) -> None:
        """Return once the worker has these settings, or has ended. One that does not answer in time is killed."""
        if self.ended.done():
            return
        self._unanswered += 1
        self._is_up_to_date.clear()
        self.send(texts)
        try:
            await asyncio.wait_for(self._is_up_to_date.wait(), MAX_RELOAD_SECONDS)
        except TimeoutError:
            log.error("A worker did not take the new settings within %d s, so it is stopped.", MAX_RELOAD_SECONDS)
            self._process.kill()

    async def stop(self) -> int:
        """Let the worker finish its requests, and return its exit status."""
        self._writer.close()
        deadline = time.monotonic() + MAX_STOP_SECONDS
        # This loop polls, since a thread for each worker would leave none for the requests that are still open.
        while self._process.poll() is None and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        self._process.kill()
        return await asyncio.to_thread(self._process.wait)

    async def _read_answers(self, reader: asyncio.StreamReader) -> None:
        with suppress(OSError):
            while await reader.readline():
                self._unanswered -= 1
                if not self._unanswered:
                    self._is_up_to_date.set()
        self._is_up_to_date.set()


class WorkerPool:
    """This class runs the further workers, all with the same settings."""

    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self._workers: set[_Worker] = set()

    async def share_texts(self, texts: FileTexts) -> None:
        """Return once every worker has these settings. A worker that starts later gets them too."""
        self._config = msgspec.structs.replace(self._config, texts=texts)
        await asyncio.gather(*(worker.reload(texts) for worker in self._workers))

    async def supervise_worker(self, stop: asyncio.Event) -> None:
        """Run one worker, and another whenever it dies, until `stop` is set and it has finished its requests."""
        stopping = asyncio.create_task(stop.wait())
        while not stop.is_set():
            own_end, workers_end = socket.socketpair()
            with workers_end:
                process = await asyncio.to_thread(_spawn, workers_end.fileno(), self._config.listener_descriptor)
            worker = _Worker(process, *await asyncio.open_connection(sock=own_end))
            worker.send(self._config)
            self._workers.add(worker)
            await asyncio.wait([worker.ended, stopping], return_when="FIRST_COMPLETED")
            self._workers.remove(worker)
            status = await worker.stop()
            if not stop.is_set():
                log.error("A worker ended with the status %s. Another takes its place.", status)
                await asyncio.wait([stopping], timeout=1)


def _spawn(socket_descriptor: int, listener_descriptor: int) -> "subprocess.Popen[bytes]":
    """Start a worker with SIGHUP blocked, so that one sent to all of Hobgate's processes cannot end it as it starts.

    The worker inherits this thread's mask. One that the event loop started would not.
    """
    assert sys.platform != "win32"
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        return subprocess.Popen(
            python_module("gateway.server.worker_main", str(socket_descriptor)),
            stdin=subprocess.DEVNULL,
            env=child_environment({}) | {INSTANCE_VARIABLE: get_instance_id()},
            pass_fds=[socket_descriptor, listener_descriptor],
            start_new_session=True,
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
