"""This module defines the backend of a row that has a `command`. Only a request for a model starts its server."""

from collections.abc import Callable
from contextlib import aclosing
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
from gateway.providers.local_server import LocalServer
from gateway.providers.managed.launch import Launch
from gateway.providers.managed.server import ManagedServer, ServerState
from gateway.providers.managed.servers import ManagedServers
from gateway.providers.plugins import Plugins
from gateway.providers.provider import UNNUMBERED, Provider
from gateway.providers.registry import at_address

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


@dataclass(frozen=True)
class _Connection:
    """This holds the protocol's backend for one life of a server, and the layers that lead to it."""

    server: ManagedServer
    backend: LazyBackend
    adapter: Adapter


class ManagedBackend:
    """This `Backend` starts its server when a request needs it, and passes the request to the protocol's backend.

    The server has a new address at each start, and can be asked nothing before it. So the gate's check of a local
    server, which is otherwise a layer of the pipeline, is made here.
    """

    def __init__(
        self, provider: Provider, servers: ManagedServers, plugins: Plugins, redact: Redactor, check_gate: GateCheck
    ) -> None:
        assert provider.command
        self._provider = provider
        self._command = provider.command
        self._plugins = plugins
        self._redact = redact
        self._check_gate = check_gate
        self._launch = Launch.of(provider)
        self._servers = servers
        self._connection: _Connection | None = None

    async def send(self, request: Request) -> Events:
        """Start the server if need be, and keep it running until the reply has ended."""
        missing_setting = self._provider.missing_setting()
        if missing_setting:
            raise missing_setting
        server = self._find_or_start_server()
        with server.in_use():
            delivery.mark_unsent()
            await server.wait_until_ready()
            adapter = await self._connect(server)
            try:
                async with aclosing(adapter.send(request)) as events:
                    async for event in events:
                        yield event
            except GatewayError as error:
                if error.code is not ErrorCode.NETWORK_ERROR or error.provider_status:
                    raise
                raise await server.find_failure(MAX_DEATH_NOTICE_SECONDS) or error from None

    chat = send

    async def list_models(self) -> list[str]:
        """Return the names that the row gives, or else those that the server listed when it last started."""
        server = self._servers.find(self._launch)
        listed_models = server.listed_models if server else []
        return list(self._command.models or listed_models)

    async def context_sizes(self) -> dict[str, int]:
        """Return the sizes that the server listed when it last started."""
        server = self._servers.find(self._launch)
        return server.context_sizes if server else {}

    async def describe_model(self, model: str) -> Json:
        """Return no description, since the server may not be running."""
        return {}

    def identity(self, model: str) -> str:
        """Return what a name stands for. A server may answer to any name, with whichever model its command loads."""
        return f"{model}@{self._command.digest}"

    def server_state(self, model: str) -> ServerState:
        server = self._servers.find(self._launch)
        return server.state if server else "stopped"

    async def aclose(self) -> None:
        """Close the connections. The server goes on, since the settings that follow these may use it too."""
        if self._connection:
            await self._connection.backend.aclose()

    def _find_or_start_server(self) -> ManagedServer:
        server = self._servers.find(self._launch)
        if server is None or server.state == "stopped" or server.is_replaced:
            prefix = self._provider.prefix
            server = ManagedServer(self._provider, self._plugins, self._redact, self._servers.latest.get(prefix))
            self._servers.latest[prefix] = server
        return server

    async def _connect(self, server: ManagedServer) -> Adapter:
        """Return the adapter that leads to a server which is ready."""
        previous = self._connection
        if previous and previous.server is server:
            return previous.adapter
        provider = at_address(self._provider, server.base_url)
        backend = LazyBackend(provider, UNNUMBERED, self._plugins)
        adapter: Adapter = _BackendAdapter(backend)
        local_server = provider.servers.get(UNNUMBERED)
        if local_server:
            adapter = self._check_gate(adapter, provider, local_server)
        self._connection = _Connection(server, backend, adapter)
        if previous:
            await previous.backend.aclose()
        return adapter


# Only the protocol's backend knows which kinds of request it serves, so `ManagedBackend` has the method of every kind.
for _method in METHODS.values():
    setattr(ManagedBackend, _method, ManagedBackend.send)
