"""`/v1/models`."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from adapters.errors import GatewayError
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.service import Service

router = APIRouter(tags=["Models"])


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str
    remote: bool
    """Whether a prompt for it can leave the machine."""


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@router.get("/v1/models")
async def list_models(service: ServiceDep, caller: CallerDep) -> ModelList:
    """Aliases, and the models of every provider that is set up, running, not gated, and allowed to the key."""
    return ModelList(data=[_model(name, service) for name in await service.router.models(caller)])


@router.get("/v1/models/{id:path}")
async def retrieve_model(id: str, service: ServiceDep, caller: CallerDep) -> Model:
    """One model. Its id may hold `:` and `/`."""
    if service.router.replay and id in await service.router.models(caller):
        return _model(id, service)
    await service.router.look_up(id)
    service.router.check_usable(id, caller)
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
    raise service.listing.unknown_model(id)


def _model(name: str, service: Service) -> Model:
    targets = service.names.resolve(name)
    owner = targets[0].provider.prefix if targets and name not in service.names.aliases else "hobgate"
    remote = any(one.provider.is_remote(one.model) and service.gate.allows(one.provider, one.model) for one in targets)
    return Model(id=name, owned_by=owner, remote=remote)
