"""`/v1/models`."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from adapters.errors import GatewayError
from gateway.api.dependencies import CallerDep, ModelsDep
from gateway.service.models import Models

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
async def list_models(models: ModelsDep, caller: CallerDep) -> ModelList:
    """Aliases, and the models of every provider that is set up, running, not gated, and allowed to the key."""
    return ModelList(data=[_model(name, models) for name in await models.router.usable_models(caller)])


@router.get("/v1/models/{id:path}")
async def retrieve_model(id: str, models: ModelsDep, caller: CallerDep) -> Model:
    """One model. Its id may hold `:` and `/`."""
    if models.router.replay and id in await models.router.usable_models(caller):
        return _model(id, models)
    await models.router.look_up(id)
    models.router.check_usable(id, caller)
    targets = models.names.resolve(id)
    obstacles = [obstacle for target in targets if (obstacle := models.listing.obstacle(target))]
    if targets and len(obstacles) == len(targets):
        raise obstacles[0]
    if id in models.names.aliases:
        return _model(id, models)
    for target in targets:
        listed = await models.listing.models_of(target.provider)
        if isinstance(listed, GatewayError):
            raise listed.reworded(f"{target}: {listed}")
        if str(target) in listed or f"{target}:latest" in listed:
            return _model(id, models)
    raise models.listing.unknown_model(id)


def _model(name: str, models: Models) -> Model:
    targets = models.names.resolve(name)
    owner = targets[0].provider.prefix if targets and name not in models.names.aliases else "hobgate"
    remote = any(one.provider.is_remote(one.model) and models.gate.allows(one.provider, one.model) for one in targets)
    return Model(id=name, owned_by=owner, remote=remote)
