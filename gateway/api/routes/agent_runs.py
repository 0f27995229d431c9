"""`/agent/run` and `/agent/runs`."""

import asyncio
import re
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import FileResponse

from adapters.errors import invalid_input
from adapters.request import ImagePart, Json, OpaquePart
from gateway.agents import artifacts
from gateway.api.body import described_body, read_json_body
from gateway.api.dependencies import CallerDep, OwnerDep, ServiceDep, own_jobs_only
from gateway.api.interruption import Interruptible
from gateway.api.job_events import EventStream, follow, last_event, settled
from gateway.api.replies import INERT_HEADERS, JsonResponse
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.messages import read_message
from gateway.jobs.records import ENDED, WAITING
from gateway.providers.names import DEFAULT_ALIAS
from gateway.service import Service

router = APIRouter(prefix="/agent", tags=["Agent"], dependencies=own_jobs_only("run", but=["direct"]))

_USUAL_STEPS = 30
_LONGEST_TASK = 1_000_000
_TEXT, _FLAG, _COUNT = {"type": "string"}, {"type": "boolean"}, {"type": "integer"}
_NAMES = {"type": "array", "items": _TEXT}
_RUN = described_body(
    {"task": "Walk through this workspace."},
    **dict.fromkeys(("task", "model", "session_id"), _TEXT),
    **dict.fromkeys(("images", "tools", "trusted_domains"), _NAMES),
    **dict.fromkeys(("max_steps", "max_seconds", "max_tokens"), _COUNT),
    **dict.fromkeys(("stream", "background", "unattended", "skills"), _FLAG),
)


@router.post("/run", openapi_extra=_RUN)
async def start_run(request: Request, service: ServiceDep, caller: CallerDep) -> Response:
    """Returns the run when it ends or needs the user, or at once with `background`. It goes on if the client leaves."""
    fields = Fields(await read_json_body(request.receive))
    asked: Json = await _read_run(fields, service, caller) | {"caller": caller}
    run_id = await asyncio.shield(service.agents.call(lambda runtime: runtime.start(asked)))
    return await _outcome(request, service, run_id, 0, stream=asked["stream"], background=asked["background"])


@router.get("/runs")
async def list_runs(
    service: ServiceDep, owner: OwnerDep, limit: Annotated[int, Query(ge=1, le=1000)] = 100, status: str | None = None
) -> Response:
    """The key's runs in this workspace, the newest first, without their steps."""
    runs = await service.agents.call(lambda runtime: runtime.jobs.newest("run", owner, limit, status))
    return JsonResponse({"data": [run.to_json() for run in runs]})


@router.get("/runs/{id}")
async def read_run(id: str, service: ServiceDep) -> Response:
    return JsonResponse(await service.agents.call(lambda runtime: runtime.show(id)))


@router.get("/runs/{id}/events")
async def run_events(
    id: str, service: ServiceDep, last_event_id: Annotated[int, Header(ge=0, le=2**31)] = 0
) -> Response:
    """Server-sent events, from the first or from after `Last-Event-ID`, until the run ends."""
    return EventStream(id, follow(service.agents, id, last_event_id, ENDED))


