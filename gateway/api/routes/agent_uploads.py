"""`/agent/uploads`."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from gateway.api.body import read_body
from gateway.api.dependencies import ServiceDep
from gateway.api.replies import JsonResponse

router = APIRouter(prefix="/agent", tags=["Agent"])
_BYTES = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}


@router.post("/uploads", status_code=201, openapi_extra=_BYTES)
async def upload_file(name: Annotated[str, Query(min_length=1)], request: Request, service: ServiceDep) -> Response:
    """Save the body in the workspace's folder `uploads`, and give its `path`. No file is replaced."""
    data = await read_body(request.receive)
    path = await service.agents.call(lambda runtime: asyncio.to_thread(runtime.save_upload, name, data))
    return JsonResponse({"path": path, "bytes": len(data)}, 201)
