"""`POST /v1/messages/count_tokens`."""

import asyncio

from fastapi import APIRouter, Request, Response

from adapters import tokens
from adapters.request import CallOptions
from gateway.api.body import described_body, read_json_body
from gateway.api.dependencies import CallerDep, ModelsDep
from gateway.api.replies import JsonResponse
from gateway.dialects.anthropic.request import read_request

router = APIRouter(tags=["Chat"])
_BODY = described_body(
    {"model": "default", "messages": [{"role": "user", "content": "Hello"}]},
    model={"type": "string"},
    system={"type": ["string", "array"], "items": {"type": "object"}},
    **{name: {"type": "array", "items": {"type": "object"}} for name in ("messages", "tools")},
)


@router.post("/v1/messages/count_tokens", openapi_extra=_BODY)
async def count_tokens(request: Request, models: ModelsDep, caller: CallerDep) -> Response:
    """An estimate, made here: the prompt goes to no provider."""
    asked = read_request(await read_json_body(request.receive), CallOptions())
    await models.router.look_up(asked.model)
    models.router.check_usable(asked.model, caller)
    size = await asyncio.to_thread(tokens.measure_chat, asked)
    return JsonResponse({"input_tokens": tokens.likely(size)})
