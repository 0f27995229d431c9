"""This module defines the backend for OpenAI and for every server that is compatible with it."""

import base64
from array import array
from collections.abc import Mapping
from contextlib import aclosing

from yarl import URL

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.counts import usage_fields
from adapters.errors import invalid_input
from adapters.events import Start
from adapters.kinds import (
    KINDS,
    CompletionRequest,
    EmbeddingRequest,
    ImageRequest,
    RerankRequest,
    SpeechRequest,
    TranscriptionRequest,
    embedding_events,
)
from adapters.openai import completions, media, rerank, speech
from adapters.openai.reader import ReplyReader
from adapters.openai.writer import write_request
from adapters.request import ChatRequest, Json
from adapters.transport.failures import rate_limits, truncated_reply
from adapters.transport.framing import ServerSentEvents
from adapters.transport.http import HttpClient

_PATHS = ("chat/completions", "embeddings", "audio/transcriptions", "images/generations", "images/edits")
# A server that ignores `stream` answers with JSON, and a proxy or a wrong address may answer with a web page.
_UNSTREAMED_CONTENT_TYPES = ("application/json", "text/html")
# vLLM, LM Studio, OpenRouter and Groq each list a model's context size under one of these names.
_CONTEXT_SIZE_FIELDS = ("max_model_len", "max_context_length", "context_length", "context_window")


