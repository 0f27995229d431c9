"""This module serves `/api/pull`, which downloads a local model and has nothing to do for any other."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from adapters.errors import ErrorCode, GatewayError
from adapters.local.model import LocalModel
from adapters.request import Json
from gateway.api.body import openapi_body_from_fields, read_json_body
from gateway.api.dependencies import CallerDep, ModelsDep, ServiceDep
from gateway.api.interruption import Interruptible
from gateway.api.replies import NO_BUFFERING_HEADERS, JsonResponse
from gateway.api.routes.ollama.descriptions import make_digest
from gateway.api.routes.ollama.names import check_listed, find_targets, read_name, remove_default_tag
from gateway.dialects.fields import Fields
from gateway.dialects.ollama.lines import NDJSON_CONTENT_TYPE, encode_line, error_body
from gateway.service import Service

router = APIRouter()
_PROGRESS_SECONDS = 0.25
_SUCCESS = {"status": "success"}
_OPENAPI_BODY = openapi_body_from_fields(
    {"model": "local:minilm"}, model={"type": "string"}, stream={"type": "boolean", "default": True}
)


@router.post("/pull", openapi_extra=_OPENAPI_BODY)
async def pull_model(request: Request, service: ServiceDep, models: ModelsDep, caller: CallerDep) -> Response:
    """Download a `local:` model, and stream its progress. Any other model that can be used succeeds at once."""
    body = await read_json_body(request.receive)
    name = await remove_default_tag(read_name(body), models, caller)
    streams = Fields(body).take("stream", bool) is not False
    targets = await find_targets(name, models, caller)
    local_model = None
    if targets and targets[0].provider.is_embedded:
        local_model = await _begin_pull(targets[0].model, service, caller)
    elif targets:
        await check_listed(name, targets[0], models)

    if streams:
        response = StreamingResponse(_stream_progress(local_model, request), media_type=NDJSON_CONTENT_TYPE.decode())
        response.raw_headers += NO_BUFFERING_HEADERS
        return response
    async with Interruptible(request.receive, request.app.state.watchers):
        async for _ in _follow_pull(local_model):
            pass
    return JsonResponse(_SUCCESS)


async def _begin_pull(name: str, service: Service, caller: str) -> LocalModel:
    """Begin a download unless the model is here. That needs the scope `admin`, as it does at `/local/models`."""
    library = service.state.local.library
    key = service.state.keyring.key_for(caller)
    if key is None or key.has("admin"):
        return await library.pull(name, force=False)
    await library.every_model()
    model = library.known(name)
    if model and (model.installed or model.pulling):
        return model
    message = f"The key '{key.name}' lacks the scope 'admin', which a download needs."
    raise GatewayError(ErrorCode.PERMISSION_DENIED, message)


async def _stream_progress(model: LocalModel | None, request: Request) -> AsyncGenerator[bytes, None]:
    """Yield the lines of a pull. The download goes on if the client leaves."""
    async with aclosing(_follow_pull(model)) as updates:
        try:
            while True:
                # Only the wait is interrupted, since a cancellation must not arrive while a line is being sent.
                update = None
                async with Interruptible(request.receive, request.app.state.watchers):
                    update = await anext(updates, None)
                if update is None:
                    return
                yield encode_line(update)
        except GatewayError as error:
            yield encode_line(error_body(error))


async def _follow_pull(model: LocalModel | None) -> AsyncGenerator[Json, None]:
    """Yield a model's progress until it is installed, and then the success. Raise `GatewayError` if its pull fails."""
    if model and model.pulling:
        yield {"status": "pulling manifest"}
        while model.pulling:
            yield _describe_progress(model, model.status().progress or 0)
            await asyncio.sleep(_PROGRESS_SECONDS)
        if model.installed:
            yield _describe_progress(model, 1)
    if model and not model.installed:
        raise GatewayError(ErrorCode.NETWORK_ERROR, model.status().detail)
    yield _SUCCESS


def _describe_progress(model: LocalModel, fraction: float) -> Json:
    """Describe a pull in bytes, as clients draw it, or else in words for a model whose size is not in the catalog."""
    if not (model.entry and model.entry.download_mb):
        return {"status": f"pulling {model.name}: {fraction:.0%}"}
    digest = make_digest(model.identity)
    total_bytes = model.entry.download_mb * 1_000_000
    return {
        "status": f"pulling {digest[:12]}",
        "digest": f"sha256:{digest}",
        "total": total_bytes,
        "completed": round(total_bytes * fraction),
    }
