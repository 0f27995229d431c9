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
from adapters.request import ChatRequest
from adapters.transport.failures import rate_limits
from adapters.transport.http import HttpClient
from adapters.transport.pages import fetch_all_pages
from adapters.transport.response import Response


class BedrockAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._account = Account(endpoint)
        self._clients: dict[str, HttpClient] = {}

    async def chat(self, request: ChatRequest) -> Events:
        body, dropped = write_request(request, self._endpoint.profile(request.model))
        path = f"model/{quote(request.model, safe='')}/converse{'-stream' if request.options.stream else ''}"
        reader = ConverseReader()
        async with self._open("bedrock-runtime", path, jsontext.encode(body)) as response:
            yield Start(dropped=dropped, limits=rate_limits(response.headers))
            if not request.options.stream or response.content_type == "application/json":
                for event in reader.read_whole(await response.read_json()):
                    yield event
            else:
                async with aclosing(response.read_frames(EventStream())) as frames:
                    async for data in frames:
                        raise_if_failure(frame := jsontext.decode(data))
                        for event in reader.read_frame(frame):
                            yield event
            for event in reader.end():
                yield event

    async def list_models(self) -> list[str]:
        async with self._open("bedrock", "foundation-models") as response:
            names = [
                str(model["modelId"])
                for model in (await response.read_json())["modelSummaries"]
                if "TEXT" in model.get("outputModalities", ["TEXT"])
                and "ON_DEMAND" in model.get("inferenceTypesSupported", ["ON_DEMAND"])
            ]
        with suppress(GatewayError):  # Listing profiles takes a permission of its own.
            names += await fetch_all_pages(self._profiles)
        return names

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    async def _profiles(self, token: str | None) -> tuple[list[str], str | None]:
        query = urlencode(jsontext.without_nulls({"maxResults": 1000, "nextToken": token}), quote_via=quote)
        async with self._open("bedrock", f"inference-profiles?{query}") as response:
            page = await response.read_json()
            return [str(one["inferenceProfileId"]) for one in page["inferenceProfileSummaries"]], page.get("nextToken")

    @asynccontextmanager
    async def _open(self, service: str, path: str, body: bytes | None = None) -> AsyncIterator[Response]:
        """`path` is sent exactly as it is encoded, since the signature covers it."""
        base = self._endpoint.base_url or _address(service, await self._account.region())
        if base not in self._clients:
            self._clients[base] = HttpClient(replace(self._endpoint, base_url=base), {})
        method, url = "POST" if body else "GET", URL(f"{base}/{path}", encoded=True)
        headers = await self._account.headers(method, url, body)
        async with self._clients[base].open(method, url, body, headers) as response:
            yield response


def _address(service: str, region: str) -> str:
    return f"https://{service}.{region}.amazonaws.com{'.cn' if region.startswith('cn-') else ''}"
