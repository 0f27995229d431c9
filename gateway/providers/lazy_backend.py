"""This module creates the backends of one endpoint, each on its first use."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urljoin

from adapters import delivery
from adapters.base import Backend, Events
from adapters.kinds import METHODS, Request
from adapters.request import ChatRequest, Json
from gateway.providers.backend import call_backend
from gateway.providers.plugins import Plugins
from gateway.providers.provider import Provider
from gateway.providers.server_reports import OllamaReport

if TYPE_CHECKING:
    from adapters.transport.http import HttpClient

_PROTOCOLS_WITH_OWN_HTTP_CLIENT = ("openai", "ollama")


class LazyBackend:
    """This `Backend` picks the protocol for each request, and passes the request to that protocol's backend.

    A protocol is imported on first use and in a thread, since importing a vendor's SDK takes seconds.
    """

    def __init__(self, provider: Provider, slot: int, plugins: Plugins) -> None:
        self._provider = provider
        self._slot = slot
        self._plugins = plugins
        self._backends: dict[str, Backend] = {}
        server = provider.servers.get(slot)
        if server and provider.row.protocol in _PROTOCOLS_WITH_OWN_HTTP_CLIENT:
            server.get_backend_http = self._get_http_client

    def chat(self, request: ChatRequest) -> Events:
        protocol = self._provider.protocol_for(request)
        backend = self._backends.get(protocol)
        if backend:
            return backend.chat(request)
        return self._load_and_send(protocol, request)

    def _send_other_kind(self, request: Request) -> Events:
        """Send a request that is not a chat, such as one for embeddings, by the row's own protocol."""
        return self._load_and_send(self._provider.row.protocol, request)

    async def list_models(self) -> list[str]:
        """Return the models' names, and learn which of them the server passes on."""
        protocol = self._provider.row.protocol
        backend = await self._load_backend(protocol)
        server = self._provider.servers.get(self._slot)
        if server and protocol == "ollama":
            await server.look_up()
            if isinstance(server.report, OllamaReport) and not server.failure:
                return [model.name for model in server.report.models or ()]
            return await backend.list_models()  # The backend's error is worded for a listing, unlike the look-up's.
        names = await backend.list_models()
        # Every listing by Ollama or Hobgate has colons in its names. Other servers are spared the questions.
        if server and (server.kind or any(":" in name for name in names)):
            await server.look_up()
        return names

    async def context_sizes(self) -> dict[str, int]:
        """Return each model's context in tokens, or nothing if the protocol cannot tell."""
        backend = await self._load_backend(self._provider.row.protocol)
        context_sizes = getattr(backend, "context_sizes", None)
        return await context_sizes() if context_sizes else {}

    async def describe_model(self, model: str) -> Json:
        """Return the provider's own description of a model, or nothing if the protocol has none."""
        backend = await self._load_backend(self._provider.row.protocol)
        describe_model = getattr(backend, "describe_model", None)
        return await describe_model(model) if describe_model else {}

    async def aclose(self) -> None:
        server = self._provider.servers.get(self._slot)
        if server:
            await server.aclose()
        for backend in self._backends.values():
            await backend.aclose()

    async def _get_http_client(self) -> "HttpClient":
        """Return the backend's HTTP client, whose connections the local server's look-ups share."""
        backend: Any = await self._load_backend(self._provider.row.protocol)
        return cast("HttpClient", backend.http)

    async def _load_and_send(self, protocol: str, request: Request) -> Events:
        backend = await self._load_backend(protocol)
        async with aclosing(call_backend(backend, request)) as events:
            async for event in events:
                yield event

    async def _load_backend(self, protocol: str) -> Backend:
        """Return the protocol's backend, and create it if need be. Raise `GatewayError` if a setting is missing."""
        if protocol in self._backends:
            return self._backends[protocol]
        error = self._provider.missing_setting(self._slot)
        if error:
            raise error
        with delivery.not_yet_sent():
            backend_class = await asyncio.to_thread(self._plugins.load_protocol, protocol)
        endpoint = self._provider.endpoints[self._slot]
        path = self._provider.row.paths.get(protocol)
        if path:
            endpoint = replace(endpoint, base_url=urljoin(endpoint.base_url, path))
        if protocol not in self._backends:  # Another request may have created it during the import.
            self._backends[protocol] = backend_class(endpoint)
        return self._backends[protocol]


# Only the loaded backend knows which kinds of request it serves, so `LazyBackend` has the method of every kind.
for _method in METHODS.values():
    setattr(LazyBackend, _method, LazyBackend._send_other_kind)
