"""This route puts a user's file where the agent's tools can read it: `/agent/uploads`."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from gateway.api.body import read_body
from gateway.api.dependencies import ServiceDep
from gateway.api.replies import JsonResponse

router = APIRouter(prefix="/agent", tags=["Agent"])
_BINARY_SCHEMA = {"type": "string", "format": "binary"}
_BINARY_BODY = {"requestBody": {"content": {"application/octet-stream": {"schema": _BINARY_SCHEMA}}}}


@router.post("/uploads", status_code=201, openapi_extra=_BINARY_BODY)
async def upload_file(name: Annotated[str, Query(min_length=1)], request: Request, service: ServiceDep) -> Response:
    """Save the body in the workspace's folder `uploads`, and return its `path`. No file is replaced."""
    data = await read_body(request.receive)
    path = await service.agents.save_upload(name, data)
    return JsonResponse({"path": path, "bytes": len(data)}, 201)
