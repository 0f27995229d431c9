from collections.abc import Mapping
from contextlib import aclosing

from yarl import URL

from adapters import jsontext
from adapters.base import Endpoint, Events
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
        self._chat_url = self._http.url("chat/completions")

    def chat_url(self, model: str) -> URL:
        return self._chat_url

    async def chat(self, request: ChatRequest) -> Events:
        body = jsontext.encode(write_request(request, self._profile(request.model)))
        async with self._http.open("POST", self.chat_url(request.model), body) as response:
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

    async def list_models(self) -> list[str]:
        async with self._http.open("GET", self._http.url("models")) as response:
            listing = await read_json(response)
            return [str(model["id"]) for model in (listing if isinstance(listing, list) else listing["data"])]

    async def aclose(self) -> None:
        await self._http.aclose()
