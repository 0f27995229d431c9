"""This module defines the backend for Ollama, and turns Ollama's replies into events."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from itertools import count

from yarl import URL

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.counts import token_count
from adapters.events import (
    Event,
    Extra,
    Finish,
    ReasoningDelta,
    Start,
    TextDelta,
    ToolCallDelta,
    ToolCallStart,
    Usage,
)
from adapters.instance import INSTANCE_HEADER, get_instance_id
from adapters.kinds import CompletionRequest, EmbeddingRequest, TextRequest, embedding_events
from adapters.ollama.capabilities import Capabilities
from adapters.ollama.names import is_cloud_name
from adapters.ollama.native import PROTOCOL, restore_native_fields
from adapters.ollama.writer import write_completion_request, write_request
from adapters.request import ChatRequest, Json
from adapters.translate.logprobs import read_logprobs
from adapters.transport.failures import rate_limits, reported_failure, truncated_reply
from adapters.transport.framing import Lines
from adapters.transport.http import HttpClient
from adapters.transport.response import Response

_MESSAGE_FIELDS = ("role", "content", "thinking", "tool_calls")
_CHUNK_FIELDS = ("model", "created_at", "message", "logprobs", "done", "prompt_eval_count", "eval_count")


class OllamaAdapter:
    """This backend serves chat, completions and embeddings through Ollama's native API."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._profile_for = endpoint.profile
        self.http = HttpClient(endpoint, endpoint.key_headers() | {INSTANCE_HEADER: get_instance_id()})
        self._chat_url = self.http.url("api/chat")
        self._capabilities = Capabilities(self.describe_model)

    def chat(self, request: ChatRequest) -> Events:
        """Send a chat request, and yield the events of its reply."""
        return self._generate(self._chat_url, request)

    def complete(self, request: CompletionRequest) -> Events:
        """Send one prompt to `/api/generate`, and yield the events of its reply."""
        return self._generate(self.http.url("api/generate"), request)

    async def _generate(self, url: URL, request: TextRequest) -> Events:
        profile = self._profile_for(request.model)
        if isinstance(request, ChatRequest):
            body, dropped = write_request(request, profile)
        else:
            body, dropped = write_completion_request(request, profile)
        if body.get("think") and not await self._capabilities.can_think(request.model):
            del body["think"]
            dropped.append("think" if "think" in request.extra or PROTOCOL in request.native else "reasoning_effort")
        call_indexes = count()
        async with self.http.open("POST", url, jsontext.encode(body)) as response:
            start = Start(model=request.model, dropped=dropped, limits=rate_limits(response.headers))
            response.report_to(request.options.progress, start)
            yield start
            async with aclosing(_iter_chunks(response, request.options.stream)) as chunks:
                async for chunk in chunks:
                    if "response" in chunk:  # A completion has its text here, and no message.
                        chunk["message"] = {"content": chunk.pop("response"), "thinking": chunk.pop("thinking", None)}
                    if PROTOCOL in request.native:
                        for event in _read_unknown_fields(chunk):
                            yield event
                    for event in _read_chunk(chunk, call_indexes):
                        yield event
                    if chunk.get("done"):
                        await response.drain()
                        return
        raise truncated_reply()

    async def embed(self, request: EmbeddingRequest) -> Events:
        """Ask for a vector for each input. One that is too long is refused, unless the request lets it be cut."""
        fields: Json = {"model": request.model, "input": request.texts, "dimensions": request.dimensions}
        fields["truncate"] = request.truncate
        restore_native_fields(fields, request.native)
        body = jsontext.encode(jsontext.without_nulls(fields))
        async with self.http.open("POST", self.http.url("api/embed"), body) as response:
            reply = await response.read_json()
            for event in embedding_events(request, Start(), reply["embeddings"], reply.get("prompt_eval_count")):
                yield event

    async def list_models(self) -> list[str]:
        """Return the names of the provider's models."""
        async with self.http.open("GET", self.http.url("api/tags")) as response:
            listing = await response.read_json()
            return [str(model["name"]) for model in listing["models"] or ()]

    async def context_sizes(self) -> dict[str, int]:
        """Return the context size, in tokens, of each local model for which Ollama knows one."""
        sizes: dict[str, int] = {}
        for model in await self.list_models():
            if is_cloud_name(model):
                continue  # Ollama would ask its cloud about this model.
            body = jsontext.encode({"model": model})
            async with self.http.open("POST", self.http.url("api/show"), body) as response:
                reply = await response.read_json()
                model_info = reply.get("model_info") or {}
                architecture = model_info.get("general.architecture")
                size = model_info.get(f"{architecture}.context_length")
                if size:
                    sizes[model] = int(size)
        return sizes

    async def describe_model(self, model: str) -> Json:
        """Return the reply of `/api/show`."""
        async with self.http.open("POST", self.http.url("api/show"), jsontext.encode({"model": model})) as response:
            return dict(await response.read_json())

    async def aclose(self) -> None:
        await self.http.aclose()


async def _iter_chunks(response: Response, stream: bool) -> AsyncGenerator[Json, None]:
    """Yield each line of a streamed reply as JSON. A reply that is not streamed is a single chunk."""
    if not stream:
        yield await response.read_json()
        return
    async with aclosing(response.read_frames(Lines())) as lines:
        async for line in lines:
            yield jsontext.decode(line)


def _read_chunk(chunk: Json, call_indexes: Iterator[int]) -> Iterator[Event]:
    """Yield the events of a chunk. `call_indexes` numbers the tool calls across all the chunks of a reply."""
    if chunk.get("error"):
        raise reported_failure(chunk)
    is_last = chunk.get("done")
    # Only the last chunk may lack a message.
    is_bare_ending = is_last and not chunk.get("message")
    message = {} if is_bare_ending else chunk["message"]
    thinking = message.get("thinking")
    if thinking:
        yield ReasoningDelta(str(thinking))
    logprobs = read_logprobs(chunk.get("logprobs"))
    text = message.get("content") or ""
    if text or logprobs:
        yield TextDelta(str(text), logprobs=logprobs)
    for call in message.get("tool_calls") or ():
        yield from _read_tool_call(call, next(call_indexes))
    if is_last:
        yield Finish("length" if chunk.get("done_reason") == "length" else "stop")
        yield Usage(token_count(chunk.get("prompt_eval_count")), token_count(chunk.get("eval_count")))


def _read_unknown_fields(chunk: Json) -> Iterator[Event]:
    """Yield the fields of a chunk that only an Ollama client has a use for, such as the durations."""
    message = chunk.get("message") or {}
    message_fields = {name: value for name, value in message.items() if value and name not in _MESSAGE_FIELDS}
    if message_fields:
        yield Extra(PROTOCOL, "message", message_fields)
    if chunk.get("done"):
        yield Extra(PROTOCOL, "reply", {name: value for name, value in chunk.items() if name not in _CHUNK_FIELDS})


def _read_tool_call(call: Json, index: int) -> Iterator[Event]:
    """Yield the events of a tool call, which Ollama always sends in one piece."""
    function = call["function"]
    arguments = function.get("arguments") or {}
    yield ToolCallStart(index, str(call.get("id") or ""), str(function["name"]))
    text = arguments if isinstance(arguments, str) else jsontext.to_text(arguments)
    yield ToolCallDelta(index, text)
