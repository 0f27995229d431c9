"""This module defines the backend of a row that has a `command`. Only a request for a model starts its server."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import TypeAlias

from adapters import delivery
from adapters.base import Adapter, Backend, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import METHODS, Request
from adapters.request import Json
from gateway.config.redaction import Redactor
from gateway.providers.backend import call_backend
from gateway.providers.lazy_backend import LazyBackend
from gateway.providers.listing import MAX_LOCAL_LISTING_SECONDS
from gateway.providers.local_server import LocalServer
from gateway.providers.managed.server import ManagedServer, ServerState
from gateway.providers.plugins import Plugins
from gateway.providers.provider import UNNUMBERED, Provider

MAX_DEATH_NOTICE_SECONDS = 2
"""A request whose connection broke waits this long to learn whether the server has died, and with what output."""

GateCheck: TypeAlias = Callable[[Adapter, Provider, LocalServer], Adapter]
"""This function wraps an adapter in the layers that ask a local server whether it passes prompts on."""


@dataclass(frozen=True)
class _BackendAdapter:
    """This adapter sends any kind of request to a backend."""

    backend: Backend

    def send(self, request: Request) -> Events:
        return call_backend(self.backend, request)


class ManagedBackend:
    """This `Backend` starts its server when a request needs it, and passes the request to the protocol's backend.

    The server has a new address at each start, and can be asked nothing before it. So the gate's check of a local
    server, which is otherwise a layer of the pipeline, is made here.
    """

    def __init__(self, provider: Provider, plugins: Plugins, redact: Redactor, check_gate: GateCheck) -> None:
        assert provider.command
        self._provider = provider
        self._command = provider.command
        self._plugins = plugins
        self._redact = redact
        self._check_gate = check_gate
        self._server: ManagedServer | None = None
        self._backend: LazyBackend | None = None
        self._adapter: Adapter | None = None
        """This leads to `_backend`, which speaks to the latest server that became ready."""
        self._listed_models: list[str] = []
        self._context_sizes: dict[str, int] = {}

    async def send(self, request: Request) -> Events:
        """Start the server if need be, and keep it running until the reply has ended."""
        missing_setting = self._provider.missing_setting()
        if missing_setting:
            raise missing_setting
        if self._server is None or self._server.state == "stopped":
            self._server = ManagedServer(self._provider, self._redact, self._server, self._connect)
        server = self._server
        with server.in_use():
            delivery.mark_unsent()
            await server.wait_until_ready()
            assert self._adapter
            try:
                async with aclosing(self._adapter.send(request)) as events:
                    async for event in events:
                        yield event
            except GatewayError as error:
                if error.code is not ErrorCode.NETWORK_ERROR or error.provider_status:
                    raise
                raise await server.find_failure(MAX_DEATH_NOTICE_SECONDS) or error from None

    chat = send

    async def list_models(self) -> list[str]:
        """Return the names that the row gives, or else those that the server listed when it last started."""
        return list(self._command.models or self._listed_models)

    async def context_sizes(self) -> dict[str, int]:
        """Return the sizes that the server listed when it last started."""
        return self._context_sizes

    async def describe_model(self, model: str) -> Json:
        """Return no description, since the server may not be running."""
        return {}

    def identity(self, model: str) -> str:
        """Return what a name stands for. A server may answer to any name, with whichever model its command loads."""
        return f"{model}@{self._command.digest}"

    def server_state(self, model: str) -> ServerState:
        return self._server.state if self._server else "stopped"

    async def aclose(self) -> None:
        """Stop the server."""
        if self._server:
            await self._server.aclose()
        if self._backend:
            await self._backend.aclose()

    async def _connect(self, provider: Provider) -> None:
        """Send requests to the provider's new address from now on, and learn which models are there."""
        if self._backend:
            await self._backend.aclose()
        backend = LazyBackend(provider, UNNUMBERED, self._plugins)
        self._backend = backend
        self._adapter = _BackendAdapter(backend)
        local_server = provider.servers.get(UNNUMBERED)
        if local_server:
            self._adapter = self._check_gate(self._adapter, provider, local_server)
        with suppress(GatewayError, TimeoutError):  # A server need not list its models.
            async with asyncio.timeout(MAX_LOCAL_LISTING_SECONDS):
                self._listed_models = await backend.list_models()
                self._context_sizes = await backend.context_sizes()


# Only the protocol's backend knows which kinds of request it serves, so `ManagedBackend` has the method of every kind.
for _method in METHODS.values():
    setattr(ManagedBackend, _method, ManagedBackend.send)
