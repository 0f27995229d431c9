"""This module defines the backend for servers that speak the Responses protocol."""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

import httpx2
import openai

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.errors import GatewayError
from adapters.events import Start
from adapters.request import ChatRequest, Json
from adapters.responses.items import without_reasoning
from adapters.responses.reader import ResponseReader
from adapters.responses.writer import write_request
from adapters.transport.failures import rate_limits, truncated_reply
from adapters.transport.framing import ServerSentEvents
from adapters.transport.response import Response
from adapters.transport.sdk import SdkClient, get, post

_UNREADABLE_REASONING = re.compile(
    r"encrypted.content|decrypt|Items are not persisted|Invalid 'input\[\d+\]\.content'", re.I
)


class ResponsesAdapter:
    """This backend serves chat through the Responses API."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._profile_for = endpoint.profile
        self._client = SdkClient(endpoint, endpoint.key_headers(), partial(_make_sdk, endpoint))

    async def chat(self, request: ChatRequest) -> Events:
        """Send a chat request, and yield the events of its reply."""
        profile = self._profile_for(request.model)
        body, dropped = write_request(request, profile)
        async with self._open(body, dropped) as response:
            start = Start(dropped=dropped, limits=rate_limits(response.headers))
            response.report_to(request.options.progress, start)
            reader = ResponseReader(start, request, profile)
            if not request.options.stream or response.content_type == "application/json":
                for event in reader.read_whole(await response.read_json()):
                    yield event
                return
            async with aclosing(response.read_frames(ServerSentEvents())) as frames:
                async for frame in frames:
                    if frame.startswith(b"[DONE]"):
                        break
                    for event in reader.read_event(jsontext.decode(frame)):
                        yield event
                    if reader.is_finished:
                        await response.drain()
                        return
        raise truncated_reply()

    @asynccontextmanager
    async def _open(self, body: Json, dropped: list[str]) -> AsyncIterator[Response]:
        """Send the body. If the provider cannot read its reasoning items, send it again without them."""
        is_accepted = False
        try:
            async with self._client.open(post("/responses", jsontext.encode(body))) as response:
                is_accepted = True
                yield response
            return
        except GatewayError as error:
            items = without_reasoning(body["input"])
            if is_accepted or not _refuses_reasoning(error) or len(items) == len(body["input"]):
                raise
        dropped.append("messages.reasoning")
        async with self._client.open(post("/responses", jsontext.encode(body | {"input": items}))) as response:
            yield response

    async def list_models(self) -> list[str]:
        """Return the names of the server's models."""
        async with self._client.open(get("/models")) as response:
            listing = await response.read_json()
            return [str(model["id"]) for model in listing["data"]]

    async def aclose(self) -> None:
        await self._client.aclose()


def _refuses_reasoning(error: GatewayError) -> bool:
    """Return whether the provider cannot read a reasoning item, which another vendor or account must have made."""
    return error.provider_status in (400, 404) and _UNREADABLE_REASONING.search(error.message) is not None


def _make_sdk(endpoint: Endpoint, http: httpx2.AsyncClient) -> openai.AsyncOpenAI:
    """Create the SDK's client, with no retries and a placeholder key. `SdkClient` sends the real key."""
    return openai.AsyncOpenAI(api_key="-", base_url=endpoint.base_url, http_client=http, max_retries=0)
