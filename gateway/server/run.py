"""The ways to run the service: as a server, a further worker, a job worker, or inside a command."""

import asyncio
import gc
import logging
import re
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import AsyncIterator, Coroutine
from contextlib import ExitStack, aclosing, asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from bridges.network.locality import is_loopback
from gateway.config.files import ConfigError
from gateway.config.logs import configure_logging
from gateway.config.settings import Settings
from gateway.server import memory
from gateway.server.http import HttpServer, format_url, listen, raise_open_file_limit
from gateway.server.workers.pool import SettingsSources, supervise_worker
from gateway.service import Service

log = logging.getLogger(__name__)
T = TypeVar("T")


def run_event_loop(main: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the fastest event loop that the platform has."""
    memory.share_one_heap()
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


async def run_server(service: Service, origins: SettingsSources) -> None:
    """Serve until a signal, then let the requests in hand finish."""
    settings = service.settings.server
    if not (
        service.state.keyring.by_hash() or is_loopback(settings.host) or service.settings.api_key or settings.no_auth
    ):
        raise ConfigError(
            f"Anyone who can reach {settings.host} could use your models and keys. "
            "Set HOBGATE_API_KEY, run `hobgate keys create`, or pass --no-auth if the network is protected another way."
        )
    if settings.workers > 1 and sys.platform == "win32":
        raise ConfigError("--workers needs Linux or macOS.")
    raise_open_file_limit()
    listeners = [listen(settings.host, settings.port)]
    server = HttpServer(service, service.settings.api_key)
    _announce(service, format_url(listeners[0]))
    # Outermost, because uvicorn raises a signal again once it has handled it, and SIGTERM would skip the clean-up.
    with server.capture_signals(), ExitStack() as stack:
        async with service.running(pull=not settings.no_pull), asyncio.TaskGroup() as tasks:
            if settings.workers > 1:
                listeners.append(listen("127.0.0.1", 0))
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hobgate-")))
                service.state.usage_queue.writer.metrics.share_through(folder, is_first=True)
                for _ in range(settings.workers - 1):
                    tasks.create_task(
                        supervise_worker(origins, listeners[0], format_url(listeners[1]), folder, server.stopping)
                    )
            resuming = tasks.create_task(service.background.keep_adopting_jobs())
            _tune_interpreter()
            await server.serve(listeners)
            resuming.cancel()


async def serve_as_worker(service: Service, listener: socket.socket, first: str) -> None:
    """Serve as a further worker, beside the process that answers at `first`."""
    from gateway.server.workers.proxy import WorkerProxy  # aiohttp would slow every start.

    server = HttpServer(service, service.settings.api_key)
    front = WorkerProxy(server.config.app, service, first, server.open_requests)  # type: ignore[arg-type]
    server.config.app = front.app
    with server.capture_signals():
        async with service.running(pull=False), aclosing(front):
            _tune_interpreter()
            await server.serve([listener])


async def run_job_worker(service: Service) -> None:
    """Run a cluster's jobs until a signal."""
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    async with service.running(pull=not service.settings.server.no_pull):
        await service.background.start()
        log.info(
            "Hobgate takes the jobs of %s (the gate to remote models is %s)",
            service.settings.workspace,
            service.models.gate,
        )
        await stopping.wait()


def _announce(service: Service, url: str) -> None:
    settings, console = service.settings.server, re.sub(r"0\.0\.0\.0|\[::\]", "localhost", url) + "/"
    log.info("Hobgate is at %s/v1 (the gate to remote models is %s)", url, service.models.gate)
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
async def serve_privately(service: Service, api_key: str, *, pull: bool) -> AsyncIterator[str]:
    """Serve on a free loopback port for the length of the block, and give its address."""
    listener = listen("127.0.0.1", 0)
    server = HttpServer(service, api_key)
    async with service.running(pull=pull):
        server.config.load()
        server.lifespan = server.config.lifespan_class(server.config)
        await server.startup([listener])  # Not `serve`, which would take Ctrl-C from the command.
        try:
            yield format_url(listener)
        finally:
            await server.shutdown([listener])


def create_service(settings: Settings) -> Service:
    service = Service(settings)
    service.withdraw_keys()
    configure_logging(service.state.redact, as_json=settings.log.format == "json")
    return service
