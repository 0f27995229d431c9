"""`/providers`."""

from fastapi import APIRouter
from pydantic import BaseModel

from gateway.api.dependencies import ModelsDep, ServiceDep
from gateway.providers.names import Target

router = APIRouter(tags=["Models"])


class ProviderState(BaseModel):
    prefix: str
    title: str
    protocol: str
    remote: bool
    obstacle: str | None
    cooling_down: list[str]
    rate_limits: dict[str, str]


class ProviderList(BaseModel):
    data: list[ProviderState]


@router.get("/providers")
async def list_providers(service: ServiceDep, models: ModelsDep) -> ProviderList:
    """Each provider, with what keeps it from being called and what recent calls have shown. Asks none of them."""
    states = [
        ProviderState(
            prefix=prefix,
            title=provider.row.title or prefix,
            protocol=provider.row.protocol,
            remote=provider.remote,
            obstacle=service.state.redact(str(models.listing.obstacle(Target(provider, "")) or "")) or None,
            cooling_down=list(service.state.health.cooling_models(prefix)),
            rate_limits=service.state.health.limits.get(prefix, {}),
        )
        for prefix, provider in models.names.providers.items()
    ]
    return ProviderList(data=states)
