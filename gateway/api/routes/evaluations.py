"""These are the routes that only evaluations have: the upload of samples, and the judge."""

from fastapi import APIRouter, Request, Response

from gateway.api.body import openapi_body, read_body_as
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.interruption import Interruptible
from gateway.api.replies import JsonResponse
from gateway.evals.requests import JudgeRequest, UploadRequest

router = APIRouter(tags=["Measurements"])


@router.post("/evaluations/uploads", openapi_extra=openapi_body(UploadRequest))
async def upload_samples(request: Request, service: ServiceDep, caller: CallerDep) -> Response:
    """Send a large data set in pieces, as `hobgate eval` does. Use the `upload` within a day."""
    body = await read_body_as(request, UploadRequest)
    return JsonResponse({"upload": await service.evals.upload(body, caller)})


@router.post("/judge", openapi_extra=openapi_body(JudgeRequest))
async def judge_answer(request: Request, service: ServiceDep, caller: CallerDep) -> Response:
    """Score one answer from 0 to 10. To score many, start an evaluation with the `score_mode` judge."""
    body = await read_body_as(request, JudgeRequest)
    async with Interruptible(request.receive, request.app.state.open_requests):
        return JsonResponse(await service.evals.judge(body, caller))
    return Response()  # This line is reached only if the client has left.
