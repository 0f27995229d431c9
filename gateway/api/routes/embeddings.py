"""This module serves `POST /v1/embeddings`."""

from functools import partial

from fastapi import APIRouter, Request, Response

from gateway.api.body import openapi_body_from_fields, read_json_body
from gateway.api.unstreamed import serve_unstreamed
from gateway.dialects.openai_embeddings import read_request, write_reply

router = APIRouter(tags=["Embeddings"])
_OPENAPI_BODY = openapi_body_from_fields(
    {"model": "local:minilm", "input": ["The first text", "The second"]},
    model={"type": "string"},
    input={"type": ["string", "array"], "items": {}},
    encoding_format={"enum": ["float", "base64"]},
    dimensions={"type": "integer"},
)


@router.post("/v1/embeddings", openapi_extra=_OPENAPI_BODY)
async def create_embeddings(request: Request) -> Response:
    """Embed texts as OpenAI's Embeddings does, with `local:minilm` or any provider that has embeddings."""
    embedding_request, as_base64 = read_request(await read_json_body(request.receive))
    return await serve_unstreamed(request, embedding_request, partial(write_reply, as_base64=as_base64))
