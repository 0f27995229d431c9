"""This module defines the backend for Anthropic and for other hosts of its Messages protocol."""

import asyncio
from contextlib import aclosing
from importlib import import_module
from typing import TYPE_CHECKING

from adapters import jsontext
from adapters.anthropic import BETA_HEADER, CURRENT_VERSION
from adapters.anthropic.reader import MessageReader
from adapters.anthropic.writer import find_version, write_request
from adapters.base import Endpoint, Events
from adapters.events import Start
from adapters.request import ChatRequest
from adapters.transport.failures import rate_limits, truncated_reply
from adapters.transport.framing import ServerSentEvents
from adapters.transport.http import HttpClient

if TYPE_CHECKING:
    from adapters.anthropic.listing import ModelListing


class AnthropicAdapter:
    """This backend serves chat through the Messages API.

    A chat goes by Hobgate's own HTTP client. The SDK's would treble the processor time that a request takes.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        # The key goes in two headers. Anthropic reads either, but Azure and other hosts each read only one.
        self._key_headers = dict(endpoint.key_headers())
        if endpoint.api_key:
            self._key_headers["x-api-key"] = endpoint.api_key
        self._http = HttpClient(endpoint, self._key_headers | {"anthropic-version": CURRENT_VERSION})
        self._url = self._http.url("v1/messages")
        self._listing: ModelListing | None = None

    async def chat(self, request: ChatRequest) -> Events:
        """Send a chat request, and yield the events of its reply."""
        body, dropped = write_request(request, self._endpoint.profile(request.model))
        headers = jsontext.without_nulls(
            {BETA_HEADER: body.pop(BETA_HEADER, None), "anthropic-version": find_version(request)}
        )
        exchange = self._http.open("POST", self._url, jsontext.encode(body), headers)
        del body  # A long stream need not keep a second form of the prompt.
        async with exchange as response:
            start = Start(dropped=dropped, limits=rate_limits(response.headers))
            response.report_to(request.options.progress, start)
            reader = MessageReader(start, is_native=request.options.anthropic_version is not None)
            if not request.options.stream or response.content_type == "application/json":
                for event in reader.read_whole(await response.read_json()):
                    yield event
            else:
                async with aclosing(response.read_frames(ServerSentEvents())) as frames:
                    async for frame in frames:
                        for event in reader.read_event(jsontext.decode(frame)):
                            if type(event) is Start:
                                # The first token may be so late that the reply begins without it, from this event.
                                response.report_to(request.options.progress, event)
                            yield event
                        if reader.is_finished:
                            await response.drain()
                            break
        if not reader.stop_reason:
            raise truncated_reply()
        for event in reader.end():
            yield event

    async def list_models(self) -> list[str]:
        """Return the names of the provider's models."""
        module = await asyncio.to_thread(import_module, "adapters.anthropic.listing")
        self._listing = self._listing or module.ModelListing(self._endpoint, self._key_headers)
        return await self._listing.fetch()

    async def context_sizes(self) -> dict[str, int]:
        """Return the context size, in tokens, of each model for which a listing has stated one."""
        return self._listing.context_sizes if self._listing else {}

    async def aclose(self) -> None:
        await self._http.aclose()
        if self._listing:
            await self._listing.aclose()
