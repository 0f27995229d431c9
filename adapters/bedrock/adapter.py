"""This module defines the backend for Amazon Bedrock."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from urllib.parse import quote, urlencode

from yarl import URL

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.bedrock.account import Account
from adapters.bedrock.frames import EventStream, raise_if_failure
from adapters.bedrock.reader import ConverseReader
from adapters.bedrock.writer import write_request
from adapters.errors import GatewayError
from adapters.events import Start
from adapters.request import ChatRequest, Json
from adapters.transport.failures import rate_limits
from adapters.transport.http import HttpClient
from adapters.transport.pages import fetch_all_pages
from adapters.transport.response import Response

MAX_PAGE_PROFILES = 1000


class BedrockAdapter:
    """This backend serves chat through Bedrock's Converse API."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._account = Account(endpoint)
        self._clients: dict[str, HttpClient] = {}

    async def chat(self, request: ChatRequest) -> Events:
        """Send a chat request, and yield the events of its reply."""
        body, dropped = write_request(request, self._endpoint.profile(request.model))
        action = "converse-stream" if request.options.stream else "converse"
        path = f"model/{quote(request.model, safe='')}/{action}"
        reader = ConverseReader()
        async with self._open("bedrock-runtime", path, jsontext.encode(body)) as response:
            start = Start(dropped=dropped, limits=rate_limits(response.headers))
            response.report_to(request.options.progress, start)
            yield start
            if not request.options.stream or response.content_type == "application/json":
                for event in reader.read_whole(await response.read_json()):
                    yield event
            else:
                async with aclosing(response.read_frames(EventStream())) as frames:
                    async for data in frames:
                        frame = jsontext.decode(data)
                        raise_if_failure(frame)
                        for event in reader.read_frame(frame):
                            yield event
            for event in reader.end():
                yield event

    async def list_models(self) -> list[str]:
        """Return the ids of the text models that can be called on demand, and of the inference profiles."""
        async with self._open("bedrock", "foundation-models") as response:
            listing = await response.read_json()
            names = [str(model["modelId"]) for model in listing["modelSummaries"] if _is_on_demand_text_model(model)]
        with suppress(GatewayError):  # Listing inference profiles takes a permission of its own.
            names += await fetch_all_pages(self._fetch_profile_page)
        return names

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    async def _fetch_profile_page(self, page_token: str | None) -> tuple[list[str], str | None]:
        """Return one page of inference profiles' ids, and the token of the next page if there is one."""
        parameters = jsontext.without_nulls({"maxResults": MAX_PAGE_PROFILES, "nextToken": page_token})
        query = urlencode(parameters, quote_via=quote)
        async with self._open("bedrock", f"inference-profiles?{query}") as response:
            page = await response.read_json()
            names = [str(profile["inferenceProfileId"]) for profile in page["inferenceProfileSummaries"]]
            return names, page.get("nextToken")

    @asynccontextmanager
    async def _open(self, service: str, path: str, body: bytes | None = None) -> AsyncIterator[Response]:
        """Send an authenticated request to an AWS service, and yield the response. A request with a body is a POST.

        `path` must be encoded already. It is sent exactly as it is, since the signature covers it.
        """
        base_url = self._endpoint.base_url or _service_url(service, await self._account.region())
        if base_url not in self._clients:
            self._clients[base_url] = HttpClient(replace(self._endpoint, base_url=base_url), {})
        method = "POST" if body else "GET"
        url = URL(f"{base_url}/{path}", encoded=True)
        headers = await self._account.headers(method, url, body)
        async with self._clients[base_url].open(method, url, body, headers) as response:
            yield response


def _is_on_demand_text_model(model: Json) -> bool:
    """Return whether a listed model writes text and can be called on demand. A missing field counts as yes."""
    if "TEXT" not in model.get("outputModalities", ["TEXT"]):
        return False
    return "ON_DEMAND" in model.get("inferenceTypesSupported", ["ON_DEMAND"])


def _service_url(service: str, region: str) -> str:
    """Return the address of an AWS service in a region. China's regions have a domain of their own."""
    domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    return f"https://{service}.{region}.{domain}"
