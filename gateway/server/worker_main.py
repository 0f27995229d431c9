"""One of the further workers."""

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


def _stop_with_the_first() -> None:
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=WorkerConfig)
    flags, config, env_file, environ = msgspec.structs.astuple(orders.origins)
    os.environ.update(environ)
    settings = load_settings(
        flags, config=Path(config) if config else None, env_file=Path(env_file) if env_file else None
    )
    service = create_service(settings)
    service.state.usage_queue.writer.metrics.share_through(Path(orders.metrics_folder), is_first=False)
    threading.Thread(target=_stop_with_the_first, daemon=True).start()
    run_event_loop(serve_as_worker(service, socket.socket(fileno=orders.listener), orders.first))


main()
