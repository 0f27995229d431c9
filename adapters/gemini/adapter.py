from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from urllib.parse import quote, urlencode

import httpx2
from google import genai
from google.genai.types import HttpOptions, HttpRetryOptions

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.events import Start
from adapters.gemini.reader import CandidateReader
from adapters.gemini.writer import write_request
from adapters.kinds import EmbeddingRequest, embedding_events
from adapters.request import ChatRequest, Json
from adapters.transport.failures import rate_limits, reading_reply
from adapters.transport.framing import ServerSentEvents
from adapters.transport.pages import fetch_all_pages
from adapters.transport.sdk import SdkClient

MAX_BATCH_TEXTS = 100


class GeminiAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        self._profile = endpoint.profile
        headers = {"x-goog-api-key": endpoint.api_key} if endpoint.api_key else {}
        # The SDK's own use of aiohttp follows redirects and retries unasked, so it gets the others' transport.
        self._client = SdkClient(endpoint, headers, partial(_make_sdk, endpoint))

    async def chat(self, request: ChatRequest) -> Events:
        body, dropped = write_request(request, self._profile(request.model))
        action = "streamGenerateContent?alt=sse" if request.options.stream else "generateContent"
        async with self._client.open(_send("post", f"{_resource(request.model)}:{action}", body)) as response:
            reader = CandidateReader(Start(dropped=dropped, limits=rate_limits(response.headers)))
            if not request.options.stream or response.content_type == "application/json":
                for event in reader.read_whole(await response.read_json()):
                    yield event
            else:
                async with aclosing(response.read_frames(ServerSentEvents())) as frames:
                    async for frame in frames:
                        for event in reader.read_chunk(jsontext.decode(frame)):
                            yield event
            for event in reader.end():
                yield event

    async def embed(self, request: EmbeddingRequest) -> Events:
        model, texts, rows = _resource(request.model), request.texts, []
        each = jsontext.without_nulls({"model": model, "outputDimensionality": request.dimensions})
        for first in range(0, len(texts), MAX_BATCH_TEXTS):
            batch = [each | {"content": {"parts": [{"text": text}]}} for text in texts[first : first + MAX_BATCH_TEXTS]]
            async with self._client.open(_send("post", f"{model}:batchEmbedContents", {"requests": batch})) as response:
                rows += [embedding["values"] for embedding in (await response.read_json())["embeddings"]]
        with reading_reply():
            for event in embedding_events(request, Start(), rows, None):
                yield event

    async def list_models(self) -> list[str]:
        return await fetch_all_pages(self._page)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _page(self, token: str | None) -> tuple[list[str], str | None]:
        query = urlencode(jsontext.without_nulls({"pageSize": 1000, "pageToken": token}))
        async with self._client.open(_send("get", f"models?{query}", {})) as response:
            page = await response.read_json()
            names = [str(model["name"]).removeprefix("models/") for model in page.get("models", ())]
            return names, page.get("nextPageToken")


def _resource(model: str) -> str:
    collection = "tunedModels/" if model.startswith("tunedModels/") else "models/"
    return collection + quote(model.removeprefix(collection), safe="")


def _make_sdk(endpoint: Endpoint, http: httpx2.AsyncClient) -> genai.Client:
    options = HttpOptions(
        base_url=endpoint.base_url,
        api_version="v1beta",
        httpx_client=httpx2.Client(trust_env=False),  # Never used. The SDK's own would read the proxy variables.
        httpx_async_client=http,
        retry_options=HttpRetryOptions(attempts=1),
    )
    return genai.Client(vertexai=False, api_key="-", http_options=options)


def _send(method: str, path: str, body: Json) -> Callable[[genai.Client], Awaitable[httpx2.Response]]:
    """Return a function for `SdkClient.open` that sends a request through the SDK's private HTTP layer.

    The SDK's public methods refuse a whole reply over one field that they cannot decode, and none of them gives the
    raw body. Private methods can change in any release, so pyproject.toml allows only the minor version that is tested.
    """

    async def send(sdk: genai.Client) -> httpx2.Response:
        client = sdk._api_client
        # `_async_request` adds a retry loop, whose state is a reference cycle that holds the prompt.
        response = await client._async_request_once(client._build_request(method, path, body), stream=True)
        assert isinstance(response.response_stream, httpx2.Response)
        return response.response_stream

    return send
