import base64
from array import array
from collections.abc import Mapping
from contextlib import aclosing

from yarl import URL

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.embedding import EmbeddingRequest, embedded
from adapters.events import Start
from adapters.openai.reader import ReplyReader
from adapters.openai.writer import write_request
from adapters.request import ChatRequest
from adapters.transport.failures import cut_short, rate_limits
from adapters.transport.framing import ServerSentEvents
from adapters.transport.http import HttpClient, drain, read_frames, read_json


class OpenAIAdapter:
    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str] | None = None) -> None:
        self._profile = endpoint.profile
        self._http = HttpClient(endpoint, headers or endpoint.key_headers())
        self._urls = {path: self._http.url(path) for path in ("chat/completions", "embeddings")}

    def url(self, model: str, path: str) -> URL:
        return self._urls[path]

    async def chat(self, request: ChatRequest) -> Events:
        body = jsontext.encode(write_request(request, self._profile(request.model)))
        async with self._http.open("POST", self.url(request.model, "chat/completions"), body) as response:
            reader = ReplyReader(rate_limits(response.headers))
            if not request.options.stream or response.content_type in ("application/json", "text/html"):
                for event in reader.read_whole(await read_json(response)):
                    yield event
            else:
                async with aclosing(read_frames(response, ServerSentEvents())) as frames:
                    async for frame in frames:
                        if frame.startswith(b"[DONE]"):
                            await drain(response)
                            break
                        for event in reader.read_chunk(jsontext.decode(frame)):
                            yield event
                    else:
                        if not reader.finished:
                            raise cut_short()
        for event in reader.end():
            yield event

    async def embed(self, request: EmbeddingRequest) -> Events:
        fields = {"model": request.model, "input": request.inputs, "dimensions": request.dimensions}
        body = jsontext.encode(request.extra | jsontext.without_nulls(fields))
        async with self._http.open("POST", self.url(request.model, "embeddings"), body) as response:
            reply = await read_json(response)
            rows = [_floats(item["embedding"]) for item in sorted(reply["data"], key=lambda i: i.get("index") or 0)]
            start = Start(model=str(reply.get("model") or ""), limits=rate_limits(response.headers))
            for event in embedded(request, start, rows, (reply.get("usage") or {}).get("prompt_tokens")):
                yield event

    async def list_models(self) -> list[str]:
        async with self._http.open("GET", self._http.url("models")) as response:
            listing = await read_json(response)
            return [str(model["id"]) for model in (listing if isinstance(listing, list) else listing["data"])]

    async def aclose(self) -> None:
        await self._http.aclose()


def _floats(vector: str | list[float]) -> list[float]:
    return array("f", base64.b64decode(vector)).tolist() if isinstance(vector, str) else vector
