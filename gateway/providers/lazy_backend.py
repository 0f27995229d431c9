"""The backends of one endpoint, each made on first use."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urljoin

from adapters import delivery
from adapters.base import Backend, Events
from adapters.kinds import METHODS, Request
from adapters.request import ChatRequest
from gateway.providers.backend import call_backend
from gateway.providers.plugins import Plugins
from gateway.providers.provider import Provider
from gateway.providers.reports import OllamaReport

if TYPE_CHECKING:
    from adapters.transport.http import HttpClient

_PROTOCOLS_WITH_OWN_HTTP_CLIENT = ("openai", "ollama")


class LazyBackend:
    """A `Backend` that picks the protocol for each request, and imports it off the event loop: an SDK takes seconds."""

    def __init__(self, provider: Provider, slot: int, plugins: Plugins) -> None:
        self._provider = provider
        self._slot = slot
        self._plugins = plugins
        self._backends: dict[str, Backend] = {}
        server = provider.servers.get(slot)
        if server and provider.row.protocol in _PROTOCOLS_WITH_OWN_HTTP_CLIENT:
            server.get_backend_http = self._get_http_client

    def chat(self, request: ChatRequest) -> Events:
        backend = self._backends.get(protocol := self._provider.protocol_for(request))
        return backend.chat(request) if backend else self._once_loaded(protocol, request)

    def _send_other_kind(self, request: Request) -> Events:
        return self._once_loaded(self._provider.row.protocol, request)

    async def list_models(self) -> list[str]:
        """Return the models' names, and learn which of them the server passes on."""
        protocol = self._provider.row.protocol
        backend = await self._backend(protocol)
        server = self._provider.servers.get(self._slot)
        if server and protocol == "ollama":
            await server.look_up()
            if isinstance(server.report, OllamaReport) and not server.failure:
                return [model.name for model in server.report.models or ()]
            return await backend.list_models()  # Its error is worded for a listing.
        names = await backend.list_models()
        # Every listing by Ollama or Hobgate has colons in its names. Other servers are spared the questions.
        if server and (server.kind or any(":" in name for name in names)):
            await server.look_up()
        return names

    async def context_sizes(self) -> dict[str, int]:
        ask_backend = getattr(await self._backend(self._provider.row.protocol), "context_sizes", None)
        return await ask_backend() if ask_backend else {}

    async def aclose(self) -> None:
        if server := self._provider.servers.get(self._slot):
            await server.aclose()
        for backend in self._backends.values():
            await backend.aclose()

    async def _get_http_client(self) -> "HttpClient":
        backend: Any = await self._backend(self._provider.row.protocol)
        return cast("HttpClient", backend.http)

    async def _once_loaded(self, protocol: str, request: Request) -> Events:
        async with aclosing(call_backend(await self._backend(protocol), request)) as events:
            async for event in events:
                yield event

    async def _backend(self, protocol: str) -> Backend:
        if protocol not in self._backends:
            if error := self._provider.missing_setting(self._slot):
                raise error
            with delivery.not_yet_sent():
                make = await asyncio.to_thread(self._plugins.load_protocol, protocol)
            endpoint = self._provider.endpoints[self._slot]
            if path := self._provider.row.paths.get(protocol):
                endpoint = replace(endpoint, base_url=urljoin(endpoint.base_url, path))
            if protocol not in self._backends:  # Another request may have got here first.
                self._backends[protocol] = make(endpoint)
        return self._backends[protocol]


# Only the loaded backend knows which kinds of request it serves, so `LazyBackend` has the method of every kind.
for _method in METHODS.values():
    setattr(LazyBackend, _method, LazyBackend._send_other_kind)
