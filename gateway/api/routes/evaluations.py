"""What only evaluations have: uploads, and the judge."""

from fastapi import APIRouter, Request, Response

from gateway.api.body import body_as, openapi_body
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.interruption import Interruptible
from gateway.api.replies import JsonResponse
from gateway.evals.requests import JudgeRequest, UploadRequest

router = APIRouter(tags=["Measurements"])


@router.post("/evaluations/uploads", openapi_extra=openapi_body(UploadRequest))
async def upload_samples(request: Request, service: ServiceDep, caller: CallerDep) -> Response:
    """Sends a large data set in pieces, as `hobgate eval` does. Use the `upload` within a day."""
    asked = await body_as(request, UploadRequest)
    return JsonResponse({"upload": await service.agents.call(lambda runtime: runtime.lab.upload(asked, caller))})


@router.post("/judge", openapi_extra=openapi_body(JudgeRequest))
async def judge_answer(request: Request, service: ServiceDep, caller: CallerDep) -> Response:
    """Score one answer from 0 to 10. For many, start an evaluation with the `score_mode` judge."""
    asked = await body_as(request, JudgeRequest)
    async with Interruptible(request.receive, request.app.state.open_requests):
        return JsonResponse(await service.agents.call(lambda runtime: runtime.lab.judge(asked, caller)))
    return Response()  # The client has left.