@router.get("/runs/{id}/artifacts")
async def list_artifacts(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """The files that the run's tools have made. Those of direct calls are under the id `direct`."""
    folder = await service.agents.call(lambda runtime: runtime.artifacts_of(id, caller))
    return JsonResponse({"data": await asyncio.to_thread(artifacts.listed, folder, id)})


@router.get("/runs/{id}/artifacts/{name:path}")
async def read_artifact(id: str, name: str, service: ServiceDep, caller: CallerDep) -> Response:
    """A browser runs no script in it."""
    folder = await service.agents.call(lambda runtime: runtime.artifacts_of(id, caller))
    return FileResponse(await asyncio.to_thread(artifacts.locate, folder, name), headers=INERT_HEADERS)


@router.post("/runs/{id}/approve", openapi_extra=described_body({"approve": True}, approve=_FLAG, wait=_COUNT))
async def approve(id: str, request: Request, service: ServiceDep) -> Response:
    """Allow or deny the one call that waits. With the run's `wait` number, it cannot reach a later call."""
    fields = Fields(await read_json_body(request.receive))
    return await _answer(request, service, id, "waiting_approval", {"approve": fields.require("approve", bool)}, fields)


@router.post("/runs/{id}/reply", openapi_extra=described_body({"text": "Use b.txt."}, text=_TEXT, wait=_COUNT))
async def reply(id: str, request: Request, service: ServiceDep) -> Response:
    """Answer the run's question."""
    fields = Fields(await read_json_body(request.receive))
    return await _answer(
        request, service, id, "needs_input", {"text": _text(fields.require("text", str), "text")}, fields
    )


@router.post("/runs/{id}/cancel")
async def cancel(id: str, service: ServiceDep) -> Response:
    """Stop the run and its processes. Its trace is kept."""
    await service.agents.call(lambda runtime: runtime.jobs.cancel(id))
    return await read_run(id, service)


async def _answer(
    request: Request, service: Service, run_id: str, status: str, given: Json, fields: Fields
) -> Response:
    wait, stream, background = (
        fields.take_integer("wait", 1),
        fields.take("stream", bool),
        fields.take("background", bool),
    )
    job, after = (
        await service.agents.call(lambda runtime: runtime.jobs.get(run_id, "run")),
        await last_event(service.agents, run_id),
    )
    await service.agents.call(lambda runtime: runtime.jobs.answer(run_id, status, given, wait))
    background = job.request["background"] and not stream if background is None else background
    return await _outcome(request, service, run_id, after, stream=bool(stream), background=background)


async def _outcome(
    request: Request, service: Service, run_id: str, after: int, *, stream: bool, background: bool
) -> Response:
    if stream and not background:
        return EventStream(run_id, follow(service.agents, run_id, after, ENDED + WAITING))
    if not background:
        async with Interruptible(request.receive, request.app.state.watchers):
            await settled(service.agents, run_id)
    return await read_run(run_id, service)


async def _read_run(fields: Fields, service: Service, caller: str) -> Json:
    """A request can narrow what the configuration allows, and never widen it."""
    if fields.peek("task") is None:
        raise fields.error("task", "is required")
    message = read_message(Fields({"role": "user", "content": fields.take_either("task", str | list)}, "task"))
    if any(isinstance(part, OpaquePart) for part in message.parts):
        raise fields.error("task", "may hold only text and images")
    limits, session_id = service.settings.agent, fields.take("session_id", str)
    if session_id is not None and not re.fullmatch(r"[\w.:@-]{1,128}", session_id):
        raise fields.error("session_id", "must have up to 128 letters, digits and _.:@-")
    return {
        "task": _text(message.text, "task"),
        "images": [part.url for part in message.parts if isinstance(part, ImagePart)]
        + (_names(fields, "images") or []),
        "model": await usable_model(fields.take("model", str) or DEFAULT_ALIAS, service, caller),
        "session_id": session_id,
        "tools": _names(fields, "tools"),
        "trusted_domains": _names(fields, "trusted_domains"),
        "max_steps": min(fields.take_integer("max_steps", 1) or _USUAL_STEPS, limits.max_steps),
        "max_seconds": min(fields.take_number("max_seconds", 0.001, 1e9) or limits.max_seconds, limits.max_seconds),
        "max_tokens": min(fields.take_integer("max_tokens", 1) or limits.max_tokens, limits.max_tokens),
        **{name: bool(fields.take(name, bool)) for name in ("stream", "background", "unattended")},
        "skills": fields.take("skills", bool) is not False,
    }


async def usable_model(model: str, service: Service, caller: str) -> str:
    """A model that is only down is left to the planner."""
    if model != "none":
        router = service.models.router
        await router.look_up(model)
        router.check_usable(model, caller)
    return model


def _names(fields: Fields, name: str) -> list[str] | None:
    given = fields.take(name, list)
    if not all(isinstance(item, str) for item in given or ()):
        raise fields.error(name, "must be an array of strings")
    return given


def _text(text: str, name: str) -> str:
    if not text.strip() or len(text) > _LONGEST_TASK:
        raise invalid_input(f"`{name}` must have from 1 to {_LONGEST_TASK:,} characters.", name)
    return text
