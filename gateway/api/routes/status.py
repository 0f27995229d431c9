"""`/health` and `/ready`. Neither asks for a key, so neither tells more than an operator's probe needs."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from gateway.api.dependencies import ServiceDep

router = APIRouter(tags=["Status"])


class CacheHealth(BaseModel):
    status: Literal["ok", "off", "degraded"]
    error: str | None = None


class ModelHealth(BaseModel):
    state: str
    detail: str
    progress: float | None = None


class Health(BaseModel):
    service: Literal["hobgate"] = "hobgate"
    version: str
    status: Literal["ok", "degraded"]
    gate: str
    needs_key: bool
    workspace_id: str
    cache: CacheHealth
    local_model: ModelHealth
    broken_plugins: list[str] | None = None


class Readiness(BaseModel):
    ready: bool
    detail: str | None = None


@router.get("/health", response_model_exclude_none=True)
@router.head("/health", include_in_schema=False)
async def health(service: ServiceDep, request: Request) -> Health:
    """200 whenever the server runs. `status` is `degraded` while requests are served without a working cache."""
    fault = service.state.cache.store.fault or service.state.reasoning_store.fault
    model = service.state.local.status()
    return Health(
        version=request.app.version,
        status="degraded" if fault else "ok",
        gate=str(service.models.gate),
        needs_key=request.app.state.key_check.needs_key,
        workspace_id=service.settings.workspace_id,
        cache=CacheHealth(
            status="degraded" if fault else "ok" if service.state.cache.settings.enabled else "off", error=fault
        ),
        local_model=ModelHealth(state=model.state, detail=model.detail, progress=model.progress),
        broken_plugins=list(service.state.plugins.problems) or None,
    )


@router.get("/ready", response_model_exclude_none=True, responses={503: {"model": Readiness}})
@router.head("/ready", include_in_schema=False)
async def ready(service: ServiceDep, response: Response) -> Readiness:
    """200 once the default model can answer, or at once with `--no-pull`."""
    reason = None if service.settings.server.no_pull else service.models.why_not_ready()
    response.status_code = 200 if reason is None else 503
    return Readiness(ready=reason is None, detail=reason)
