"""This module serves `/reload`."""

from fastapi import APIRouter
from pydantic import BaseModel

from gateway.api.dependencies import ServiceDep

router = APIRouter(tags=["Status"])


class Reloaded(BaseModel):
    changed: list[str]
    needs_restart: list[str]
    overridden: list[str]
    gate: str


@router.post("/reload")
async def reload_settings(service: ServiceDep) -> Reloaded:
    """Read the settings files again, and answer once every worker has them. A mistake in one gives 400."""
    reloader = service.reloader
    changed = await reloader.reload()
    gate = str(service.latest_models.gate)
    return Reloaded(changed=changed, needs_restart=reloader.needs_restart, overridden=reloader.overridden, gate=gate)
