"""This module serves `/providers`, which reports the state of each provider."""

from fastapi import APIRouter
from pydantic import BaseModel

from gateway.api.dependencies import ModelsDep, ServiceDep
from gateway.providers.key_health import KeyState
from gateway.providers.names import Target

router = APIRouter(tags=["Models"])


class PoolKeyState(BaseModel):
    variable: str
    state: KeyState
    reason: str | None
    seconds_left: float | None
    models: list[str]


class ProviderState(BaseModel):
    prefix: str
    title: str
    protocol: str
    remote: bool
    obstacle: str | None
    cooling_down: list[str]
    rate_limits: dict[str, str]
    server_state: str | None = None
    keys: list[PoolKeyState] = []


class ProviderList(BaseModel):
    data: list[ProviderState]


@router.get("/providers")
async def list_providers(service: ServiceDep, models: ModelsDep) -> ProviderList:
    """List each provider, with what keeps it from being called and what recent calls have shown. None is called."""
    health = service.state.health
    states = []
    for prefix, provider in models.names.providers.items():
        obstacle = models.listing.why_unavailable(Target(provider, ""))
        keys = health.keys.report(provider, service.settings.variables)
        state = ProviderState(
            prefix=prefix,
            title=provider.row.title or prefix,
            protocol=provider.row.protocol,
            remote=provider.remote,
            obstacle=service.state.redact(str(obstacle)) if obstacle else None,
            cooling_down=list(health.cooling_models(provider)),
            rate_limits=health.rate_limits.get(prefix, {}),
            server_state=models.listing.server_state(provider),
            keys=[PoolKeyState(**report._asdict()) for report in keys],
        )
        states.append(state)
    return ProviderList(data=states)
