"""This module serves `/v1/responses/{id}`, which reads or deletes a stored response."""

from fastapi import APIRouter, Response

from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.replies import JsonResponse

router = APIRouter(prefix="/v1/responses", tags=["Chat"])


@router.get("/{id}")
async def retrieve_response(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """Return a response that was stored for this key."""
    entry = await service.state.responses.load(caller, id)
    return JsonResponse(entry["response"])


@router.delete("/{id}")
async def delete_response(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """Delete a stored response. Later responses still work, since each keeps its own copy of the conversation."""
    await service.state.responses.delete(caller, id)
    return JsonResponse({"id": id, "object": "response", "deleted": True})
