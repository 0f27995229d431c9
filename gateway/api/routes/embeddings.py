"""`POST /v1/embeddings`."""

from fastapi import APIRouter, Request, Response

from gateway.api.body import described_body, read_json_body
from gateway.api.unstreamed import serve_unstreamed
from gateway.dialects.openai_embeddings import read_request, write_reply

router = APIRouter(tags=["Embeddings"])
_BODY = described_body(
    {"model": "local:minilm", "input": ["The first text", "The second"]},
    model={"type": "string"},
    input={"type": ["string", "array"], "items": {}},
    encoding_format={"enum": ["float", "base64"]},
    dimensions={"type": "integer"},
)


@router.post("/v1/embeddings", openapi_extra=_BODY)
async def create_embeddings(request: Request) -> Response:
    """OpenAI's Embeddings, for `local:minilm` and every provider that has them."""
    asked, as_base64 = read_request(await read_json_body(request.receive))
    return await serve_unstreamed(request, asked, lambda start, events: write_reply(start, events, as_base64))
