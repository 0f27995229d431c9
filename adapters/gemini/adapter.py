"""This module defines the backend for Google's Gemini API."""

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
from adapters.gemini import PROTOCOL
from adapters.gemini.reader import CandidateReader
from adapters.gemini.writer import write_request
from adapters.kinds import EmbeddingRequest, embedding_events
from adapters.request import ChatRequest, Json
from adapters.transport.failures import rate_limits, reading_reply
from adapters.transport.framing import ServerSentEvents
from adapters.transport.pages import fetch_all_pages
from adapters.transport.sdk import SdkClient

# One call of `batchEmbedContents` takes at most this many texts.
MAX_BATCH_TEXTS = 100
MAX_PAGE_MODELS = 1000
MAX_CONTINUATIONS = 8


class GeminiAdapter:
    """This backend serves chat and embeddings through the Gemini API."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._profile_for = endpoint.profile
        self._context_sizes: dict[str, int] = {}
        headers = {"x-goog-api-key": endpoint.api_key} if endpoint.api_key else {}
        # The SDK's own use of aiohttp follows redirects and retries unasked, so it gets the other SDKs' transport.
        self._client = SdkClient(endpoint, headers, partial(_make_sdk, endpoint))

    async def chat(self, request: ChatRequest) -> Events:
        """Send a chat request, and yield the events of its reply."""
        body, dropped = write_request(request, self._profile_for(request.model))
        action = "streamGenerateContent?alt=sse" if request.options.stream else "generateContent"
        path = f"{_resource_path(request.model)}:{action}"
        reader: CandidateReader | None = None
        used_tokens: list[str] = []
        while True:
            async with self._client.open(_make_sender("post", path, body)) as response:
                start = Start(dropped=dropped, limits=rate_limits(response.headers))
                response.report_to(request.options.progress, start)
                reader = reader or CandidateReader(start, keeps_native_fields=PROTOCOL in request.native)
                if not request.options.stream or response.content_type == "application/json":
                    for event in reader.read_whole(await response.read_json()):
                        yield event
                else:
                    async with aclosing(response.read_frames(ServerSentEvents())) as frames:
                        async for frame in frames:
                            for event in reader.read_chunk(jsontext.decode(frame)):
                                yield event
                # Gemini pauses a very long reply, and goes on when it gets the same request with a token.
                token = reader.continuation_token
                if not token or token in used_tokens or len(used_tokens) == MAX_CONTINUATIONS:
                    for event in reader.end():
                        yield event
                    return
            reader.resume()
            used_tokens.append(token)
            body = body | {"continuationToken": token}

    async def embed(self, request: EmbeddingRequest) -> Events:
        """Ask for a vector for each input, in batches, and yield the vectors in the order of the inputs."""
        model = _resource_path(request.model)
        texts = request.texts
        shared_fields = jsontext.without_nulls({"model": model, "outputDimensionality": request.dimensions})
        requests = [shared_fields | {"content": {"parts": [{"text": text}]}} for text in texts]
        # A client of Gemini's own dialect can give each text its own `taskType` or `title`.
        for name, values in request.native.get(PROTOCOL, {}).items():
            for fields, value in zip(requests, values, strict=True):
                if value is not None:
                    fields[name] = value
        vectors = []
        for offset in range(0, len(texts), MAX_BATCH_TEXTS):
            batch = requests[offset : offset + MAX_BATCH_TEXTS]
            send = _make_sender("post", f"{model}:batchEmbedContents", {"requests": batch})
            async with self._client.open(send) as response:
                reply = await response.read_json()
                vectors += [embedding["values"] for embedding in reply["embeddings"]]
        with reading_reply():
            for event in embedding_events(request, Start(), vectors, None):
                yield event

    async def list_models(self) -> list[str]:
        """Return the names of the provider's models."""
        return await fetch_all_pages(self._fetch_model_page)

    async def context_sizes(self) -> dict[str, int]:
        """Return the context size, in tokens, of each model for which a listing has stated one."""
        return self._context_sizes

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _fetch_model_page(self, page_token: str | None) -> tuple[list[str], str | None]:
        """Return one page of model names, and the token of the next page if there is one."""
        query = urlencode(jsontext.without_nulls({"pageSize": MAX_PAGE_MODELS, "pageToken": page_token}))
        async with self._client.open(_make_sender("get", f"models?{query}", {})) as response:
            page = await response.read_json()
            names = [str(model["name"]).removeprefix("models/") for model in page.get("models", ())]
            for name, model in zip(names, page.get("models", ()), strict=True):
                if isinstance(model.get("inputTokenLimit"), int):
                    self._context_sizes[name] = model["inputTokenLimit"]
            return names, page.get("nextPageToken")


def _resource_path(model: str) -> str:
    """Return the model's path in the API, such as `models/NAME`, with the name escaped for a URL."""
    collection = "tunedModels/" if model.startswith("tunedModels/") else "models/"
    return collection + quote(model.removeprefix(collection), safe="")


def _make_sdk(endpoint: Endpoint, http: httpx2.AsyncClient) -> genai.Client:
    """Create the SDK's client, with no retries and a placeholder key. `SdkClient` sends the real key."""
    options = HttpOptions(
        base_url=endpoint.base_url,
        api_version="v1beta",
        # This client is never used. Without it, the SDK would make one that reads the proxy variables.
        httpx_client=httpx2.Client(trust_env=False),
        httpx_async_client=http,
        retry_options=HttpRetryOptions(attempts=1),
    )
    return genai.Client(vertexai=False, api_key="-", http_options=options)


def _make_sender(method: str, path: str, body: Json) -> Callable[[genai.Client], Awaitable[httpx2.Response]]:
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
