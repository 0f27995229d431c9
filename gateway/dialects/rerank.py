"""This module reads and writes reranking for clients, in one shape that suits those of both Cohere and Jina."""

from typing import Any, NamedTuple

from adapters import jsontext
from adapters.counts import usage_fields
from adapters.events import Event, Extra, Ranking, Relevance, Start, Usage
from adapters.kinds import RerankRequest
from adapters.request import Json
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import read_model_name

MAX_DOCUMENTS = 10_000
MAX_RANK_FIELDS = 64


class ReplyOptions(NamedTuple):
    """This tuple holds what a client asked of the reply's shape."""

    top_n: int | None
    documents: list[str | Json] | None
    """These are the documents as the client sent them, if it wants them back."""


def read_request(body: Any) -> tuple[RerankRequest, ReplyOptions]:
    """Translate a rerank request. Return it, and what `write_reply` needs to know of it."""
    fields = Fields(body)
    model = read_model_name(fields)
    query = fields.require("query", str)
    if not query.strip():
        raise fields.error("query", "must not be empty")
    documents = fields.require("documents", list)
    if not 0 < len(documents) <= MAX_DOCUMENTS or not all(isinstance(document, str | dict) for document in documents):
        raise fields.error("documents", f"must hold from 1 to {MAX_DOCUMENTS} strings or objects")
    rank_fields = _read_rank_fields(fields, documents)
    top_n = fields.take_integer("top_n", 1)
    returns_documents = fields.take("return_documents", bool)
    max_tokens_per_doc = fields.take_integer("max_tokens_per_doc", 1)
    request = RerankRequest(
        model=model,
        query=query,
        documents=[_select_content(document, rank_fields) for document in documents],
        top_n=top_n,
        max_tokens_per_doc=max_tokens_per_doc,
        extra=fields.remaining(),
    )
    return request, ReplyOptions(top_n, documents if returns_documents else None)


def _read_rank_fields(fields: Fields, documents: list[str | Json]) -> list[str]:
    """Read the names of the fields to rank by. Names that no object has would rank empty texts, so they are refused."""
    names = fields.take("rank_fields", list) or []
    if len(names) > MAX_RANK_FIELDS or not all(isinstance(name, str) for name in names):
        raise fields.error("rank_fields", f"must hold at most {MAX_RANK_FIELDS} strings")
    objects = [document for document in documents if isinstance(document, dict)]
    if names and objects and all(document.keys().isdisjoint(names) for document in objects):
        raise fields.error("rank_fields", "names no field that any document has")
    return list(dict.fromkeys(names))


def _select_content(document: str | Json, rank_fields: list[str]) -> str | Json:
    """Return what the model is to read of a document: the fields that the client named, its `text`, or else all."""
    if isinstance(document, str):
        return document
    if rank_fields in ([], ["text"]) and isinstance(document.get("text"), str):
        return str(document["text"])
    if not rank_fields:
        return document
    lines = []
    for name in rank_fields:
        value = document.get(name)
        if value is not None:
            lines.append(f"{name}: {value if isinstance(value, str) else jsontext.to_text(value)}")
    return "\n".join(lines)


def write_reply(start: Start, events: list[Event], *, options: ReplyOptions) -> Json:
    """Build the ranking, best first. The token count is given where Jina's clients and where Cohere's look for it."""
    results: list[Relevance] = []
    provider_fields: Json = {}
    token_count = 0
    for event in events:
        if isinstance(event, Ranking):
            results += event.results
        elif isinstance(event, Extra):
            provider_fields |= event.fields
        elif isinstance(event, Usage):
            token_count += event.prompt_tokens
    results.sort(key=lambda result: (-result.score, result.index))
    usage = {"prompt_tokens": token_count, "total_tokens": token_count}
    return provider_fields | {
        "id": start.id.removeprefix("chatcmpl-"),
        "model": start.model,
        "results": [_write_result(result, options.documents) for result in results[: options.top_n]],
        "usage": usage | usage_fields(provider_fields.get("usage")),
        "meta": provider_fields.get("meta") or {"tokens": {"input_tokens": token_count}},
    }


def _write_result(result: Relevance, documents: list[str | Json] | None) -> Json:
    fields = {"index": result.index, "relevance_score": result.score, **result.extra}
    if documents:
        document = documents[result.index]
        fields["document"] = {"text": document} if isinstance(document, str) else document
    return fields