class OpenAIAdapter:
    """This backend serves every kind of request through OpenAI's HTTP API, and the rerank API of compatible servers."""

    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str] | None = None) -> None:
        """Set up the HTTP client. If there are `headers`, they replace the endpoint's own header for the key."""
        self._profile_for = endpoint.profile
        self.http = HttpClient(endpoint, headers or endpoint.key_headers())
        self._urls = {path: self.http.url(path) for path in _PATHS}

    def url(self, model: str, path: str) -> URL:
        """Return the URL of an API path. A subclass overrides this if its URLs depend on the model."""
        if path in self._urls:
            return self._urls[path]
        if not path.startswith("/"):
            return self.http.url(path)
        base_url = self.http.url("")
        root = base_url.path.rstrip("/").removesuffix("/v1")
        return base_url.with_path(root + path, keep_query=True)

    async def chat(self, request: ChatRequest) -> Events:
        """Send a chat request, and yield the events of its reply."""
        body = jsontext.encode(write_request(request, self._profile_for(request.model)))
        async with self.http.open("POST", self.url(request.model, "chat/completions"), body) as response:
            limits = rate_limits(response.headers)
            response.report_to(request.options.progress, Start(limits=limits))
            reader = ReplyReader(limits)
            if not request.options.stream or response.content_type in _UNSTREAMED_CONTENT_TYPES:
                for event in reader.read_whole(await response.read_json()):
                    yield event
            else:
                saw_done_marker = False
                async with aclosing(response.read_frames(ServerSentEvents())) as frames:
                    async for frame in frames:
                        if frame.startswith(b"[DONE]"):
                            saw_done_marker = True
                            await response.drain()
                            break
                        for event in reader.read_chunk(jsontext.decode(frame)):
                            yield event
                if not saw_done_marker and not reader.is_finished:
                    raise truncated_reply()
        for event in reader.end():
            yield event

    async def complete(self, request: CompletionRequest) -> Events:
        """Ask for the continuation of a text, or for what fills a gap in it, and yield the events of the reply."""
        profile = self._profile_for(request.model)
        if request.suffix and profile.infill_path:
            path = profile.infill_path
            body = completions.write_infill_request(request)
            to_chat_form = completions.infill_to_chat_form
        else:
            path = profile.completions_path
            body = completions.write_request(request, profile)
            to_chat_form = completions.completion_to_chat_form
        async with self.http.open("POST", self.url(request.model, path), jsontext.encode(body)) as response:
            limits = rate_limits(response.headers)
            response.report_to(request.options.progress, Start(limits=limits))
            async with aclosing(completions.read_reply(response, ReplyReader(limits), to_chat_form)) as events:
                async for event in events:
                    yield event

    async def embed(self, request: EmbeddingRequest) -> Events:
        """Ask for a vector for each input, and yield the vectors in the order of the inputs."""
        fields = {"model": request.model, "input": request.inputs, "dimensions": request.dimensions}
        body = jsontext.encode(request.extra | jsontext.without_nulls(fields))
        async with self.http.open("POST", self.url(request.model, "embeddings"), body) as response:
            reply = await response.read_json()
            items = sorted(reply["data"], key=lambda item: item.get("index") or 0)
            vectors = [_decode_vector(item["embedding"]) for item in items]
            start = Start(model=str(reply.get("model") or ""), limits=rate_limits(response.headers))
            prompt_tokens = usage_fields(reply.get("usage")).get("prompt_tokens")
            for event in embedding_events(request, start, vectors, prompt_tokens):
                yield event

    async def transcribe(self, request: TranscriptionRequest) -> Events:
        """Upload a recording, and yield its transcript."""
        body, headers = media.encode_form(media.transcription_fields(request))
        async with self.http.open("POST", self.url(request.model, "audio/transcriptions"), body, headers) as response:
            # The whole reply is read before the first event, so that a bad reply fails before it has begun.
            events = list(media.read_transcript(await response.read_json()))
            yield Start(limits=rate_limits(response.headers))
            for event in events:
                yield event

    async def paint(self, request: ImageRequest) -> Events:
        """Ask for new images, or for edits if the request holds images, and yield the pictures."""
        fields = media.image_fields(request)
        if request.images:
            path = "images/edits"
            body, headers = media.encode_form(fields)
        else:
            path = "images/generations"
            body = jsontext.encode(fields)
            headers = None
        async with self.http.open("POST", self.url(request.model, path), body, headers) as response:
            # The whole reply is read before the first event, so that a bad reply fails before it has begun.
            events = list(media.read_pictures(await response.read_json()))
            yield Start(limits=rate_limits(response.headers))
            for event in events:
                yield event

    async def rerank(self, request: RerankRequest) -> Events:
        """Ask how relevant each document is to the query, and yield the ranking."""
        profile = self._profile_for(request.model)
        if not profile.rerank_path:
            raise invalid_input(KINDS[RerankRequest].advice, "model")
        body, dropped = rerank.write_request(request, profile)
        async with self.http.open(
            "POST", self.url(request.model, profile.rerank_path), jsontext.encode(body)
        ) as response:
            for event in rerank.read_reply(await response.read_json(), request, rate_limits(response.headers), dropped):
                yield event

    async def speak(self, request: SpeechRequest) -> Events:
        """Ask for a text to be read aloud, and yield the audio as it arrives."""
        body = jsontext.encode(speech.write_request(request))
        async with self.http.open("POST", self.url(request.model, "audio/speech"), body) as response:
            start = Start(limits=rate_limits(response.headers))
            response.report_to(request.options.progress, start)
            yield start
            async with aclosing(speech.read_reply(response)) as events:
                async for event in events:
                    yield event

    async def list_models(self) -> list[str]:
        """Return the names of the server's models."""
        return [str(model["id"]) for model in await self._fetch_models()]

    async def context_sizes(self) -> dict[str, int]:
        """Return the context size, in tokens, of each model for which the server lists one."""
        sizes: dict[str, int] = {}
        for model in await self._fetch_models():
            for field in _CONTEXT_SIZE_FIELDS:
                if isinstance(model.get(field), int):
                    sizes[str(model["id"])] = model[field]
        return sizes

    async def _fetch_models(self) -> list[Json]:
        """Return the server's description of each model. Some servers send a bare list, with no `data` around it."""
        async with self.http.open("GET", self.http.url("models")) as response:
            listing = await response.read_json()
            models = listing if isinstance(listing, list) else listing["data"]
            # Each id is looked up inside this block, where a missing one is reported as a malformed reply.
            return [{**model, "id": model["id"]} for model in models]

    async def aclose(self) -> None:
        """Close the connections to the server."""
        await self.http.aclose()


def _decode_vector(vector: str | list[float]) -> list[float]:
    """Return an embedding as numbers. A server sends either the numbers, or 32-bit floats in base64."""
    if isinstance(vector, str):
        return array("f", base64.b64decode(vector)).tolist()
    return vector
