"""This program is one of the further workers. Its argument is the descriptor of its socket to the first process."""

import asyncio
import json
import logging
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from gateway.config.settings import load_from_sources
from gateway.config.snapshot import Snapshot
from gateway.server.run import create_service, run_event_loop, serve_as_worker
from gateway.server.workers.pool import WorkerConfig
from gateway.service import Service

log = logging.getLogger("gateway.server.worker_main")

MAX_MESSAGE_BYTES = 64 * 1024 * 1024


async def _follow_first_process(service: Service, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Take each reload, and shut this worker down when the socket closes, as it does however the first process ends."""
    try:
        with suppress(ConnectionError):
            while True:
                line = await reader.readline()
                if not line.endswith(b"\n"):
                    break
                await service.reloader.adopt(json.loads(line))
                writer.write(b"\n")
    except Exception as error:
        log.error("A worker cannot take the new settings (%s), so it makes way for another.", type(error).__name__)
    os.kill(os.getpid(), signal.SIGTERM)


async def _serve(link: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=link, limit=MAX_MESSAGE_BYTES)
    line = await reader.readline()
    if not line.endswith(b"\n"):
        return  # The first process has ended already.
    config = msgspec.convert(json.loads(line), WorkerConfig)
    os.environ.update(config.sources.environ)
    service = create_service(load_from_sources(config.sources, Snapshot(config.initial_texts)))
    service.state.usage_queue.writer.metrics.share_through(Path(config.metrics_folder), is_first=False)
    await service.reloader.adopt(config.texts)
    following = asyncio.create_task(_follow_first_process(service, reader, writer))
    await serve_as_worker(service, socket.socket(fileno=config.listener_descriptor), config.first_process_url)
    following.cancel()


def main() -> None:
    assert sys.platform != "win32"
    signal.signal(signal.SIGHUP, lambda *_: None)  # The first process reloads, and passes the settings on.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
    link = socket.socket(fileno=int(sys.argv[1]))
    link.set_inheritable(False)
    run_event_loop(_serve(link))


main()
