"""`/probes` and `/inventory`."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct

from gateway.api.body import body_as, openapi_body
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.replies import JsonResponse
from gateway.api.survey import build_inventory
from gateway.evals.requests import ModelName
from gateway.inventory.probes import with_summary

router = APIRouter(tags=["Models"])


class ProbeRequest(Struct, forbid_unknown_fields=True):
    models: Annotated[list[ModelName], Meta(max_length=1000)] | None = None
    force: bool = False
    deep: bool = False
    runnable: bool = False


@router.get("/probes")
async def list_probes(service: ServiceDep, runnable: bool = False) -> Response:
    """The results that still hold. Nothing is sent."""
    return JsonResponse(with_summary(await service.models.probes.known(), runnable=runnable))


@router.post("/probes", openapi_extra=openapi_body(ProbeRequest))
async def run_probes(
    request: Request, service: ServiceDep, caller: CallerDep, force: bool = False, runnable: bool = False
) -> Response:
    """Probe the named models, or every one that is listed."""
    asked = await body_as(request, ProbeRequest)
    probes = await service.models.probes.many(asked.models, caller, force=force or asked.force, deep=asked.deep)
    return JsonResponse(with_summary(probes, runnable=runnable or asked.runnable))


@router.delete("/probes")
async def clear_probes(service: ServiceDep) -> Response:
    return JsonResponse({"removed": await service.models.probes.clear()})


@router.get("/probes/{model:path}")
async def read_probe(
    model: str, service: ServiceDep, caller: CallerDep, force: bool = False, deep: bool = False
) -> Response:
    """The model is probed unless a result still holds."""
    return JsonResponse(await service.models.probes.one(model, caller, force=force, deep=deep))


@router.get("/inventory")
async def read_inventory(service: ServiceDep, caller: CallerDep, active: bool = False) -> Response:
    """Unless it is `active`, no prompt is sent and no remote provider is asked."""
    return JsonResponse(await build_inventory(service, caller, active=active))
