"""This module serves `/api/embed`, and the older `/api/embeddings`."""

import time
from collections.abc import Callable
from functools import partial

from fastapi import APIRouter, Request, Response
from msgspec.structs import replace

from adapters.events import Event
from adapters.kinds import EmbeddingRequest
from adapters.reply import collect
from adapters.request import CallOptions, Json
from gateway.api.body import openapi_body_from_fields, read_json_body
from gateway.api.middleware.keys import get_caller
from gateway.api.refusals import IN_PIPELINE
from gateway.api.replies import JsonResponse
from gateway.api.routes.ollama.loading import load_or_unload
from gateway.api.routes.ollama.names import remove_default_tag
from gateway.api.unstreamed import serve_unstreamed
from gateway.dialects.ollama import embeddings
from gateway.service import Service

router = APIRouter()
_EMBED_BODY = openapi_body_from_fields(
    {"model": "local:minilm", "input": ["The first text", "The second"]},
    model={"type": "string"},
    input={"type": ["string", "array"], "items": {"type": "string"}},
    dimensions={"type": "integer"},
    truncate={"type": "boolean"},
    keep_alive={"type": ["string", "number"]},
)
_OLDER_BODY = openapi_body_from_fields(
    {"model": "local:minilm", "prompt": "A text"}, model={"type": "string"}, prompt={"type": "string"}
)


@router.post("/embed", openapi_extra=_EMBED_BODY)
async def embed(request: Request) -> Response:
    """Embed texts as Ollama does, with `local:minilm` or any provider that has embeddings."""
    embedding_request = embeddings.read_embed_request(await read_json_body(request.receive))
    write_body = partial(embeddings.write_embed_reply, embedding_request.model, time.perf_counter_ns())
    return await _serve(request, embedding_request, write_body)


@router.post("/embeddings", openapi_extra=_OLDER_BODY)
async def embed_one_text(request: Request) -> Response:
    """Embed one text as Ollama's older route does."""
    embedding_request = embeddings.read_older_request(await read_json_body(request.receive))
    return await _serve(request, embedding_request, embeddings.write_older_reply)


async def _serve(
    request: Request, embedding_request: EmbeddingRequest, write_body: Callable[[list[Event]], Json]
) -> Response:
    service: Service = request.app.state.service
    caller = get_caller(request.scope)
    models = service.models
    model = await remove_default_tag(embedding_request.model, models, caller)
    embedding_request = replace(embedding_request, model=model, options=CallOptions(caller=caller))
    if not embedding_request.inputs:
        request.scope[IN_PIPELINE] = True
        await collect(load_or_unload(embedding_request, models, service.state.local.library))
        return JsonResponse(write_body([]))
    return await serve_unstreamed(request, embedding_request, lambda _, events: write_body(events))
