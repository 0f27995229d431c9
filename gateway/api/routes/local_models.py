"""This module serves `/local/models`, which lists, downloads and removes the models that Hobgate runs itself."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct
from pydantic import BaseModel

from adapters.local.catalog import recommend_model
from adapters.local.model import LocalModel
from bridges.onnx.machine import total_memory
from gateway.api.body import openapi_body, read_body_as
from gateway.api.dependencies import ServiceDep

router = APIRouter(prefix="/local/models", tags=["Local models"])


class PullRequest(Struct):
    """This body names the model to download. `force` skips the checks of free disk space and memory."""

    name: Annotated[str, Meta(examples=["minilm"])]
    force: bool = False


class LocalModelInfo(BaseModel):
    id: str
    kind: str
    state: str
    detail: str
    progress: float | None
    folder: str | None
    summary: str
    download_mb: int | None
    memory_mb: int | None


class LocalModelList(BaseModel):
    data: list[LocalModelInfo]
    recommended: str
    """This is the id of the best chat model for the memory of the server's machine."""


@router.get("")
async def list_local_models(service: ServiceDep) -> LocalModelList:
    """List the models of the catalog, and every other model that is on disk."""
    models = await service.state.local.library.every_model()
    recommended = recommend_model(await asyncio.to_thread(total_memory))
    return LocalModelList(
        data=[_describe_model(model) for model in models.values()], recommended=f"local:{recommended}"
    )


@router.post("", status_code=202, openapi_extra=openapi_body(PullRequest))
async def pull_local_model(request: Request, response: Response, service: ServiceDep) -> LocalModelInfo:
    """Start to download a model, whose progress GET then shows. The status is 200 if it is already installed."""
    body = await read_body_as(request, PullRequest)
    model = await service.state.local.library.pull(body.name, force=body.force)
    response.status_code = 202 if model.pulling else 200
    return _describe_model(model)


@router.get("/{name:path}")
async def read_local_model(name: str, service: ServiceDep) -> LocalModelInfo:
    """Return a model's state, with the progress of its download."""
    return _describe_model(await service.state.local.library.find(name))


@router.delete("/{name:path}")
async def remove_local_model(name: str, service: ServiceDep) -> LocalModelInfo:
    """Unload and delete a model, or stop and discard its download."""
    return _describe_model(await service.state.local.library.remove(name))


def _describe_model(model: LocalModel) -> LocalModelInfo:
    status = model.status()
    catalog_entry = model.entry
    return LocalModelInfo(
        id=model.name,
        kind=model.kind,
        state=status.state,
        detail=status.detail,
        progress=status.progress,
        folder=str(model.folder) if model.installed else None,
        summary=catalog_entry.summary if catalog_entry else "",
        download_mb=catalog_entry.download_mb if catalog_entry else None,
        memory_mb=catalog_entry.memory_mb if catalog_entry else None,
    )
