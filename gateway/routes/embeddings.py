"""`POST /v1/embeddings`."""

import asyncio
from contextlib import aclosing

from fastapi import APIRouter, Request, Response

from adapters.events import Start
from gateway.dialects.openai_embeddings import read_request, write_reply
from gateway.responses import JsonResponse, reply_headers
from gateway.routes.body import described_body, read_json_body
from gateway.routes.dependencies import TheService
from gateway.routes.interruption import Interruptible

router = APIRouter(tags=["Embeddings"])
_BODY = described_body(
    {"model": "local:minilm", "input": ["The first text", "The second"]},
    model={"type": "string"},
    input={"type": ["string", "array"], "items": {}},
    encoding_format={"enum": ["float", "base64"]},
    dimensions={"type": "integer"},
)


@router.post("/v1/embeddings", openapi_extra=_BODY)
async def create_embeddings(request: Request, service: TheService) -> Response:
    """OpenAI's Embeddings, for `local:minilm` and every provider that has them."""
    asked, as_base64 = read_request(await read_json_body(request.receive))
    response = Response(status_code=499)  # Stays only if the client has left.
    async with Interruptible(request.receive, request.app.state.open_requests):
        async with aclosing(service.router.send(asked)) as reply:
            start, *events = [event async for event in reply]
        assert isinstance(start, Start)
        response = await asyncio.to_thread(lambda: JsonResponse(write_reply(start, events, as_base64)))
        response.raw_headers += reply_headers(start)
    return response
