"""`/local/models`."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from adapters.local.model import LocalModel
from gateway.api.body import described_body, read_json_body
from gateway.api.dependencies import ServiceDep
from gateway.dialects.fields import Fields

router = APIRouter(prefix="/local/models", tags=["Local models"])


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

    @classmethod
    def of(cls, model: LocalModel) -> "LocalModelInfo":
        status, entry = model.status(), model.entry
        return cls(
            id=model.name,
            kind=model.kind,
            state=status.state,
            detail=status.detail,
            progress=status.progress,
            folder=str(model.folder) if model.installed else None,
            summary=entry.summary if entry else "",
            download_mb=entry.download_mb if entry else None,
            memory_mb=entry.memory_mb if entry else None,
        )


class LocalModelList(BaseModel):
    data: list[LocalModelInfo]


@router.get("")
async def list_local_models(service: ServiceDep) -> LocalModelList:
    """The catalog, and every model that is on disk."""
    return LocalModelList(
        data=[LocalModelInfo.of(model) for model in (await service.state.local.library.every_model()).values()]
    )


@router.post(
    "",
    status_code=202,
    openapi_extra=described_body({"name": "minilm"}, name={"type": "string"}, force={"type": "boolean"}),
)
async def pull_local_model(request: Request, response: Response, service: ServiceDep) -> LocalModelInfo:
    """Begin a pull, and follow it with GET. 200 if the model is installed. `force` skips the disk and memory checks."""
    fields = Fields(await read_json_body(request.receive))
    model = await service.state.local.library.pull(fields.require("name", str), force=bool(fields.take("force", bool)))
    response.status_code = 202 if model.pulling else 200
    return LocalModelInfo.of(model)


@router.get("/{name:path}")
async def read_local_model(name: str, service: ServiceDep) -> LocalModelInfo:
    return LocalModelInfo.of(await service.state.local.library.find(name))


@router.delete("/{name:path}")
async def remove_local_model(name: str, service: ServiceDep) -> LocalModelInfo:
    """Unload and delete a model, or stop and discard its pull."""
    return LocalModelInfo.of(await service.state.local.library.remove(name))
