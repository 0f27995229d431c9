"""This program is one of the further workers. The first process starts it, and sends it a `WorkerConfig`."""

import os
import signal
import socket
import sys
import threading
from pathlib import Path

import msgspec

from gateway.config.settings import load_settings
from gateway.server.run import create_service, run_event_loop, serve_as_worker
from gateway.server.workers.pool import WorkerConfig


def _stop_when_input_closes() -> None:
    """Shut this worker down when its standard input closes, which it does however the first process ends."""
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    config = msgspec.json.decode(sys.stdin.buffer.readline(), type=WorkerConfig)
    sources = config.sources
    os.environ.update(sources.environ)
    config_file = Path(sources.config) if sources.config else None
    env_file = Path(sources.env_file) if sources.env_file else None
    service = create_service(load_settings(sources.flags, config=config_file, env_file=env_file))
    service.state.usage_queue.writer.metrics.share_through(Path(config.metrics_folder), is_first=False)
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    listener = socket.socket(fileno=config.listener_descriptor)
    run_event_loop(serve_as_worker(service, listener, config.first_process_url))


main()
