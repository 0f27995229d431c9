"""These routes run and report `/bakeoffs`, `/evaluations` and `/selftests`, which all have the same shape."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from adapters import jsontext
from bridges.text.csv_export import csv_text
from gateway.api.body import openapi_body, read_body_as
from gateway.api.dependencies import CallerDep, OwnerDep, ServiceDep, own_jobs_only
from gateway.api.job_events import EventStream, follow_job
from gateway.api.replies import INERT_HEADERS, JsonResponse
from gateway.evals.plot import plot_ranking
from gateway.evals.reports import render_markdown
from gateway.evals.requests import BakeoffRequest, EvaluationRequest, ResumeRequest, SelftestRequest
from gateway.jobs.records import ENDED, JobRecord
from gateway.service import Service


def _build_router(kind: str, body_type: type[Any]) -> APIRouter:
    """Return the routes that every kind of measurement has."""
    path = f"/{kind}s"
    routes = APIRouter(dependencies=own_jobs_only(kind))

    @routes.post(path, status_code=202, name=f"start_{kind}", openapi_extra=openapi_body(body_type))
    async def start(request: Request, service: ServiceDep, caller: CallerDep) -> Response:
        """Start the job, and return it at once. A `dry_run` returns only its size and what it would cost."""
        body = await read_body_as(request, body_type)
        job = await asyncio.shield(service.evals.start(kind, body, caller))
        if body.dry_run:
            return JsonResponse(job)
        return JsonResponse(job, 202, {"location": f"{path}/{job['id']}"})

    @routes.get(path, name=f"list_{kind}s")
    async def list_jobs(
        service: ServiceDep,
        owner: OwnerDep,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        status: str | None = None,
    ) -> Response:
        """List the key's jobs of this kind in this workspace, the newest first, without their results."""
        jobs = await service.jobs.list_newest(kind, owner, limit, status)
        return JsonResponse({"data": [job.to_json() for job in jobs]})

    @routes.get(path + "/{id}", name=f"read_{kind}")
    async def read(id: str, service: ServiceDep, results: Annotated[int, Query(ge=0, le=10_000)] = 1000) -> Response:
        """Return the job with its first `results`. Its report.json has them all."""
        job = await service.jobs.get(id, kind)
        return JsonResponse(job.to_json() | {"results": await _read_first_results(service, id, results)})

    @routes.get(path + "/{id}/events", name=f"follow_{kind}")
    async def follow(
        id: str, service: ServiceDep, last_event_id: Annotated[int, Header(ge=0, le=2**31)] = 0
    ) -> Response:
        """Stream the job's `status` and `progress` events until it ends."""
        return EventStream(id, follow_job(service.jobs, id, last_event_id, ENDED))

    @routes.get(path + "/{id}/report.json", name=f"{kind}_as_json")
    async def json_report(id: str, service: ServiceDep) -> Response:
        """Return the job with all its results."""
        job = await service.jobs.get(id, kind)
        return StreamingResponse(_stream_json_report(service, job), media_type="application/json")

    @routes.get(path + "/{id}/report.md", name=f"{kind}_as_markdown")
    async def markdown_report(id: str, service: ServiceDep) -> Response:
        """Return the job's summary in Markdown."""
        job = await service.jobs.get(id, kind)
        return Response(render_markdown(kind, job.to_json()), headers=INERT_HEADERS, media_type="text/markdown")

    @routes.post(path + "/{id}/cancel", name=f"cancel_{kind}")
    async def cancel(id: str, service: ServiceDep) -> Response:
        """Stop the job. Its finished samples are kept."""
        await service.jobs.cancel(id)
        job = await service.jobs.get(id, kind)
        return JsonResponse(job.to_json())

    @routes.post(
        path + "/{id}/resume", status_code=202, name=f"resume_{kind}", openapi_extra=openapi_body(ResumeRequest)
    )
    async def resume(id: str, request: Request, service: ServiceDep) -> Response:
        """Go on with a job that was cancelled or has failed. Samples that ended in an error are tried again."""
        body = await read_body_as(request, ResumeRequest)
        job = await service.jobs.get(id, kind)
        await asyncio.shield(service.evals.resume(job, body.max_cost))
        resumed_job = await service.jobs.get(id, kind)
        return JsonResponse(resumed_job.to_json(), 202)

    @routes.delete(path + "/{id}", name=f"delete_{kind}")
    async def delete(id: str, service: ServiceDep) -> Response:
        """Delete a job that has ended, with its results."""
        job = await service.jobs.get(id, kind)
        await service.evals.delete(job)
        return JsonResponse({"id": id, "deleted": True})

    return routes


async def _read_result_pages(service: Service, job_id: str) -> AsyncIterator[list[str]]:
    """Yield the job's results as JSON texts, a page at a time."""
    last_number = -1
    while page := await service.evals.read_results(job_id, last_number):
        yield [text for _, text in page]
        last_number, _ = page[-1]


async def _read_first_results(service: Service, job_id: str, limit: int) -> list[msgspec.Raw]:
    results: list[msgspec.Raw] = []
    if limit == 0:
        return results
    async for page in _read_result_pages(service, job_id):
        results += [msgspec.Raw(text) for text in page]
        if len(results) >= limit:
            break
    return results[:limit]


async def _stream_json_report(service: Service, job: JobRecord) -> AsyncIterator[bytes]:
    """Yield the job's JSON with all its results, one on each line, without holding them all in memory."""
    yield jsontext.encode(job.to_json()).removesuffix(b"}") + b',"results":['
    separator = "\n"
    async for page in _read_result_pages(service, job.id):
        yield (separator + ",\n".join(page)).encode()
        separator = ",\n"
    yield b"\n]}\n"


_bakeoff_routes = _build_router("bakeoff", BakeoffRequest)
_evaluation_routes = _build_router("evaluation", EvaluationRequest)
_selftest_routes = _build_router("selftest", SelftestRequest)


@_bakeoff_routes.get("/bakeoffs/{id}/plot.svg")
async def bakeoff_plot(id: str, service: ServiceDep) -> Response:
    """Return a plot of each model's quality against its latency."""
    job = await service.jobs.get(id, "bakeoff")
    return Response(plot_ranking(job.state["ranking"]), headers=INERT_HEADERS, media_type="image/svg+xml")


@_selftest_routes.get("/selftests/{id}/report.csv")
async def selftest_table(id: str, service: ServiceDep) -> Response:
    """Return the self-test's table as CSV."""
    job = await service.jobs.get(id, "selftest")
    rows = job.state.get("table", [])
    lines = [list(row.values()) for row in rows]
    if rows:
        column_names = list(rows[0])
        lines.insert(0, column_names)
    return Response(csv_text(lines), headers=INERT_HEADERS, media_type="text/csv")


router = APIRouter(tags=["Measurements"])
router.include_router(_bakeoff_routes)
router.include_router(_evaluation_routes)
router.include_router(_selftest_routes)
