"""This module starts, reads, answers and cancels the agent's runs at `/agent/run` and `/agent/runs`."""

import asyncio
import re
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import FileResponse
from msgspec import UNSET, UnsetType

from adapters.errors import invalid_input
from adapters.request import DocumentPart, ImagePart, Json, OpaquePart
from gateway.agents import artifacts
from gateway.agents.requests import DIRECT_CALLS_ID, RUN_KIND, RunRequest, run_to_json
from gateway.api.agent_bodies import AnswerBody, ApprovalBody, ReplyBody, RunBody, VerdictBody
from gateway.api.body import openapi_body, read_body_as
from gateway.api.dependencies import CallerDep, OwnerDep, ServiceDep, own_jobs_only
from gateway.api.interruption import Interruptible
from gateway.api.job_events import EventStream, follow_job, read_last_status_number, wait_until_ended_or_waiting
from gateway.api.replies import INERT_HEADERS, JsonResponse
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.messages import read_message
from gateway.jobs.records import ENDED, WAITING
from gateway.providers.names import DEFAULT_ALIAS
from gateway.service import Service

router = APIRouter(
    prefix="/agent", tags=["Agent"], dependencies=own_jobs_only(RUN_KIND, artifacts_only_ids=[DIRECT_CALLS_ID])
)
T = TypeVar("T")

MAX_TEXT_CHARACTERS = 1_000_000
_SESSION_ID = re.compile(r"[\w.:@-]{1,128}")


@router.post("/run", openapi_extra=openapi_body(RunBody, required=True))
async def start_run(request: Request, service: ServiceDep, caller: CallerDep) -> Response:
    """Start a run, and return it when it ends or needs the user, or at once with `background`.

    The run goes on if the client leaves.
    """
    body = await read_body_as(request, RunBody, required=True)
    run_request = await _build_run_request(body, service, caller)
    run_id = await asyncio.shield(service.agents.runs.start(run_request))
    return await _run_response(request, service, run_id, after=0, stream=body.stream, background=body.background)


@router.get("/runs")
async def list_runs(
    service: ServiceDep, owner: OwnerDep, limit: Annotated[int, Query(ge=1, le=1000)] = 100, status: str | None = None
) -> Response:
    """List the key's runs in this workspace, the newest first, without their steps."""
    runs = await service.jobs.list_newest(RUN_KIND, owner, limit, status)
    return JsonResponse({"data": [run_to_json(run) for run in runs]})


@router.get("/runs/{id}")
async def read_run(id: str, service: ServiceDep) -> Response:
    """Return the run with its steps and artifacts.

    A step has a `mode` (`REASON`, `TOOL`, `CODE`, `CLARIFY` or `FINAL`), and as they apply a `tool`, its `arguments`,
    the whole `observation`, a `verdict`, a `failure` and a `recovery`. The run also has `usage_by_model`, the
    `approvals` that were answered, the `skills` that it loaded, the user's `verdict`, and perhaps a `stop_reason`.
    `checked` is false until the run ends, and in a run of version 0.1.0.
    """
    return JsonResponse(await service.agents.runs.read(id))


@router.get("/runs/{id}/events")
async def run_events(
    id: str, service: ServiceDep, last_event_id: Annotated[int, Header(ge=0, le=2**31)] = 0
) -> Response:
    """Stream the run's events until it ends, from the first one or from the one after `Last-Event-ID`.

    The events `status`, `started`, `step` and `planner` are stored. `text`, `call` and `progress` reach only the
    clients that are listening when they happen.
    """
    return EventStream(id, follow_job(service.jobs, id, last_event_id, ENDED))


