"""`/usage` and `/metrics`."""

from datetime import date
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from gateway.accounts.keys.key import get_owner
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.replies import JsonResponse
from gateway.service import Service

router = APIRouter(tags=["Usage"])


@router.get("/usage")
async def read_usage(
    service: ServiceDep,
    caller: CallerDep,
    by: Annotated[str, Query(pattern="^(day|model|key)(,(day|model|key)){0,2}$")] = "day,model,key",
    since: date = date.min,
    until: date = date.max,
    model: str | None = None,
    key: str | None = None,
) -> Response:
    """Requests, tokens, cost, savings, and what left the machine. A key without `admin` sees only its own."""
    wanted = by.split(","), since.isoformat(), until.isoformat(), model, _visible(service, caller, key)
    return JsonResponse(
        await service.state.usage_queue.run_after_flush(partial(service.state.usage_queue.writer.store.report, *wanted))
    )


@router.get("/usage/requests")
async def list_requests(
    service: ServiceDep,
    caller: CallerDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    id: str | None = None,
    key: str | None = None,
) -> Response:
    """The last requests to models, the newest first. No key sees another's prompts and replies."""
    rows = await service.state.usage_queue.run_after_flush(
        partial(service.state.usage_queue.writer.store.requests, limit, id, _visible(service, caller, key))
    )
    for row in rows:
        if get_owner(caller) not in ("", row["key_id"]):
            row |= {"prompt": None, "reply": None}
    return JsonResponse({"data": rows})


@router.get("/metrics", response_class=Response)
async def read_metrics(service: ServiceDep) -> Response:
    """For Prometheus."""
    load = service.state.queues.load()
    text = await service.state.usage_queue.run_after_flush(
        partial(service.state.usage_queue.writer.metrics.render, load)
    )
    return Response(text, media_type="text/plain; version=0.0.4")


def _visible(service: Service, caller: str, wanted: str | None) -> str | None:
    key = service.state.keyring.key_for(caller)
    return key.id if key and not key.has("admin") else wanted
