"""This module manages the histories that the agent's runs share, at `/agent/sessions`."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Response

from adapters.openai.writer import write_message
from adapters.profile import Profile
from gateway.agents.requests import run_to_json
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.replies import JsonResponse

router = APIRouter(prefix="/agent/sessions", tags=["Agent"])

MAX_SEARCH_CHARACTERS = 200


@router.get("")
async def list_sessions(
    service: ServiceDep,
    caller: CallerDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=2**31 - 1)] = 0,
    search: Annotated[str, Query(max_length=MAX_SEARCH_CHARACTERS)] = "",
) -> Response:
    """List the key's sessions in this workspace, the last used first, without those of evaluations.

    `search` keeps the sessions that have this text in a task, in any letter case, and the one with this id. Only
    the first 2,000 characters of each task are searched.
    """
    sessions = await service.agents.sessions.list_newest(caller, limit + 1, offset, search)
    return JsonResponse({"data": sessions[:limit], "has_more": len(sessions) > limit})


@router.post("")
async def create_session(service: ServiceDep, caller: CallerDep) -> Response:
    """Create an empty session. A run creates one too, under any `session_id` that is new."""
    session_id = await service.agents.sessions.create(caller)
    return await read_session(session_id, service, caller)


@router.get("/{id}")
async def read_session(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """Return the session with its history, in the form of OpenAI's messages."""
    session = await service.agents.sessions.get(id, caller)
    history = await service.agents.sessions.read_history(id, caller, before=time.time())
    messages = [write_message(message, Profile()) for message in history]
    return JsonResponse(session | {"messages": messages})


@router.get("/{id}/runs")
async def list_session_runs(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """List the session's runs, the newest first, without their steps. A session that does not exist has none."""
    runs = await service.agents.sessions.list_runs(id, caller)
    return JsonResponse({"data": [run_to_json(run) for run in runs]})


@router.delete("/{id}")
async def delete_session(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """Delete the session. Its runs keep their own traces."""
    await service.agents.sessions.delete(id, caller)
    return JsonResponse({"id": id, "deleted": True})
