"""`/bakeoffs`, `/evaluations` and `/selftests`, which have the same routes."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from adapters import jsontext
from bridges.text.csv_export import csv_text
from gateway.api.body import body_as, openapi_body
from gateway.api.dependencies import CallerDep, OwnerDep, ServiceDep, own_jobs_only
from gateway.api.job_events import EventStream, follow
from gateway.api.replies import INERT_HEADERS, JsonResponse
from gateway.evals.plot import plot_ranking
from gateway.evals.reports import render_markdown
from gateway.evals.requests import BakeoffRequest, EvaluationRequest, ResumeRequest, SelftestRequest
from gateway.jobs.records import ENDED, MEASUREMENTS, JobRecord
from gateway.service import Service

router = APIRouter(tags=["Measurements"])
_BY_KIND = {kind: APIRouter(dependencies=own_jobs_only(kind)) for kind in MEASUREMENTS}


async def _job(service: Service, kind: str, job_id: str) -> JobRecord:
    return await service.agents.call(lambda runtime: runtime.jobs.get(job_id, kind))


async def _pages(service: Service, job_id: str) -> AsyncIterator[list[str]]:
    after = -1
    while page := await service.agents.call(lambda runtime, last=after: runtime.lab.results(job_id, last)):  # type: ignore[misc]
        yield [text for _, text in page]
        after = page[-1][0]


async def _whole_report(service: Service, job: JobRecord) -> AsyncIterator[bytes]:
    """With each result on a line."""
    yield jsontext.encode(job.to_json())[:-1] + b',"results":['
    separator = "\n"
    async for page in _pages(service, job.id):
        yield (separator + ",\n".join(page)).encode()
        separator = ",\n"
    yield b"\n]}\n"


def _add_routes(kind: str, asked_as: type[Any]) -> None:
    path, routes = f"/{kind}s", _BY_KIND[kind]

    @routes.post(path, status_code=202, name=f"start_{kind}", openapi_extra=openapi_body(asked_as))
    async def start(request: Request, service: ServiceDep, caller: CallerDep) -> Response:
        """Returns the job at once. A `dry_run` returns its size and what it would cost."""
        asked = await body_as(request, asked_as)
        job = await asyncio.shield(service.agents.call(lambda runtime: runtime.lab.start(kind, asked, caller)))
        return JsonResponse(job) if asked.dry_run else JsonResponse(job, 202, {"location": f"{path}/{job['id']}"})

    @routes.get(path, name=f"list_{kind}s")
    async def listing(
        service: ServiceDep,
        owner: OwnerDep,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        status: str | None = None,
    ) -> Response:
        """The key's in this workspace, the newest first, without their results."""
        jobs = await service.agents.call(lambda runtime: runtime.jobs.newest(kind, owner, limit, status))
        return JsonResponse({"data": [job.to_json() for job in jobs]})

    @routes.get(path + "/{id}", name=f"read_{kind}")
    async def read(id: str, service: ServiceDep, results: Annotated[int, Query(ge=0, le=10_000)] = 1000) -> Response:
        """With its first `results`. report.json has them all."""
        job, found = await _job(service, kind, id), list[msgspec.Raw]()
        pages = _pages(service, id)
        while len(found) < results and (page := await anext(pages, None)):
            found += map(msgspec.Raw, page)
        return JsonResponse(job.to_json() | {"results": found[:results]})

    @routes.get(path + "/{id}/events", name=f"follow_{kind}")
    async def events(
        id: str, service: ServiceDep, last_event_id: Annotated[int, Header(ge=0, le=2**31)] = 0
    ) -> Response:
        """Server-sent `status` and `progress` events, until it ends."""
        return EventStream(id, follow(service.agents, id, last_event_id, ENDED))

    @routes.get(path + "/{id}/report.json", name=f"{kind}_as_json")
    async def json_report(id: str, service: ServiceDep) -> Response:
        return StreamingResponse(_whole_report(service, await _job(service, kind, id)), media_type="application/json")

    @routes.get(path + "/{id}/report.md", name=f"{kind}_as_markdown")
    async def markdown_report(id: str, service: ServiceDep) -> Response:
        return Response(
            render_markdown(kind, (await _job(service, kind, id)).to_json()), 200, INERT_HEADERS, "text/markdown"
        )

    @routes.post(path + "/{id}/cancel", name=f"cancel_{kind}")
    async def cancel(id: str, service: ServiceDep) -> Response:
        """Its finished samples are kept."""
        await service.agents.call(lambda runtime: runtime.jobs.cancel(id))
        return JsonResponse((await _job(service, kind, id)).to_json())

    @routes.post(
        path + "/{id}/resume", status_code=202, name=f"resume_{kind}", openapi_extra=openapi_body(ResumeRequest)
    )
    async def resume(id: str, request: Request, service: ServiceDep) -> Response:
        """Go on with one that was cancelled or has failed. Samples that ended in an error are tried again."""
        asked, job = await body_as(request, ResumeRequest), await _job(service, kind, id)
        await asyncio.shield(service.agents.call(lambda runtime: runtime.lab.resume(job, asked.max_cost)))
        return JsonResponse((await _job(service, kind, id)).to_json(), 202)

    @routes.delete(path + "/{id}", name=f"delete_{kind}")
    async def delete(id: str, service: ServiceDep) -> Response:
        job = await _job(service, kind, id)
        await service.agents.call(lambda runtime: runtime.lab.delete(job))
        return JsonResponse({"id": id, "deleted": True})


_add_routes("bakeoff", BakeoffRequest)
_add_routes("evaluation", EvaluationRequest)
_add_routes("selftest", SelftestRequest)


@_BY_KIND["bakeoff"].get("/bakeoffs/{id}/plot.svg")
async def bakeoff_plot(id: str, service: ServiceDep) -> Response:
    """Quality against latency."""
    return Response(
        plot_ranking((await _job(service, "bakeoff", id)).state["ranking"]), 200, INERT_HEADERS, "image/svg+xml"
    )


@_BY_KIND["selftest"].get("/selftests/{id}/report.csv")
async def selftest_table(id: str, service: ServiceDep) -> Response:
    rows = (await _job(service, "selftest", id)).state.get("table", [])
    return Response(csv_text([*rows[:1], *(row.values() for row in rows)]), 200, INERT_HEADERS, "text/csv")


for of_kind in _BY_KIND.values():
    router.include_router(of_kind)
