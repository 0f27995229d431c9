from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from itertools import count

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.counts import token_count
from adapters.events import (
    Event,
    Finish,
    ReasoningDelta,
    Start,
    TextDelta,
    ToolCallDelta,
    ToolCallStart,
    Usage,
)
from adapters.kinds import EmbeddingRequest, embedding_events
from adapters.ollama.names import is_cloud_name
from adapters.ollama.writer import write_request
from adapters.request import ChatRequest, Json
from adapters.translate.logprobs import read_logprobs
from adapters.transport.failures import rate_limits, reported_failure, truncated_reply
from adapters.transport.framing import Lines
from adapters.transport.http import HttpClient
from adapters.transport.response import Response


class OllamaAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        self._profile = endpoint.profile
        self.http = HttpClient(endpoint, endpoint.key_headers())
        self._chat_url = self.http.url("api/chat")

    async def chat(self, request: ChatRequest) -> Events:
        body, dropped = write_request(request, self._profile(request.model))
        call_numbers = count()
        async with self.http.open("POST", self._chat_url, jsontext.encode(body)) as response:
            yield Start(model=request.model, dropped=dropped, limits=rate_limits(response.headers))
            async with aclosing(_documents(response, request.options.stream)) as documents:
                async for document in documents:
                    for event in _read(document, call_numbers):
                        yield event
                    if document.get("done"):
                        await response.drain()
                        return
        raise truncated_reply()

    async def embed(self, request: EmbeddingRequest) -> Events:
        fields = {"model": request.model, "input": request.texts, "dimensions": request.dimensions, "truncate": False}
        body = jsontext.encode(jsontext.without_nulls(fields))
        async with self.http.open("POST", self.http.url("api/embed"), body) as response:
            reply = await response.read_json()
            for event in embedding_events(request, Start(), reply["embeddings"], reply.get("prompt_eval_count")):
                yield event

    async def list_models(self) -> list[str]:
        async with self.http.open("GET", self.http.url("api/tags")) as response:
            return [str(model["name"]) for model in (await response.read_json())["models"] or ()]

    async def context_sizes(self) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for model in await self.list_models():
            if not is_cloud_name(model):  # Ollama would ask its cloud about these.
                async with self.http.open(
                    "POST", self.http.url("api/show"), jsontext.encode({"model": model})
                ) as shown:
                    facts = (await shown.read_json()).get("model_info") or {}
                    if size := facts.get(f"{facts.get('general.architecture')}.context_length"):
                        sizes[model] = int(size)
        return sizes

    async def aclose(self) -> None:
        await self.http.aclose()


async def _documents(response: Response, stream: bool) -> AsyncGenerator[Json, None]:
    if not stream:
        yield await response.read_json()
        return
    async with aclosing(response.read_frames(Lines())) as lines:
        async for line in lines:
            yield jsontext.decode(line)


def _read(document: Json, call_numbers: Iterator[int]) -> Iterator[Event]:
    if document.get("error"):
        raise reported_failure(document)
    message = (document.get("message") or {}) if document.get("done") else document["message"]
    if thinking := message.get("thinking"):
        yield ReasoningDelta(str(thinking))
    logprobs = read_logprobs(document.get("logprobs"))
    if message.get("content") or logprobs:
        yield TextDelta(str(message.get("content") or ""), logprobs=logprobs)
    for call in message.get("tool_calls") or ():
        index, function = next(call_numbers), call["function"]
        arguments = function.get("arguments") or {}
        yield ToolCallStart(index, str(call.get("id") or ""), str(function["name"]))
        yield ToolCallDelta(index, arguments if isinstance(arguments, str) else jsontext.to_text(arguments))
    if document.get("done"):
        yield Finish("length" if document.get("done_reason") == "length" else "stop")
        yield Usage(token_count(document.get("prompt_eval_count")), token_count(document.get("eval_count")))
