"""This module runs the service: as a server, as a further worker, as a job worker, or inside a command."""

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
from gateway.server.workers.pool import WorkerConfig, WorkerPool
from gateway.service import Service
from gateway.service.watcher import SettingsWatcher

log = logging.getLogger(__name__)
T = TypeVar("T")


def run_event_loop(main: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the fastest event loop that the platform has."""
    memory.share_one_heap()
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def create_service(settings: Settings) -> Service:
    """Build the service for a long-running process, take its keys out of the environment, and set up its log."""
    service = Service(settings)
    service.withdraw_keys()
    configure_logging(service.state.redact, as_json=settings.log.format == "json")
    return service


async def run_server(service: Service) -> None:
    """Serve until a signal arrives, and then let the open requests finish."""
    settings = service.settings.server
    _check_server_settings(service)
    raise_open_file_limit()
    public_listener = listen(settings.host, settings.port)
    listeners = [public_listener]
    server = HttpServer(service, service.settings.api_key)
    watcher = _create_watcher(service)
    _announce(service, format_url(public_listener))
    # Signals are captured outermost. uvicorn raises one again once it has handled it, and SIGTERM skips any clean-up.
    with server.capture_signals(), ExitStack() as stack:
        async with service.running(pull=not settings.no_pull), asyncio.TaskGroup() as tasks:
            if settings.workers > 1:
                private_listener = listen("127.0.0.1", 0)
                listeners.append(private_listener)
                metrics_folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hobgate-"))
                service.state.usage_queue.writer.metrics.share_through(Path(metrics_folder), is_first=True)
                pool = _create_pool(service, public_listener, format_url(private_listener), metrics_folder)
                for _ in range(settings.workers - 1):
                    tasks.create_task(pool.supervise_worker(server.stopping))
            adopting = tasks.create_task(service.background.keep_adopting_jobs())
            watching = tasks.create_task(watcher.run())
            _tune_interpreter()
            await server.serve(listeners)
            adopting.cancel()
            watching.cancel()


def _create_watcher(service: Service) -> SettingsWatcher:
    """Return a watcher of the settings files, which SIGHUP also sets off."""
    watcher = SettingsWatcher(service.reloader, service.background.agent_writes)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, lambda *_: watcher.request_reload())
    return watcher


def _create_pool(service: Service, listener: socket.socket, first_process_url: str, metrics_folder: str) -> WorkerPool:
    """Return the pool of further workers, to which every reload is passed on."""
    texts = service.settings.snapshot.texts
    config = WorkerConfig(service.settings.sources, texts, texts, listener.fileno(), first_process_url, metrics_folder)
    pool = WorkerPool(config)
    service.reloader.share_texts = pool.share_texts
    return pool


def _check_server_settings(service: Service) -> None:
    """Raise `ConfigError` if the server would be open to the network by accident, or cannot have its workers."""
    settings = service.settings.server
    has_keys = service.state.keyring.by_hash() or service.settings.api_key
    if not (has_keys or is_loopback(settings.host) or settings.no_auth):
        raise ConfigError(
            f"Anyone who can reach {settings.host} could use your models and keys. "
            "Set HOBGATE_API_KEY, run `hobgate keys create`, or pass --no-auth if the network is protected another way."
        )
    if settings.workers > 1 and sys.platform == "win32":
        raise ConfigError("--workers needs Linux or macOS.")


async def serve_as_worker(service: Service, listener: socket.socket, first_process_url: str) -> None:
    """Serve as a further worker, which forwards to the first process whatever it cannot serve itself."""
    from gateway.server.workers.proxy import WorkerProxy  # Importing aiohttp would slow every start.

    server = HttpServer(service, service.settings.api_key)
    proxy = WorkerProxy(server.config.app, service, first_process_url, server.open_requests)  # type: ignore[arg-type]
    server.config.app = proxy.app
    with server.capture_signals():
        async with service.running(pull=False), aclosing(proxy):
            _tune_interpreter()
            await server.serve([listener])


async def run_job_worker(service: Service) -> None:
    """Run a cluster's jobs until a signal arrives."""
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    watcher = _create_watcher(service)
    async with service.running(pull=not service.settings.server.no_pull):
        await service.background.start()
        log.info(
            "Hobgate takes the jobs of %s (the gate to remote models is %s)",
            service.settings.workspace,
            service.latest_models.gate,
        )
        watching = asyncio.create_task(watcher.run())
        await stopping.wait()
        watching.cancel()


def _announce(service: Service, url: str) -> None:
    """Log the server's address, and open its console if that was asked for.

    The socket is listening by now, so a client that connects at once only waits for the service to open.
    """
    settings = service.settings
    console = re.sub(r"0\.0\.0\.0|\[::\]", "localhost", url) + "/"
    log.info("Hobgate is at %s/v1 (the gate to remote models is %s)", url, service.latest_models.gate)
    log.info("Its console is at %s", console)
    _announce_privacy(service)
    if settings.recordings:
        log.info("Replaying from %s" if settings.server.replay else "Recording to %s", settings.recordings)
    if settings.server.open:
        # This runs in a thread, because opening a browser that lives in the terminal would never return.
        threading.Thread(target=webbrowser.open, args=[console], daemon=True).start()


def _announce_privacy(service: Service) -> None:
    """Log what is hidden from remote models or, if prompts may leave as they are, how to change that."""
    privacy = service.settings.privacy
    gate = service.latest_models.gate
    if privacy.is_on:
        kinds = [*privacy.kinds, "your terms"] if privacy.terms else privacy.kinds
        log.info("Kept from remote models (action: %s): %s", privacy.action, ", ".join(kinds))
    elif gate.open_for_all or gate.open_for:
        log.info("Prompts go to remote models as they are. To hide keys and passwords in them, add --hide secrets")


def _tune_interpreter() -> None:
    """Turn off bookkeeping that costs every request some time. Call this once the service is built."""
    # The loop would track each async generator, to close it at exit. Every layer is one, and its caller closes it.
    sys.set_asyncgen_hooks(firstiter=None)
    gc.freeze()  # What exists by now lives for ever, and need not be scanned again.
    gc.set_threshold(20_000)  # A few requests in flight would pass the default of 700, and they are no garbage.


@asynccontextmanager
async def serve_privately(service: Service, api_key: str, *, pull: bool) -> AsyncIterator[str]:
    """Serve on a free loopback port for the length of the block, and yield its address."""
    listener = listen("127.0.0.1", 0)
    server = HttpServer(service, api_key)
    async with service.running(pull=pull):
        server.config.load()
        server.lifespan = server.config.lifespan_class(server.config)
        await server.startup([listener])  # `serve` would take Ctrl-C away from the command.
        try:
            yield format_url(listener)
        finally:
            await server.shutdown([listener])
