"""`/v1/responses/{id}`."""

from fastapi import APIRouter, Response

from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.replies import JsonResponse

router = APIRouter(prefix="/v1/responses", tags=["Chat"])


@router.get("/{id}")
async def retrieve_response(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    return JsonResponse((await service.state.responses.find(caller, id))["response"])


@router.delete("/{id}")
async def delete_response(id: str, service: ServiceDep, caller: CallerDep) -> Response:
    """Later responses keep their own copy of the conversation."""
    await service.state.responses.delete(caller, id)
    return JsonResponse({"id": id, "object": "response", "deleted": True})
