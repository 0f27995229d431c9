"""This module defines the backend for Anthropic and for other hosts of its Messages protocol."""

from contextlib import aclosing
from functools import partial
from urllib.parse import urlencode

import anthropic
import httpx2

from adapters import jsontext
from adapters.anthropic import BETA_HEADER
from adapters.anthropic.reader import MessageReader
from adapters.anthropic.writer import find_version, write_request
from adapters.base import Endpoint, Events
from adapters.events import Start
from adapters.request import ChatRequest
from adapters.transport.failures import rate_limits, truncated_reply
from adapters.transport.framing import ServerSentEvents
from adapters.transport.pages import fetch_all_pages
from adapters.transport.sdk import SdkClient, get, post

MAX_PAGE_MODELS = 1000


class AnthropicAdapter:
    """This backend serves chat through the Messages API."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._profile_for = endpoint.profile
        self._context_sizes: dict[str, int] = {}
        # The key goes in two headers. Anthropic reads either, but Azure and other hosts each read only one.
        headers = dict(endpoint.key_headers())
        if endpoint.api_key:
            headers["x-api-key"] = endpoint.api_key
        self._client = SdkClient(endpoint, headers, partial(_make_sdk, endpoint))

    async def chat(self, request: ChatRequest) -> Events:
        """Send a chat request, and yield the events of its reply."""
        body, dropped = write_request(request, self._profile_for(request.model))
        headers = jsontext.without_nulls(
            {BETA_HEADER: body.pop(BETA_HEADER, None), "anthropic-version": find_version(request)}
        )
        async with self._client.open(post("/v1/messages", jsontext.encode(body), headers)) as response:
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
        return await fetch_all_pages(self._fetch_model_page)

    async def context_sizes(self) -> dict[str, int]:
        """Return the context size, in tokens, of each model for which a listing has stated one."""
        return self._context_sizes

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _fetch_model_page(self, after_id: str | None) -> tuple[list[str], str | None]:
        """Return one page of model names, and the id to continue after, which is None on the last page."""
        query = urlencode(jsontext.without_nulls({"limit": MAX_PAGE_MODELS, "after_id": after_id}))
        async with self._client.open(get(f"/v1/models?{query}")) as response:
            page = await response.read_json()
            names = [str(model["id"]) for model in page["data"]]
            for name, model in zip(names, page["data"], strict=True):
                if isinstance(model.get("max_input_tokens"), int):
                    self._context_sizes[name] = model["max_input_tokens"]
            if not page.get("has_more"):
                return names, None
            return names, page.get("last_id") or names[-1]


def _make_sdk(endpoint: Endpoint, http: httpx2.AsyncClient) -> anthropic.AsyncAnthropic:
    """Create the SDK's client, with no retries and a placeholder key. `SdkClient` sends the real key."""
    # With no key at all, the SDK would look for credentials of its own.
    return anthropic.AsyncAnthropic(api_key="-", base_url=endpoint.base_url, http_client=http, max_retries=0)
