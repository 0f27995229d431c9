import base64
from array import array
from collections.abc import Mapping
from contextlib import aclosing

from yarl import URL

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.counts import usage_fields
from adapters.events import Start
from adapters.kinds import EmbeddingRequest, ImageRequest, TranscriptionRequest, embedding_events
from adapters.openai import media
from adapters.openai.reader import ReplyReader
from adapters.openai.writer import write_request
from adapters.request import ChatRequest, Json
from adapters.transport.failures import rate_limits, truncated_reply
from adapters.transport.framing import ServerSentEvents
from adapters.transport.http import HttpClient

_PATHS = ("chat/completions", "embeddings", "audio/transcriptions", "images/generations", "images/edits")


class OpenAIAdapter:
    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str] | None = None) -> None:
        self._profile = endpoint.profile
        self.http = HttpClient(endpoint, headers or endpoint.key_headers())
        self._urls = {path: self.http.url(path) for path in _PATHS}

    def url(self, model: str, path: str) -> URL:
        return self._urls[path]

    async def chat(self, request: ChatRequest) -> Events:
        body = jsontext.encode(write_request(request, self._profile(request.model)))
        async with self.http.open("POST", self.url(request.model, "chat/completions"), body) as response:
            reader = ReplyReader(rate_limits(response.headers))
            if not request.options.stream or response.content_type in ("application/json", "text/html"):
                for event in reader.read_whole(await response.read_json()):
                    yield event
            else:
                async with aclosing(response.read_frames(ServerSentEvents())) as frames:
                    async for frame in frames:
                        if frame.startswith(b"[DONE]"):
                            await response.drain()
                            break
                        for event in reader.read_chunk(jsontext.decode(frame)):
                            yield event
                    else:
                        if not reader.finished:
                            raise truncated_reply()
        for event in reader.end():
            yield event

    async def embed(self, request: EmbeddingRequest) -> Events:
        fields = {"model": request.model, "input": request.inputs, "dimensions": request.dimensions}
        body = jsontext.encode(request.extra | jsontext.without_nulls(fields))
        async with self.http.open("POST", self.url(request.model, "embeddings"), body) as response:
            reply = await response.read_json()
            rows = [
                _decode_vector(item["embedding"]) for item in sorted(reply["data"], key=lambda i: i.get("index") or 0)
            ]
            start = Start(model=str(reply.get("model") or ""), limits=rate_limits(response.headers))
            for event in embedding_events(request, start, rows, usage_fields(reply.get("usage")).get("prompt_tokens")):
                yield event

    async def transcribe(self, request: TranscriptionRequest) -> Events:
        body, headers = media.encode_form(media.transcription_fields(request))
        async with self.http.open("POST", self.url(request.model, "audio/transcriptions"), body, headers) as response:
            for event in (
                Start(limits=rate_limits(response.headers)),
                *media.read_transcript(await response.read_json()),
            ):
                yield event

    async def paint(self, request: ImageRequest) -> Events:
        fields, path = media.image_fields(request), "images/edits" if request.images else "images/generations"
        body, headers = media.encode_form(fields) if request.images else (jsontext.encode(fields), None)
        async with self.http.open("POST", self.url(request.model, path), body, headers) as response:
            for event in (
                Start(limits=rate_limits(response.headers)),
                *media.read_pictures(await response.read_json()),
            ):
                yield event

    async def list_models(self) -> list[str]:
        return [str(model["id"]) for model in await self._fetch_models()]

    async def context_sizes(self) -> dict[str, int]:
        """Under the names that vLLM, LM Studio, OpenRouter and Groq give it."""
        fields = ("max_model_len", "max_context_length", "context_length", "context_window")
        listing = await self._fetch_models()
        return {str(one["id"]): one[field] for one in listing for field in fields if isinstance(one.get(field), int)}

    async def _fetch_models(self) -> list[Json]:
        async with self.http.open("GET", self.http.url("models")) as response:
            listing = await response.read_json()
            models = listing if isinstance(listing, list) else listing["data"]
            return [{**model, "id": model["id"]} for model in models]

    async def aclose(self) -> None:
        await self.http.aclose()


def _decode_vector(vector: str | list[float]) -> list[float]:
    return array("f", base64.b64decode(vector)).tolist() if isinstance(vector, str) else vector
