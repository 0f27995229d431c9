"""`/v1/models`."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from adapters.errors import GatewayError
from gateway.routes.dependencies import TheService
from gateway.service import Service

router = APIRouter(tags=["Models"])


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@router.get("/v1/models")
async def list_models(service: TheService) -> ModelList:
    """Aliases, and the models of every provider that is set up, running and not gated."""
    return ModelList(data=[_model(name, service) for name in await service.listing.everything()])


@router.get("/v1/models/{id:path}")
async def retrieve_model(id: str, service: TheService) -> Model:
    """One model. Its id may hold `:` and `/`."""
    targets = service.names.resolve(id)
    obstacles = [obstacle for target in targets if (obstacle := service.listing.obstacle(target))]
    if targets and len(obstacles) == len(targets):
        raise obstacles[0]
    if id in service.names.aliases:
        return _model(id, service)
    for target in targets:
        listed = await service.listing.models_of(target.provider)
        if isinstance(listed, GatewayError):
            raise listed.reworded(f"{target}: {listed}")
        if str(target) in listed or f"{target}:latest" in listed:
            return _model(id, service)
    raise service.router.unknown_model(id)


def _model(name: str, service: Service) -> Model:
    owner = "hobgate" if name in service.names.aliases else service.names.resolve(name)[0].provider.prefix
    return Model(id=name, owned_by=owner)
