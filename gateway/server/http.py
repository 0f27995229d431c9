"""The app on uvicorn, and its sockets."""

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
_DRAIN_SECONDS = 20


class HttpServer(uvicorn.Server):
    """At shutdown, requests that do not finish in time get an error in our shape, not a dropped connection."""

    def __init__(self, service: Service, api_key: str | None) -> None:
        self.open_requests: set[Interruptible] = set()
        self._watchers: set[Interruptible] = set()
        """Requests that only follow a job. It goes on at the next start, so they are not waited for."""
        self._drain_until = float("inf")
        self._upkeep: list[asyncio.Task[None]] = []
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
            timeout_keep_alive=75,  # Longer than clients keep a connection, so that they close it first.
            timeout_graceful_shutdown=_DRAIN_SECONDS + 3,
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit:
            self._drain_until = 0
        else:
            super().handle_exit(sig, frame)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._upkeep = [
            asyncio.create_task(close_stalled(self.server_state.connections)),
            asyncio.create_task(memory.release_free_memory(self.server_state.tasks)),
        ]

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.stopping.set()
        for task in self._upkeep:
            task.cancel()
        await asyncio.gather(super().shutdown(sockets), self._drain())

    async def _drain(self) -> None:
        self._drain_until = min(self._drain_until, time.monotonic() + _DRAIN_SECONDS)
        for watcher in self._watchers:
            watcher.interrupt()
        if self.open_requests:
            log.info("Waiting up to %d s for open requests. Ctrl-C again ends them now.", _DRAIN_SECONDS)
        # A signal handler cannot set an asyncio event.
        while self.open_requests and time.monotonic() < self._drain_until:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        for request in self.open_requests:
            request.interrupt()


def listen(host: str, port: int) -> socket.socket:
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
    """A request in hand takes two descriptors, and the usual limit is 1,024, or 256 on macOS."""
    if sys.platform != "win32":
        import resource

        now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(now, min(most, 10_240)), most))