@router.get("/runs/{id}/artifacts")
async def list_artifacts(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """List the files that the run's tools have made. The files of direct calls are under the id `direct`."""
    folder = await service.agents.find_artifacts_folder(id, caller)
    return JsonResponse({"data": await asyncio.to_thread(artifacts.describe, folder, id)})


@router.get("/runs/{id}/artifacts/{name:path}")
async def read_artifact(id: str, name: str, service: ServiceDep, caller: CallerDep) -> Response:
    """Return one of the run's files, with headers that keep a browser from running any script in it."""
    folder = await service.agents.find_artifacts_folder(id, caller)
    file = await asyncio.to_thread(artifacts.locate, folder, name)
    return FileResponse(file, headers=INERT_HEADERS)


@router.post("/runs/{id}/approve", openapi_extra=openapi_body(ApprovalBody, required=True))
async def approve(id: str, request: Request, service: ServiceDep) -> Response:
    """Allow or deny the one call that is waiting. With the run's `wait` number, this cannot reach a later call."""
    body = await read_body_as(request, ApprovalBody, required=True)
    return await _answer_run(request, service, id, body, "waiting_approval", {"approve": body.approve})


@router.post("/runs/{id}/reply", openapi_extra=openapi_body(ReplyBody, required=True))
async def reply(id: str, request: Request, service: ServiceDep) -> Response:
    """Answer the run's question."""
    body = await read_body_as(request, ReplyBody, required=True)
    _check_text(body.text, "text")
    return await _answer_run(request, service, id, body, "needs_input", {"text": body.text})


@router.post("/runs/{id}/cancel")
async def cancel(id: str, service: ServiceDep) -> Response:
    """Stop the run and its processes. Its trace is kept."""
    await service.jobs.cancel(id)
    return await read_run(id, service)


@router.post("/runs/{id}/verdict", openapi_extra=openapi_body(VerdictBody, required=True))
async def give_verdict(id: str, request: Request, service: ServiceDep) -> Response:
    """Say whether the run's answer is correct, which skills are learnt from. A later verdict replaces this one."""
    body = await read_body_as(request, VerdictBody, required=True)
    await asyncio.shield(service.agents.verdicts.give(id, correct=body.correct))
    return await read_run(id, service)


async def check_agent_model(model: str, service: Service, caller: str) -> None:
    """Raise `GatewayError` if the model is unknown, or the caller may not use it.

    A model that is only down passes, since the agent then falls back on its planner.
    """
    if model != "none":
        models = service.models
        await models.router.look_up(model)
        models.router.check_usable(model, caller)


async def _answer_run(
    request: Request, service: Service, run_id: str, body: AnswerBody, expected_status: str, answer: Json
) -> Response:
    """Give the answer to the waiting run, and reply as `start_run` does."""
    job = await service.jobs.get(run_id, RUN_KIND)
    last_number = await read_last_status_number(service.jobs, run_id)
    wait_number = None if body.wait is UNSET else int(body.wait)
    await service.jobs.answer(run_id, expected_status, answer, wait_number)
    background = body.background
    if background is UNSET:
        # A run that was started in the background stays there, unless the client now asks for a stream.
        background = msgspec.convert(job.request, RunRequest).background and not body.stream
    return await _run_response(request, service, run_id, after=last_number, stream=body.stream, background=background)


async def _run_response(
    request: Request, service: Service, run_id: str, *, after: int, stream: bool, background: bool
) -> Response:
    """Return the run at once, or stream its events above the number `after`, or return it when it next stops."""
    if background:
        return await read_run(run_id, service)
    if stream:
        return EventStream(run_id, follow_job(service.jobs, run_id, after, ENDED + WAITING))
    async with Interruptible(request.receive, request.app.state.watchers):
        await wait_until_ended_or_waiting(service.jobs, run_id)
    return await read_run(run_id, service)


async def _build_run_request(body: RunBody, service: Service, caller: str) -> RunRequest:
    """Check the body, and return the run's request with its limits held within the configured ones."""
    task, task_images = _read_task(body.task)
    if body.session_id is not UNSET and not _SESSION_ID.fullmatch(body.session_id):
        raise invalid_input("`session_id` must have up to 128 letters, digits and _.:@-.", "session_id")
    model = body.model or DEFAULT_ALIAS
    await check_agent_model(model, service, caller)
    limits = service.settings.agent
    return RunRequest(
        task=task,
        images=task_images + body.images,
        model=model,
        session_id=_none_if_unset(body.session_id),
        tools=_none_if_unset(body.tools),
        trusted_domains=_none_if_unset(body.trusted_domains),
        max_steps=int(_limit(body.max_steps, limits.max_steps)),
        max_seconds=_limit(body.max_seconds, limits.max_seconds),
        max_tokens=int(_limit(body.max_tokens, limits.max_tokens)),
        stream=body.stream,
        background=body.background,
        unattended=body.unattended,
        skills=body.skills,
        caller=caller,
    )


def _read_task(content: str | list[Any]) -> tuple[str, list[str]]:
    """Return the text and the images' URLs of a task, which has the form of an OpenAI user message's content."""
    message = read_message(Fields({"role": "user", "content": content}, "task"))
    if any(isinstance(part, DocumentPart | OpaquePart) for part in message.parts):
        raise invalid_input("`task` may hold only text and images.", "task")
    _check_text(message.text, "task")
    return message.text, [part.url for part in message.parts if isinstance(part, ImagePart)]


def _check_text(text: str, field: str) -> None:
    if not text.strip() or len(text) > MAX_TEXT_CHARACTERS:
        raise invalid_input(f"`{field}` must have from 1 to {MAX_TEXT_CHARACTERS:,} characters.", field)


def _limit(requested: float | UnsetType, configured: float) -> float:
    """Return the limit that the client asked for, but never more than the configured one."""
    return configured if requested is UNSET else min(requested, configured)


def _none_if_unset(value: T | UnsetType) -> T | None:
    return None if value is UNSET else value
