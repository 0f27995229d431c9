"""This module takes a provider's server through one life: from its start, until it is idle, dies or is stopped."""

import asyncio
import logging
import math
import time
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress
from contextvars import Context
from typing import Any, Literal

from adapters.errors import ErrorCode, GatewayError
from gateway.config.redaction import Redactor
from gateway.providers.backend import to_public_error
from gateway.providers.lazy_backend import LazyBackend
from gateway.providers.listing import MAX_LOCAL_LISTING_SECONDS
from gateway.providers.managed.launch import Launch
from gateway.providers.managed.ports import find_free_port, is_in_use
from gateway.providers.managed.process import ServerProcess
from gateway.providers.managed.readiness import wait_until_ready
from gateway.providers.plugins import Plugins
from gateway.providers.provider import UNNUMBERED, Provider
from gateway.providers.registry import at_address
from gateway.providers.row import PORT_PLACEHOLDER

log = logging.getLogger(__name__)

ServerState = Literal["starting", "ready", "stopped"]


class ManagedServer:
    """This class starts a server at once, in a task of its own, which no request's cancellation reaches.

    A server that has stopped stays so. Its successor waits for it to end, so that a model is never in memory twice.
    """

    def __init__(
        self, provider: Provider, plugins: Plugins, redact: Redactor, previous: "ManagedServer | None"
    ) -> None:
        self.launch: Launch = Launch.of(provider)
        self.base_url = ""
        """This is the server's real address, once it is ready."""
        self.listed_models: list[str] = []
        self.context_sizes: dict[str, int] = {}
        if previous and previous.launch == self.launch:
            self.listed_models = previous.listed_models
            self.context_sizes = previous.context_sizes
        self.is_replaced = False
        """If this is true, the server gets no new request, and stops after its last one."""
        self._previous = previous
        self._provider = provider
        self._plugins = plugins
        self._redact = redact
        self._name = f"The server of '{provider.prefix}'"
        self.state: ServerState = "starting"
        self._failure: GatewayError | None = None
        self._open_requests = 0
        self._idle_timer: asyncio.TimerHandle | None = None
        loop = asyncio.get_running_loop()
        self._ready: asyncio.Future[None] = loop.create_future()
        self._stop_requested: asyncio.Future[None] = loop.create_future()
        # In the caller's context, the server's own connections would mark the caller's prompt as sent.
        self._task = asyncio.create_task(self._run(), context=Context())

    @property
    def has_ended(self) -> bool:
        return self._task.done()

    def follow(self, provider: Provider) -> None:
        """Take the timeouts of a reloaded row that has the same launch."""
        old_idle_seconds = self._provider.row.stop_after_idle
        self._provider = provider
        if provider.row.stop_after_idle != old_idle_seconds:
            self._reset_idle_timer()

    def stop_after_work(self) -> None:
        """Stop the server as soon as it has no request."""
        self.is_replaced = True
        self._reset_idle_timer()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the server from being stopped as idle during the block."""
        self._open_requests += 1
        self._reset_idle_timer()
        try:
            yield
        finally:
            self._open_requests -= 1
            self._reset_idle_timer()

    async def wait_until_ready(self) -> None:
        """Return once the server is ready, or raise `GatewayError` with the reason why it never will be."""
        if not self._ready.done():
            await asyncio.wait([self._ready, self._task], return_when=asyncio.FIRST_COMPLETED)
        if not self._ready.done():
            raise self._start_error()

    async def find_failure(self, timeout_seconds: float) -> GatewayError | None:
        """Return why the server has died, or None if it is still running after the wait."""
        await asyncio.wait([self._task], timeout=timeout_seconds)
        return self._failure.reworded(self._failure.message) if self._failure else None

    async def aclose(self) -> None:
        """Stop the server, and wait until its processes have ended."""
        self._request_stop()
        if self._previous:
            await self._previous.aclose()
        await asyncio.wait([self._task])

    def _start_error(self) -> GatewayError:
        """Return one request's own copy of the reason why the server did not start."""
        failure = self._failure or GatewayError(ErrorCode.NETWORK_ERROR, "Hobgate is shutting down. Try again.")
        error = failure.reworded(failure.message)
        error.is_final = True  # A retry would load the model again, only to fail in the same way.
        return error

    def _request_stop(self) -> None:
        self.state = "stopped"
        if not self._stop_requested.done():
            self._stop_requested.set_result(None)

    def _reset_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
            self._idle_timer = None
        seconds = self._provider.row.stop_after_idle
        if self.is_replaced and not self._open_requests:
            self._request_stop()
        elif self.state == "ready" and not self._open_requests and math.isfinite(seconds):
            self._idle_timer = asyncio.get_running_loop().call_later(seconds, self._request_stop, context=Context())

    async def _run(self) -> None:
        try:
            if self._previous:
                self._previous.stop_after_work()
                await asyncio.wait([self._previous._task])  # The timeouts of its requests bound this wait.
                self._previous = None
            if not self._stop_requested.done():
                await self._run_process()
                log.info("%s has stopped.", self._name)
        except Exception as error:
            self._failure = to_public_error(error, self._redact)
            log.warning("%s", self._failure)
        finally:
            self.state = "stopped"
            self._reset_idle_timer()

    async def _run_process(self) -> None:
        """Return once the server has been stopped as asked. Raise `GatewayError` if it fails to start, or dies."""
        row = self._provider.row
        command = self._provider.command
        assert command
        program = await asyncio.to_thread(command.find_program)
        port = str(find_free_port())
        provider = at_address(self._provider, row.base_url.replace(PORT_PLACEHOLDER, port))
        if await is_in_use(provider.endpoints[UNNUMBERED].base_url):
            advice = f"Stop it, or write {PORT_PLACEHOLDER} for the port in `command` and `base_url`."
            message = f"{self._name} cannot start, since another program listens at its address. {advice}"
            raise GatewayError(ErrorCode.NETWORK_ERROR, message)
        log.info("%s is starting: %s", self._name, program)
        arguments = [program, *command.arguments_for(port)]
        process = await ServerProcess.start(self._name, arguments, command.environment_for(port), command.folder)
        try:
            problem = await self._supervise(process, provider)
        finally:
            self.state = "stopped"
            await process.stop()
        if problem:
            raise problem.reworded(f"{problem} {process.describe_output(self._redact)}")

    async def _supervise(self, process: ServerProcess, provider: Provider) -> GatewayError | None:
        """Wait until the process has to be stopped, and return what went wrong, if anything did."""
        start_timeout = provider.row.start_timeout
        endings: list[asyncio.Future[Any]] = [process.ended, self._stop_requested]
        preparing = asyncio.create_task(self._prepare(provider))
        try:
            await asyncio.wait([preparing, *endings], timeout=start_timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            preparing.cancel()
        if preparing.done():
            preparing.result()
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        if self._stop_requested.done():
            return None
        if not process.ended.done():
            return self._timeout_error()
        if self._ready.done():
            message = f"{self._name} {process.describe_exit()}. The next request starts it again."
        else:
            message = f"{self._name} {process.describe_exit()} before it was ready."
        return GatewayError(ErrorCode.NETWORK_ERROR, message)

    def _timeout_error(self) -> GatewayError:
        """Return the error for a server that was not ready in time. It names the path, which may be the mistake."""
        row = self._provider.row
        place = f"its `ready_path`, {row.ready_path}," if row.ready_path else row.base_url
        cause = f"{self._name} was not ready at {place} after {row.start_timeout:g} s."
        return GatewayError(ErrorCode.TIMEOUT, f"{cause} If it needs longer, raise `start_timeout` in its row.")

    async def _prepare(self, provider: Provider) -> None:
        """Wait for the server to load its model, and then let the requests through."""
        started_at = time.monotonic()
        await wait_until_ready(provider.endpoints[UNNUMBERED], provider.row.ready_path)
        await self._list_models(provider)
        self.base_url = provider.endpoints[UNNUMBERED].base_url
        log.info("%s is ready after %.1f s.", self._name, time.monotonic() - started_at)
        if self.state == "starting":
            self.state = "ready"
            self._ready.set_result(None)
            self._reset_idle_timer()

    async def _list_models(self, provider: Provider) -> None:
        async with aclosing(LazyBackend(provider, UNNUMBERED, self._plugins)) as backend:
            with suppress(GatewayError, TimeoutError):  # A server need not list its models.
                async with asyncio.timeout(MAX_LOCAL_LISTING_SECONDS):
                    self.listed_models = await backend.list_models()
                    self.context_sizes = await backend.context_sizes()
