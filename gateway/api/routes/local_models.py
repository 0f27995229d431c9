"""This module serves `/local/models`, which lists, downloads and removes the models that Hobgate runs itself."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from msgspec import Meta, Struct
from pydantic import BaseModel

from adapters.local.catalog import MemoryFit, judge_memory_fit, recommend_model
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
    fit: MemoryFit | None
    """This says how the model suits the memory of the server's machine. It is null if the model's need is unknown."""


class LocalModelList(BaseModel):
    data: list[LocalModelInfo]
    recommended: str
    """This is the id of the best chat model for the memory of the server's machine."""


def _read_total_memory() -> int:
    """Return the machine's memory in bytes. This reads files, and FastAPI calls it in a thread."""
    return total_memory()


MemoryDep = Annotated[int, Depends(_read_total_memory)]


@router.get("")
async def list_local_models(service: ServiceDep, memory: MemoryDep) -> LocalModelList:
    """List the models of the catalog, and every other model that is on disk."""
    models = await service.state.local.library.every_model()
    descriptions = [_describe_model(model, memory) for model in models.values()]
    return LocalModelList(data=descriptions, recommended=f"local:{recommend_model(memory)}")


@router.post("", status_code=202, openapi_extra=openapi_body(PullRequest))
async def pull_local_model(
    request: Request, response: Response, service: ServiceDep, memory: MemoryDep
) -> LocalModelInfo:
    """Start to download a model, whose progress GET then shows. The status is 200 if it is already installed."""
    body = await read_body_as(request, PullRequest)
    model = await service.state.local.library.pull(body.name, force=body.force)
    response.status_code = 202 if model.pulling else 200
    return _describe_model(model, memory)


@router.get("/{name:path}")
async def read_local_model(name: str, service: ServiceDep, memory: MemoryDep) -> LocalModelInfo:
    """Return a model's state, with the progress of its download."""
    return _describe_model(await service.state.local.library.find(name), memory)


@router.delete("/{name:path}")
async def remove_local_model(name: str, service: ServiceDep, memory: MemoryDep) -> LocalModelInfo:
    """Unload and delete a model, or stop and discard its download."""
    return _describe_model(await service.state.local.library.remove(name), memory)


def _describe_model(model: LocalModel, memory_bytes: int) -> LocalModelInfo:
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
        fit=judge_memory_fit(catalog_entry, memory_bytes) if catalog_entry else None,
    )
