"""A provider's backend, made on first use."""

import asyncio
from contextlib import aclosing
from importlib.metadata import EntryPoint

from adapters.base import Backend, Events
from adapters.request import ChatRequest
from gateway.providers.provider import Provider


class Connection:
    """A `Backend` that imports its protocol only when called, and off the event loop: an SDK can take seconds."""

    def __init__(self, provider: Provider, protocol: EntryPoint) -> None:
        self._provider = provider
        self._protocol = protocol
        self._backend: Backend | None = None

    def chat(self, request: ChatRequest) -> Events:
        return self._backend.chat(request) if self._backend else self._first_chat(request)

    async def list_models(self) -> list[str]:
        return await (await self._open()).list_models()

    async def aclose(self) -> None:
        if self._backend:
            await self._backend.aclose()

    async def _first_chat(self, request: ChatRequest) -> Events:
        async with aclosing((await self._open()).chat(request)) as events:
            async for event in events:
                yield event

    async def _open(self) -> Backend:
        if self._backend is None:
            if error := self._provider.missing_setting():
                raise error
            make = await asyncio.to_thread(self._protocol.load)
            self._backend = self._backend or make(self._provider.endpoint)
        return self._backend
