"""`/agent/sessions`."""

import secrets
import time
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Response

from adapters.errors import ErrorCode, GatewayError
from adapters.openai.writer import write_message
from adapters.profile import Profile
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.replies import JsonResponse
from gateway.service import Service

router = APIRouter(prefix="/agent/sessions", tags=["Agent"])
T = TypeVar("T")


@router.get("")
async def list_sessions(
    service: ServiceDep, caller: CallerDep, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Response:
    """The key's sessions in this workspace, the last used first."""
    return JsonResponse(
        {"data": await _with_sessions(service, caller, lambda sessions, db: sessions.find(db, limit=limit))}
    )


@router.post("")
async def create_session(service: ServiceDep, caller: CallerDep) -> Response:
    """An empty session. A run makes one too, under any `session_id` that is new."""
    session_id = f"session_{secrets.token_hex(12)}"
    await _with_sessions(service, caller, lambda sessions, db: sessions.touch(db, session_id))
    return await read_session(session_id, service, caller)


@router.get("/{id}")
async def read_session(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """With its history, as OpenAI's messages."""
    if not (found := await _with_sessions(service, caller, lambda sessions, db: sessions.find(db, id))):
        raise _unknown(id)
    history = await _with_sessions(service, caller, lambda sessions, db: sessions.history(db, id, time.time()))
    return JsonResponse(found[0] | {"messages": [write_message(message, Profile()) for message in history]})


@router.delete("/{id}")
async def delete_session(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """Its runs keep their own traces."""
    if not await _with_sessions(service, caller, lambda sessions, db: sessions.remove(db, id)):
        raise _unknown(id)
    return JsonResponse({"id": id, "deleted": True})


async def _with_sessions(service: Service, caller: str, work: Callable[[Any, Any], T]) -> T:
    return await service.agents.call(
        lambda runtime: runtime.jobs.database.run(lambda db: work(runtime.sessions(caller), db))
    )


def _unknown(session_id: str) -> GatewayError:
    return GatewayError(ErrorCode.FILE_NOT_FOUND, f"This workspace has no session '{session_id[:100]}'.")
