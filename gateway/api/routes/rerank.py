"""This module serves `POST /v1/rerank` and `/v2/rerank`."""

from functools import partial

from fastapi import APIRouter, Request, Response

from gateway.api.body import openapi_body_from_fields, read_json_body
from gateway.api.unstreamed import serve_unstreamed
from gateway.dialects.rerank import MAX_DOCUMENTS, read_request, write_reply

router = APIRouter(tags=["Rerank"])
_OPENAPI_BODY = openapi_body_from_fields(
    {"model": "local:minilm-rerank", "query": "Who keeps the light?", "documents": ["The keeper does.", "Tides turn."]},
    model={"type": "string"},
    query={"type": "string"},
    documents={"type": "array", "items": {"type": ["string", "object"]}, "minItems": 1, "maxItems": MAX_DOCUMENTS},
    top_n={"type": "integer", "minimum": 1},
    return_documents={"type": "boolean"},
    rank_fields={"type": "array", "items": {"type": "string"}},
    max_tokens_per_doc={"type": "integer", "minimum": 1},
)


@router.post("/v2/rerank", openapi_extra=_OPENAPI_BODY)
@router.post("/v1/rerank", openapi_extra=_OPENAPI_BODY)
async def rerank(request: Request) -> Response:
    """Order documents by their relevance to a query, with `local:minilm-rerank` or any provider that reranks."""
    rerank_request, options = read_request(await read_json_body(request.receive))
    return await serve_unstreamed(request, rerank_request, partial(write_reply, options=options))
