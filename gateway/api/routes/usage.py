"""This module serves `/usage` and `/metrics`, which report what has been asked of the models."""

from datetime import date
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from gateway.accounts.keys.key import get_owner
from gateway.accounts.usage.rows import TAG_PATTERN
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.replies import JsonResponse
from gateway.service import Service

router = APIRouter(tags=["Usage"])
DEFAULT_LISTED_REQUESTS = 100
MAX_LISTED_REQUESTS = 1000


@router.get("/usage")
async def read_usage(
    service: ServiceDep,
    caller: CallerDep,
    by: Annotated[str, Query(pattern="^(day|model|key)(,(day|model|key)){0,2}$")] = "day,model,key",
    since: date = date.min,
    until: date = date.max,
    model: str | None = None,
    key: str | None = None,
    tag: Annotated[str | None, Query(pattern=TAG_PATTERN)] = None,
) -> Response:
    """Report requests, tokens, cost, savings, and what was sent out or hidden.

    A key without `admin` sees only its own.
    """
    queue = service.state.usage_queue
    group_by = by.split(",")
    key_filter = _restrict_key_filter(service, caller, key)
    query = partial(queue.writer.store.report, group_by, since.isoformat(), until.isoformat(), model, key_filter, tag)
    return JsonResponse(await queue.run_after_flush(query))


@router.get("/usage/requests")
async def list_requests(
    service: ServiceDep,
    caller: CallerDep,
    limit: Annotated[int, Query(ge=1, le=MAX_LISTED_REQUESTS)] = DEFAULT_LISTED_REQUESTS,
    id: str | None = None,
    key: str | None = None,
) -> Response:
    """List the latest requests to models, the newest first. No stored key sees another's prompts and replies."""
    queue = service.state.usage_queue
    key_filter = _restrict_key_filter(service, caller, key)
    rows = await queue.run_after_flush(partial(queue.writer.store.requests, limit, id, key_filter))
    owner = get_owner(caller)
    for row in rows:
        if owner and row["key_id"] != owner:
            row["prompt"] = None
            row["reply"] = None
    return JsonResponse({"data": rows})


@router.get("/metrics", response_class=Response)
async def read_metrics(service: ServiceDep) -> Response:
    """Return the server's metrics in Prometheus's text format."""
    queue = service.state.usage_queue
    provider_load = service.state.queues.load()
    text = await queue.run_after_flush(partial(queue.writer.metrics.render, provider_load))
    return Response(text, media_type="text/plain; version=0.0.4")


def _restrict_key_filter(service: Service, caller: str, requested_key: str | None) -> str | None:
    """Return the key to filter a report by. A stored key without `admin` gets its own, whichever it asked for."""
    caller_key = service.state.keyring.key_for(caller)
    if caller_key and not caller_key.has("admin"):
        return caller_key.id
    return requested_key
