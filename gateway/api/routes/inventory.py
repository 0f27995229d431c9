"""This module serves `/probes`, which tests whether models work, and `/inventory`, which lists and ranks them."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct

from gateway.api.body import openapi_body, read_body_as
from gateway.api.dependencies import CallerDep, ModelsDep, ServiceDep
from gateway.api.replies import JsonResponse
from gateway.api.survey import build_inventory
from gateway.evals.requests import ModelName
from gateway.inventory.probes import summarize_probes

router = APIRouter(tags=["Models"])
MAX_PROBED_MODELS = 1000


class ProbeRequest(Struct, forbid_unknown_fields=True):
    models: Annotated[list[ModelName], Meta(max_length=MAX_PROBED_MODELS)] | None = None
    force: bool = False
    deep: bool = False
    runnable: bool = False


@router.get("/probes")
async def list_probes(models: ModelsDep, runnable: bool = False) -> Response:
    """List the results of probes that have not expired. No model is called."""
    return JsonResponse(summarize_probes(await models.probes.cached_results(), runnable=runnable))


@router.post("/probes", openapi_extra=openapi_body(ProbeRequest))
async def run_probes(
    request: Request, models: ModelsDep, caller: CallerDep, force: bool = False, runnable: bool = False
) -> Response:
    """Probe the named models, or every listed model if the body names none."""
    body = await read_body_as(request, ProbeRequest)
    probes = await models.probes.probe_all(body.models, caller, force=force or body.force, deep=body.deep)
    return JsonResponse(summarize_probes(probes, runnable=runnable or body.runnable))


@router.delete("/probes")
async def clear_probes(models: ModelsDep) -> Response:
    """Forget the result of every probe."""
    return JsonResponse({"removed": await models.probes.clear()})


@router.get("/probes/{model:path}")
async def read_probe(
    model: str, models: ModelsDep, caller: CallerDep, force: bool = False, deep: bool = False
) -> Response:
    """Return the result of a model's probe. The model is probed first, unless it has a result that has not expired."""
    return JsonResponse(await models.probes.probe(model, caller, force=force, deep=deep))


@router.get("/inventory")
async def read_inventory(service: ServiceDep, caller: CallerDep, active: bool = False) -> Response:
    """List every known model, the best first. Only `active` sends prompts and asks remote providers for models."""
    return JsonResponse(await build_inventory(service, caller, active=active))
