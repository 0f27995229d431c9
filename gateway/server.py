"""Runs the app on uvicorn."""

import asyncio
import gc
import logging
import re
import signal
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import AsyncIterator, Coroutine
from contextlib import ExitStack, aclosing, asynccontextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

import uvicorn

from gateway.app import create_app
from gateway.config.files import ConfigError
from gateway.providers.locality import is_loopback
from gateway.routes.interruption import Interruptible
from gateway.service import Service
from gateway.workers.pool import Origins, keep_running

log = logging.getLogger(__name__)
T = TypeVar("T")
_DRAIN_SECONDS = 20


def run(main: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the fastest event loop that the platform has."""
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


async def serve(service: Service, origins: Origins) -> None:
    """Serve until a signal, then let the requests in hand finish."""
    settings = service.settings.server
    if not (service.keyring.by_hash() or is_loopback(settings.host) or service.settings.api_key or settings.no_auth):
        raise ConfigError(
            f"Anyone who can reach {settings.host} could use your models and keys. "
            "Set HOBGATE_API_KEY, run `hobgate keys create`, or pass --no-auth if the network is protected another way."
        )
    if settings.workers > 1 and sys.platform == "win32":
        raise ConfigError("--workers needs Linux or macOS.")
    allow_many_connections()
    listeners = [_listen(settings.host, settings.port)]
    server = _Server(service, service.settings.api_key)
    _announce(service, _url(listeners[0]))
    # Outermost, because uvicorn raises a signal again once it has handled it, and SIGTERM would skip the clean-up.
    with server.capture_signals(), ExitStack() as stack:
        async with service.running(pull=not settings.no_pull), asyncio.TaskGroup() as tasks:
            if settings.workers > 1:
                listeners.append(_listen("127.0.0.1", 0))
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hobgate-")))
                service.ledger.books.metrics.share_through(folder, is_first=True)
                for _ in range(settings.workers - 1):
                    tasks.create_task(keep_running(origins, listeners[0], _url(listeners[1]), folder, server.stopping))
            resuming = tasks.create_task(service.agents.resume())
            _tune_interpreter()
            await server.serve(listeners)
            resuming.cancel()


async def assist(service: Service, listener: socket.socket, first: str) -> None:
    """Serve as a further worker, beside the process that answers at `first`."""
    from gateway.workers.front import Front  # aiohttp would slow every start.

    server = _Server(service, service.settings.api_key)
    front = Front(server.config.app, service, first, server.open_requests)  # type: ignore[arg-type]
    server.config.app = front.app
    with server.capture_signals():
        async with service.running(pull=False), aclosing(front):
            _tune_interpreter()
            await server.serve([listener])


async def work(service: Service) -> None:
    """Run a cluster's jobs until a signal."""
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    async with service.running(pull=not service.settings.server.no_pull):
        await service.agents.call(lambda runtime: asyncio.sleep(0))
        log.info(
            "Hobgate takes the jobs of %s (the gate to remote models is %s)", service.settings.workspace, service.gate
        )
        await stopping.wait()


def allow_many_connections() -> None:
    """A request in hand takes two descriptors, and the usual limit is 1,024, or 256 on macOS."""
    if sys.platform != "win32":
        import resource

        now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(now, min(most, 10_240)), most))


def _announce(service: Service, url: str) -> None:
    settings, console = service.settings.server, re.sub(r"0\.0\.0\.0|\[::\]", "localhost", url) + "/"
    log.info("Hobgate is at %s/v1 (the gate to remote models is %s)", url, service.gate)
    log.info("Its console is at %s", console)
    if folder := service.settings.recordings:
        log.info("Replaying from %s" if settings.replay else "Recording to %s", folder)
    if settings.open:  # A browser in the terminal would never return.
        threading.Thread(target=webbrowser.open, args=[console], daemon=True).start()


def _tune_interpreter() -> None:
    # The loop would list each generator, to close it at exit. Every layer is one, and is closed by the one above.
    sys.set_asyncgen_hooks(firstiter=None)
    gc.freeze()  # What exists by now lives for ever, and need not be scanned again.
    gc.set_threshold(20_000)  # The usual 700 is passed by a few requests in flight, which are no garbage.


@asynccontextmanager
async def serving_privately(service: Service, api_key: str, *, pull: bool) -> AsyncIterator[str]:
    """Serve on a free loopback port for the length of the block, and give its address."""
    listener = _listen("127.0.0.1", 0)
    server = _Server(service, api_key)
    async with service.running(pull=pull):
        server.config.load()
        server.lifespan = server.config.lifespan_class(server.config)
        await server.startup([listener])  # Not `serve`, which would take Ctrl-C from the command.
        try:
            yield _url(listener)
        finally:
            await server.shutdown([listener])


class _Server(uvicorn.Server):
    """At shutdown, requests that do not finish in time get an error in our shape, not a dropped connection."""

    def __init__(self, service: Service, api_key: str | None) -> None:
        self.open_requests: set[Interruptible] = set()
        self._watchers: set[Interruptible] = set()
        """Requests that only follow a job. It goes on at the next start, so they are not waited for."""
        self._drain_until = float("inf")
        self.stopping = asyncio.Event()
        config = uvicorn.Config(
            create_app(service, api_key, self.open_requests, self._watchers),
            interface="asgi3",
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

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.stopping.set()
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


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
