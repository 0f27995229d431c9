"""This module serves `/health` and `/ready`. They need no key, so they tell only what an operator's probe needs."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from gateway.api.dependencies import ServiceDep
from gateway.service.state import State

router = APIRouter(tags=["Status"])


class CacheHealth(BaseModel):
    status: Literal["ok", "off", "degraded"]
    error: str | None = None


class ModelHealth(BaseModel):
    state: str
    detail: str
    progress: float | None = None


class SettingsHealth(BaseModel):
    status: Literal["ok", "error"]
    error: str | None = None
    needs_restart: list[str] | None = None
    overridden: list[str] | None = None


class Health(BaseModel):
    service: Literal["hobgate"] = "hobgate"
    version: str
    status: Literal["ok", "degraded"]
    gate: str
    needs_key: bool
    workspace_id: str
    cache: CacheHealth
    local_model: ModelHealth
    settings: SettingsHealth
    broken_plugins: list[str] | None = None


class Readiness(BaseModel):
    ready: bool
    detail: str | None = None


@router.get("/health", response_model_exclude_none=True)
@router.head("/health", include_in_schema=False)
async def health(service: ServiceDep, request: Request) -> Health:
    """Answer 200 whenever the server runs. `status` is `degraded` while the cache or a settings file has a fault."""
    cache = _check_cache_health(service.state)
    local_model = service.state.local.status()
    problem = service.reloader.public_problem
    settings = SettingsHealth(
        status="error" if problem else "ok",
        error=problem,
        needs_restart=service.reloader.needs_restart or None,
        overridden=service.reloader.overridden or None,
    )
    return Health(
        version=request.app.version,
        status="degraded" if cache.error or problem else "ok",
        gate=str(service.models.gate),
        needs_key=request.app.state.key_check.needs_key,
        workspace_id=service.settings.workspace_id,
        cache=cache,
        local_model=ModelHealth(state=local_model.state, detail=local_model.detail, progress=local_model.progress),
        settings=settings,
        broken_plugins=list(service.state.plugins.problems) or None,
    )


@router.get("/ready", response_model_exclude_none=True, responses={503: {"model": Readiness}})
@router.head("/ready", include_in_schema=False)
async def ready(service: ServiceDep, response: Response) -> Readiness:
    """Answer 200 once the default model can answer, and 503 until then. With `--no-pull` it is always 200."""
    reason = None if service.settings.server.no_pull else service.models.why_not_ready()
    response.status_code = 200 if reason is None else 503
    return Readiness(ready=reason is None, detail=reason)


def _check_cache_health(state: State) -> CacheHealth:
    """Report on the response cache and the store of signed reasoning together. A fault in either one counts."""
    fault = state.cache.store.fault or state.reasoning_store.fault
    if fault:
        return CacheHealth(status="degraded", error=fault)
    return CacheHealth(status="ok" if state.cache.settings.enabled else "off")
