from contextlib import aclosing
from functools import partial
from urllib.parse import urlencode

import anthropic
import httpx2

from adapters import jsontext
from adapters.anthropic import BETA_HEADER
from adapters.anthropic.reader import MessageReader
from adapters.anthropic.writer import write_request
from adapters.base import Endpoint, Events
from adapters.events import Start
from adapters.request import ChatRequest
from adapters.transport.failures import rate_limits, truncated_reply
from adapters.transport.framing import ServerSentEvents
from adapters.transport.pages import fetch_all_pages
from adapters.transport.sdk import SdkClient, get, post


class AnthropicAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        self._profile = endpoint.profile
        # Anthropic reads either header. Azure and other hosts of the protocol each read only one.
        headers = endpoint.key_headers() | ({"x-api-key": endpoint.api_key} if endpoint.api_key else {})
        self._client = SdkClient(endpoint, headers, partial(_make_sdk, endpoint))

    async def chat(self, request: ChatRequest) -> Events:
        body, dropped = write_request(request, self._profile(request.model))
        headers = {BETA_HEADER: body.pop(BETA_HEADER)} if BETA_HEADER in body else None
        async with self._client.open(post("/v1/messages", jsontext.encode(body), headers)) as response:
            reader = MessageReader(Start(dropped=dropped, limits=rate_limits(response.headers)))
            if not request.options.stream or response.content_type == "application/json":
                for event in reader.read_whole(await response.read_json()):
                    yield event
            else:
                async with aclosing(response.read_frames(ServerSentEvents())) as frames:
                    async for frame in frames:
                        for event in reader.read_event(jsontext.decode(frame)):
                            yield event
                        if reader.stopped:
                            await response.drain()
                            break
        if not reader.reason:
            raise truncated_reply()
        for event in reader.end():
            yield event

    async def list_models(self) -> list[str]:
        return await fetch_all_pages(self._page)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _page(self, after: str | None) -> tuple[list[str], str | None]:
        query = urlencode(jsontext.without_nulls({"limit": 1000, "after_id": after}))
        async with self._client.open(get(f"/v1/models?{query}")) as response:
            page = await response.read_json()
            names = [str(model["id"]) for model in page["data"]]
            return names, (page.get("last_id") or names[-1]) if page.get("has_more") else None


def _make_sdk(endpoint: Endpoint, http: httpx2.AsyncClient) -> anthropic.AsyncAnthropic:
    # With no key at all, the SDK would look for credentials of its own.
    return anthropic.AsyncAnthropic(api_key="-", base_url=endpoint.base_url, http_client=http, max_retries=0)
