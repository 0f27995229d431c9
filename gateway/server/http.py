"""This module runs the application on uvicorn, and opens its sockets."""

import asyncio
import logging
import socket
import sys
import time
from contextlib import suppress
from types import FrameType

import uvicorn

from gateway.api.app import create_app
from gateway.api.interruption import Interruptible
from gateway.config.files import ConfigError
from gateway.server import memory
from gateway.server.connections import ClientConnection, close_stalled
from gateway.service import Service

log = logging.getLogger(__name__)
MAX_DRAIN_SECONDS = 20
MIN_OPEN_FILES = 10_240


class HttpServer(uvicorn.Server):
    """This is uvicorn's server, but a request that outlasts the shutdown gets an error and no dropped connection."""

    def __init__(self, service: Service, api_key: str | None) -> None:
        self.open_requests: set[Interruptible] = set()
        self._watchers: set[Interruptible] = set()
        """These requests only follow a job. The job goes on at the next start, so they are not waited for."""
        self._drain_until = float("inf")
        self._maintenance_tasks: list[asyncio.Task[None]] = []
        self.stopping = asyncio.Event()
        config = uvicorn.Config(
            create_app(service, api_key, self.open_requests, self._watchers),
            interface="asgi3",
            http=ClientConnection,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # Clients keep a connection for less than this, so they close it first.
            timeout_graceful_shutdown=MAX_DRAIN_SECONDS + 3,
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Begin the shutdown at the first signal, and stop waiting for open requests at the second."""
        if self.should_exit:
            self._drain_until = 0
        else:
            super().handle_exit(sig, frame)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._maintenance_tasks = [
            asyncio.create_task(close_stalled(self.server_state.connections)),
            asyncio.create_task(memory.release_free_memory(self.server_state.tasks)),
        ]

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.stopping.set()
        for task in self._maintenance_tasks:
            task.cancel()
        await asyncio.gather(super().shutdown(sockets), self._drain())

    async def _drain(self) -> None:
        """Wait a while for the open requests to finish, and then interrupt those that are left."""
        self._drain_until = min(self._drain_until, time.monotonic() + MAX_DRAIN_SECONDS)
        for watcher in self._watchers:
            watcher.interrupt()
        if self.open_requests:
            log.info("Waiting up to %d s for open requests. Ctrl-C again ends them now.", MAX_DRAIN_SECONDS)
        # This loop polls, because a signal handler cannot set an asyncio event.
        while self.open_requests and time.monotonic() < self._drain_until:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        for request in self.open_requests:
            request.interrupt()


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket, or raise `ConfigError`. The port 0 stands for any free port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def format_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def raise_open_file_limit() -> None:
    """Allow many connections. An open request takes two descriptors, and the usual limit is 1,024, or 256 on macOS."""
    if sys.platform != "win32":
        import resource

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = min(hard_limit, MIN_OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, wanted), hard_limit))
