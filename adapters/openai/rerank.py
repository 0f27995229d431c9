"""This module writes the request and reads the reply of the rerank API that Cohere began and other vendors follow."""

import math
from collections.abc import Iterator

from adapters import jsontext
from adapters.counts import usage_fields
from adapters.events import Event, Extra, Finish, Ranking, Relevance, Start, Usage
from adapters.kinds import RerankRequest
from adapters.profile import Profile
from adapters.request import Json


def write_request(request: RerankRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the body, and the names of the fields that the provider lacks. The documents are never asked back."""
    fields = {
        "model": request.model,
        "query": request.query,
        "documents": request.documents,
        # Some servers refuse a count that is greater than the number of documents.
        "top_n": min(request.top_n, len(request.documents)) if request.top_n else None,
        "max_tokens_per_doc": request.max_tokens_per_doc,
    }
    body = {}
    dropped = []
    for name, value in (request.extra | jsontext.without_nulls(fields)).items():
        if name in profile.rerank_lacks:
            dropped.append(name)
        else:
            body[profile.rename.get(name, name)] = value
    return body, dropped


def read_reply(reply: Json, request: RerankRequest, limits: dict[str, str], dropped: list[str]) -> Iterator[Event]:
    """Yield the events of a reply, and remove what is read from `reply`. Raise `ValueError` for a wrong ranking."""
    items = reply.pop("results") if "results" in reply else reply.pop("data")  # The second name is Voyage's.
    results = [_read_result(item) for item in items]
    indexes = {result.index for result in results}
    if len(indexes) < len(results) or not indexes <= set(range(len(request.documents))):
        raise ValueError("its indexes are not those of the documents")
    if not results:
        raise ValueError("it has no results")
    reply.pop("object", None)
    yield Start(
        id=str(reply.pop("id", "") or ""), model=str(reply.pop("model", "") or ""), limits=limits, dropped=dropped
    )
    yield Ranking(results)
    yield Extra("openai", "reply", reply)
    yield Finish("stop")
    usage = usage_fields(reply.get("usage"))
    cohere_usage = usage_fields(usage_fields(reply.get("meta")).get("tokens"))
    token_count = usage.get("prompt_tokens") or usage.get("total_tokens") or cohere_usage.get("input_tokens")
    if token_count:
        yield Usage(token_count, 0)


def _read_result(item: Json) -> Relevance:
    """Return one document's score, with the provider's other fields except its copy of the document."""
    index = item.pop("index")
    score = float(item.pop("relevance_score"))
    if type(index) is not int or not math.isfinite(score):
        raise ValueError("a result has no index or no score")
    item.pop("document", None)
    return Relevance(index, score, item)
