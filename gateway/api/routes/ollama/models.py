"""This module serves the routes by which Ollama's clients learn about the server and its models."""

import time

from fastapi import APIRouter, Request, Response

from adapters.errors import ErrorCode, GatewayError
from gateway.api.body import openapi_body_from_fields, read_json_body
from gateway.api.dependencies import CallerDep, ModelsDep, ServiceDep
from gateway.api.replies import JsonResponse
from gateway.api.routes.ollama.descriptions import describe, summarize
from gateway.api.routes.ollama.names import check_listed, find_targets, read_name, remove_default_tag
from gateway.dialects.ollama.lines import write_time
from gateway.inventory.discovery import guess_model_kind
from gateway.service.models import Models

router = APIRouter()
OLLAMA_VERSION = "0.24.0"
"""Clients choose their features by the server's version, so this is that of the Ollama whose API is served."""
MAX_EXPIRY_SECONDS = 100 * 365 * 24 * 3600
"""A model that stays loaded for ever is said to expire after this long, since clients need a date."""
_SHOW_BODY = openapi_body_from_fields({"model": "default"}, model={"type": "string"})


@router.get("/version")
@router.head("/version", include_in_schema=False)
async def read_version() -> Response:
    """Return the version of Ollama whose API this is. `/health` has Hobgate's own version."""
    return JsonResponse({"version": OLLAMA_VERSION})


@router.get("/tags")
@router.head("/tags", include_in_schema=False)
async def list_tags(service: ServiceDep, models: ModelsDep, caller: CallerDep) -> Response:
    """List the chat and embedding models of `/v1/models` as Ollama does."""
    names = [name for name in await models.router.usable_models(caller) if _is_chat_or_embedding(name, models)]
    summaries = [await summarize(name, models, service.state.local.library) for name in names]
    # By the second field, a Hobgate in front of this one knows that names which are not listed may be served too.
    return JsonResponse({"models": summaries, "hobgate": True})


@router.get("/ps")
async def list_loaded_models(service: ServiceDep, models: ModelsDep, caller: CallerDep) -> Response:
    """List the `local:` models that are in memory, with the time at which each will be unloaded."""
    library = service.state.local.library
    loaded = [model for model in library.loaded_models() if models.router.usable_targets(model.name, caller)]
    loaded = [model for model in loaded if model.kind != "names"]
    context_lengths = await models.context_lengths.look_up(model.name for model in loaded)
    entries = []
    for model in loaded:
        entry = await summarize(model.name, models, library)
        entry["expires_at"] = write_time(time.time() + min(library.seconds_until_unload(model), MAX_EXPIRY_SECONDS))
        entry["size_vram"] = 0
        entry["context_length"] = context_lengths.get(model.name, 0)
        entries.append(entry)
    return JsonResponse({"models": entries})


@router.post("/show", openapi_extra=_SHOW_BODY)
async def show_model(request: Request, service: ServiceDep, models: ModelsDep, caller: CallerDep) -> Response:
    """Return a model's capabilities and the length of its context, or the reason why it cannot be used."""
    library = service.state.local.library
    name = await remove_default_tag(read_name(await read_json_body(request.receive)), models, caller)
    targets = await find_targets(name, models, caller)
    if len(targets) == 1 and targets[0].provider.is_embedded and not models.names.is_alias(name):
        # This 404 makes `ollama run` pull the model.
        model = await library.find(targets[0].model)
        if not (model.installed or model.pulling or model is library.default):
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, model.status().detail)
    elif targets:
        await check_listed(name, targets[0], models)
    return JsonResponse(await describe(name, targets, models, library))


def _is_chat_or_embedding(name: str, models: Models) -> bool:
    """Return False for a model that no route of Ollama's can use, such as one for speech."""
    targets = models.names.resolve(name)
    return not targets or guess_model_kind(targets[0], models.listing) in ("chat", "embedding")
