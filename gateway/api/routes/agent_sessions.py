"""This module manages the histories that the agent's runs share, at `/agent/sessions`."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Response

from adapters.openai.writer import write_message
from adapters.profile import Profile
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.replies import JsonResponse

router = APIRouter(prefix="/agent/sessions", tags=["Agent"])


@router.get("")
async def list_sessions(
    service: ServiceDep, caller: CallerDep, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Response:
    """List the key's sessions in this workspace, the last used first."""
    return JsonResponse({"data": await service.agents.sessions.list_newest(caller, limit)})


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


@router.delete("/{id}")
async def delete_session(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """Delete the session. Its runs keep their own traces."""
    await service.agents.sessions.delete(id, caller)
    return JsonResponse({"id": id, "deleted": True})
