"""This module serves `/usage` and `/metrics`, which report what has been asked of the models."""

import asyncio
from datetime import date
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from gateway.accounts.keys.key import get_owner
from gateway.accounts.usage.export import report_to_csv
from gateway.accounts.usage.rows import TAG_PATTERN, UsageFilter
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.replies import INERT_HEADERS, JsonResponse
from gateway.service import Service

router = APIRouter(tags=["Usage"])
DEFAULT_LISTED_REQUESTS = 100
MAX_LISTED_REQUESTS = 1000
_GROUPS_PATTERN = "^(day|model|key|user)(,(day|model|key|user)){0,3}$"
# Generated clients hold the pattern that was released, so `by` is described with it. It accepts what `group_by` does.
_BY_PARAMETER = Query(
    pattern=_GROUPS_PATTERN,
    description="This is the older name of `group_by`.",
    json_schema_extra={"pattern": "^(day|model|key)(,(day|model|key)){0,2}$"},
)


@router.get("/usage")
async def read_usage(
    service: ServiceDep,
    caller: CallerDep,
    by: Annotated[str, _BY_PARAMETER] = "day,model,key",
    group_by: Annotated[str | None, Query(pattern=_GROUPS_PATTERN)] = None,
    since: date = date.min,
    until: date = date.max,
    model: str | None = None,
    key: str | None = None,
    user: str | None = None,
    tag: Annotated[str | None, Query(pattern=TAG_PATTERN)] = None,
    format: Literal["json", "csv"] = "json",
) -> Response:
    """Report requests, tokens, cost, savings, and what was sent out or hidden.

    A key without `admin` sees only its own.
    """
    queue = service.state.usage_queue
    fields = (group_by or by).split(",")
    key_filter = _restrict_key_filter(service, caller, key)
    only = UsageFilter(since.isoformat(), until.isoformat(), model, key_filter, user, tag)
    report = await queue.read_after_flush(partial(queue.writer.store.report, fields, only))
    if format == "json":
        return JsonResponse(report)
    text = await asyncio.to_thread(report_to_csv, report, fields)
    return Response(text, media_type="text/csv", headers=INERT_HEADERS)


@router.get("/usage/requests")
async def list_requests(
    service: ServiceDep,
    caller: CallerDep,
    limit: Annotated[int, Query(ge=1, le=MAX_LISTED_REQUESTS)] = DEFAULT_LISTED_REQUESTS,
    id: str | None = None,
    key: str | None = None,
) -> Response:
    """List the latest requests to models, the newest first.

    A stored key sees only its own prompts and replies, even with `admin`. The server's own key sees all of them.
    """
    queue = service.state.usage_queue
    key_filter = _restrict_key_filter(service, caller, key)
    rows = await queue.read_after_flush(partial(queue.writer.store.requests, limit, id, key_filter))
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
