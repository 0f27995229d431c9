"""This module serves `/v1/models`, which lists models in the form that OpenAI's clients expect."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from adapters.errors import ErrorCode, GatewayError
from gateway.api.dependencies import CallerDep, ModelsDep
from gateway.inventory.discovery import guess_model_kind
from gateway.service.models import Models

router = APIRouter(tags=["Models"])
_LOCAL_DEFAULT = "local:default"


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str
    remote: bool
    """This field is true if a prompt for the model can leave the machine."""
    context_length: int | None = Field(default=None, exclude_if=lambda length: length is None)
    """This is the number of tokens that the model's context holds. It is left out if that is unknown."""
    targets: list[str] = Field(default=[], exclude_if=lambda targets: not targets)
    """These are the models that an alias or `local:default` stands for. The field is left out for any other name."""
    kind: str = Field(default="chat", exclude_if=lambda kind: kind == "chat")
    """This says what the model is for, such as `embedding`. It may be a guess, and is left out for a chat model."""


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@router.get("/v1/models")
async def list_models(models: ModelsDep, caller: CallerDep) -> ModelList:
    """List the aliases, and the models of every provider that is set up, running, not gated, and allowed to the key."""
    names = await models.router.usable_models(caller)
    context_lengths = await models.context_lengths.look_up(names)
    return ModelList(data=[_describe_model(name, models, context_lengths.get(name)) for name in names])


@router.get("/v1/models/{id:path}")
async def retrieve_model(id: str, models: ModelsDep, caller: CallerDep, unlisted: bool = False) -> Model:
    """Return one model, or the reason why it cannot be used. Its id may hold `:` and `/`.

    With `unlisted`, the model need not be in its provider's list, since many providers serve more than they list.
    """
    is_recorded = models.router.replay and id in await models.router.usable_models(caller)
    if not is_recorded:
        await models.router.look_up(id)
        models.router.check_usable(id, caller)
        await _check_model_exists(id, models, unlisted=unlisted)
    context_lengths = await models.context_lengths.look_up([id])
    return _describe_model(id, models, context_lengths.get(id))


async def _check_model_exists(name: str, models: Models, *, unlisted: bool) -> None:
    """Raise an error unless the name is an alias with an available target, or a model that its provider lists."""
    targets = models.names.resolve(name)
    obstacles = []
    for target in targets:
        obstacle = models.listing.why_unavailable(target)
        if obstacle:
            obstacles.append(obstacle)
    if targets and len(obstacles) == len(targets):
        raise obstacles[0]
    if unlisted or models.names.is_alias(name):
        return
    for target in targets:
        listing = await models.listing.list_models(target.provider)
        if isinstance(listing, GatewayError):
            raise listing.reworded(f"{target}: {listing}")
        # Ollama lists a model that has no tag under the tag `latest`.
        if str(target) in listing or f"{target}:latest" in listing:
            return
        reason = models.listing.why_backend_unavailable(target)
        if reason:
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, reason, param="model")
    raise models.listing.unknown_model_error(name)


def _describe_model(name: str, models: Models, context_length: int | None) -> Model:
    """Describe a model or an alias. An alias is owned by Hobgate, and is remote if any target that it may use is."""
    targets = models.names.resolve(name)
    owner = "hobgate"
    if targets and not models.names.is_alias(name):
        owner = targets[0].provider.prefix
    is_remote = any(provider.is_remote(model) and models.gate.allows(provider, model) for provider, model in targets)
    model = Model(id=name, owned_by=owner, remote=is_remote, context_length=context_length)
    if models.names.is_alias(name) or name == _LOCAL_DEFAULT:
        local_name = models.local_default_name
        model.targets = [local_name if str(target) == _LOCAL_DEFAULT else str(target) for target in targets]
    if targets:
        model.kind = guess_model_kind(targets[0], models.listing)
    return model
