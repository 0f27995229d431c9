"""This module serves the routes of Gemini's API other than chat: token counts, embeddings and models."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeAlias

from fastapi import APIRouter, Query, Request, Response

from adapters.request import Json
from gateway.api.body import openapi_body_from_fields, read_json_body
from gateway.api.dependencies import CallerDep, ModelsDep
from gateway.api.replies import JsonResponse
from gateway.api.routes.models import Model, list_models, retrieve_model
from gateway.api.routes.token_count import estimate_tokens
from gateway.api.unstreamed import serve_unstreamed
from gateway.dialects.gemini import embeddings, method_paths
from gateway.dialects.gemini.models import write_model
from gateway.dialects.gemini.request import read_counted_request
from gateway.inventory.discovery import guess_model_kind
from gateway.service.models import Models

_Handler: TypeAlias = Callable[..., Awaitable[Response]]
_ERROR_RESPONSE: dict[int | str, Json] = {
    "default": {"model": dict[str, Any], "description": "An error, in Google's shape."}
}
_CONTENT = {"parts": [{"text": "Hello"}]}
_OBJECTS = {"type": "array", "items": {"type": "object"}}

router = APIRouter(tags=["Gemini"], responses=_ERROR_RESPONSE)


def _serve_method(method: str, example: Json, **properties: Json) -> Callable[[_Handler], _Handler]:
    """Return a decorator that routes a model's method in both versions of the API, and describes it in the first."""
    described_path, other_path = method_paths(method)

    def add_routes(handler: _Handler) -> _Handler:
        router.post(described_path, openapi_extra=openapi_body_from_fields(example, **properties))(handler)
        router.post(other_path, include_in_schema=False)(handler)
        return handler

    return add_routes


@_serve_method("countTokens", {"contents": [_CONTENT]}, contents=_OBJECTS, generateContentRequest={"type": "object"})
async def count_gemini_tokens(model: str, request: Request, models: ModelsDep, caller: CallerDep) -> Response:
    """Estimate the tokens in a prompt. Hobgate makes the estimate itself, so the prompt goes to no provider."""
    chat_request = read_counted_request(model, await read_json_body(request.receive))
    return JsonResponse({"totalTokens": await estimate_tokens(chat_request, models, caller)})


@_serve_method("embedContent", {"content": _CONTENT}, content={"type": "object"})
async def embed_content(model: str, request: Request) -> Response:
    """Embed one text, with any model that has embeddings."""
    embedding_request = embeddings.read_single_request(model, await read_json_body(request.receive))
    return await serve_unstreamed(request, embedding_request, embeddings.write_single_reply)


@_serve_method("batchEmbedContents", {"requests": [{"content": _CONTENT}]}, requests=_OBJECTS)
async def batch_embed_contents(model: str, request: Request) -> Response:
    """Embed several texts, with any model that has embeddings."""
    embedding_request = embeddings.read_batch_request(model, await read_json_body(request.receive))
    return await serve_unstreamed(request, embedding_request, embeddings.write_batch_reply)


@router.get("/v1beta/models")
async def list_gemini_models(
    models: ModelsDep,
    caller: CallerDep,
    page_size: Annotated[int, Query(alias="pageSize", ge=0)] = 0,
    page_token: Annotated[str, Query(alias="pageToken", pattern=r"^[0-9]{0,9}$")] = "",
) -> Response:
    """List the models of `/v1/models` in Gemini's shape. With no `pageSize`, they are all on one page."""
    descriptions = (await list_models(models, caller)).data
    start = int(page_token or 0)
    end = start + (page_size or len(descriptions))
    page: Json = {"models": [_write_model(model, models) for model in descriptions[start:end]]}
    if end < len(descriptions):
        page["nextPageToken"] = str(end)
    return JsonResponse(page)


@router.get("/v1beta/models/{model:path}")
async def get_gemini_model(model: str, models: ModelsDep, caller: CallerDep) -> Response:
    """Return one model in Gemini's shape, or the reason why it cannot be used."""
    return JsonResponse(_write_model(await retrieve_model(model, models, caller), models))


def _write_model(model: Model, models: Models) -> Json:
    targets = models.names.resolve(model.id)
    kind = guess_model_kind(targets[0], models.listing) if targets else "chat"
    return write_model(model.id, kind, model.context_length)
