"""These tests cover reranking by providers, and the layers that a ranking passes."""

import pytest

from tests.support.gateway import run_command
from tests.support.needs import eventually
from tests.support.openai_wire import error_of, message_of
from tests.support.provider import whole
from tests.support.rows import KEYS

DOCUMENTS = ["Tides turn.", {"text": "The keeper does.", "id": 7}, "Gulls cry."]
ASKED = {"query": "Who?", "documents": ["Tides turn.", "The keeper does.", "Gulls cry."]}
RESULTS = [{"index": 1, "relevance_score": 0.75}, {"index": 2, "relevance_score": 0.25}]
ECHOED = [result | {"document": {"text": "The provider's copy"}} for result in RESULTS]
COHERE_META = {"billed_units": {"search_units": 1}, "tokens": {"input_tokens": 12.0}}
VENDORS = {
    "cohere": ("/v2/rerank", {"top_n": 2, "max_tokens_per_doc": 50}, {"results": RESULTS, "meta": COHERE_META}),
    "jina": ("/v1/rerank", {"top_n": 2}, {"results": ECHOED, "usage": {"total_tokens": 12}}),
    "voyage": ("/v1/rerank", {"top_k": 2}, {"object": "list", "data": RESULTS, "usage": {"total_tokens": 12}}),
    "together": ("/v1/rerank", {"top_n": 2}, {"object": "rerank", "results": ECHOED, "usage": {"prompt_tokens": 12}}),
    "vllm": ("/v1/rerank", {"top_n": 2, "max_tokens_per_doc": 50}, {"results": ECHOED, "usage": {"total_tokens": 12}}),
    "llamacpp": ("/v1/rerank", {"top_n": 2}, {"results": RESULTS, "usage": {"prompt_tokens": 12, "total_tokens": 12}}),
}


def rerank(gateway, model="lab:r", path="/v1/rerank", headers=None, **fields):
    body = {"model": model, "query": "Who?", "documents": DOCUMENTS, **fields}
    return gateway.http.post(path, json=body, headers=headers)


@pytest.mark.parametrize("vendor", VENDORS)
def test_each_vendor_is_asked_in_its_own_form_and_clients_get_one(gateway, provider, vendor):
    path, sent, reply = VENDORS[vendor]
    provider.answer(whole(reply))
    response = rerank(gateway, f"{vendor}:r", top_n=2, max_tokens_per_doc=50, return_documents=True)
    assert (provider.requests[0].path, provider.sent) == (path, {"model": "r", **ASKED, **sent})
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEYS[f'{vendor.upper()}_API_KEY']}"
    assert response.json()["results"] == [
        {"index": 1, "relevance_score": 0.75, "document": DOCUMENTS[1]},
        {"index": 2, "relevance_score": 0.25, "document": {"text": "Gulls cry."}},
    ]
    assert response.json()["usage"]["total_tokens"] == response.json()["meta"]["tokens"]["input_tokens"] == 12
    dropped = None if "max_tokens_per_doc" in sent else "max_tokens_per_doc"
    assert response.headers.get("x-hobgate-dropped") == dropped


def test_a_server_that_ignores_top_n_and_the_order_is_corrected(gateway, provider):
    scores = [{"index": index, "relevance_score": score} for index, score in enumerate([-3.5, 1, 4.5])]
    provider.answer(whole({"results": scores}))
    assert rerank(gateway, path="/v2/rerank", top_n=2).json()["results"] == [scores[2], scores[1]]


def test_unknown_fields_and_documents_with_no_text_pass_both_ways(gateway, provider):
    result = {"index": 0, "relevance_score": 0.5, "embedding": [1.5]}
    provider.answer(whole({"id": "r-1", "results": [result], "meta": COHERE_META}))
    fields = {"documents": [{"image": "AAAA"}], "return_embeddings": True}
    reply = rerank(gateway, top_n=5, **fields).json()
    assert provider.sent == {"model": "r", "query": "Who?", "top_n": 1, **fields}
    assert (reply["id"], reply["results"], reply["meta"]) == ("r-1", [result], COHERE_META)


def test_rank_fields_choose_what_is_read(gateway, provider):
    provider.answer(whole({"results": RESULTS}))
    documents = [{"title": "Tides", "tags": ["sea"], "price": 3}, {"tags": []}, "Plain"]
    assert rerank(gateway, documents=documents, rank_fields=["title", "tags"]).is_success
    assert provider.sent["documents"] == ['title: Tides\ntags: ["sea"]', "tags: []", "Plain"]


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"query": " "}, "query"),
        ({"documents": []}, "documents"),
        ({"documents": [1]}, "documents"),
        ({"top_n": 0}, "top_n"),
        ({"max_tokens_per_doc": "many"}, "max_tokens_per_doc"),
        ({"rank_fields": ["titel"]}, "rank_fields"),
        ({"rank_fields": [[]]}, "rank_fields"),
        ({"model": "claude:r"}, "model"),
        ({"model": "local:minilm"}, "model"),
        ({"model": "local:minilm-rerank", "documents": [{"image": "AAAA"}]}, "documents"),
    ],
)
def test_a_bad_request_is_refused_unsent(gateway, provider, fields, param):
    response = rerank(gateway, **fields)
    assert (error_of(response), response.json()["error"]["param"]) == ((400, "invalid_input"), param)
    assert not provider.requests


@pytest.mark.parametrize("indexes", [[3], [-1], [0, 0], ["0"], []])
def test_a_ranking_of_other_documents_is_an_error(gateway, provider, indexes):
    provider.answer(whole({"results": [{"index": index, "relevance_score": 1} for index in indexes]}))
    assert error_of(rerank(gateway)) == (502, "parse_error")


def test_a_reranker_that_is_not_installed_gives_the_command(gateway):
    assert "hobgate models pull minilm-rerank" in message_of(rerank(gateway, "local:minilm-rerank"))


def test_a_ranking_passes_the_gate_the_cache_and_a_keys_budget(start_every_row, provider):
    config = """
        [aliases]
        ranker = ["cohere:r", "jina:down", "jina:r"]
        [profiles]
        "jina:*" = { input_price = 1000, output_price = 0 }
    """
    gateway = start_every_row(only="jina", config=config, PROMPTS_CACHE_ENABLED="1")
    ranking = {"results": RESULTS, "usage": {"total_tokens": 12}}
    provider.answer(lambda asked: whole(ranking) if asked.json["model"] == "r" else whole({}, 503))
    assert (error_of(rerank(gateway, "cohere:r")), provider.requests) == ((403, "permission_denied"), [])
    assert rerank(gateway, "ranker").headers["x-hobgate-model"] == "jina:r"
    replies = [
        rerank(gateway, "jina:r", path="/v2/rerank"),
        rerank(gateway, "jina:r", headers={"cache-control": "no-cache"}),
        rerank(gateway, "jina:r", query="Why?"),
    ]
    assert [reply.headers["x-hobgate-cache"] for reply in replies] == ["hit", "bypass", "miss"]
    assert replies[0].json()["results"] == RESULTS

    key = run_command(gateway.folder, "keys", "create", "--remote", "--budget", "1").stdout.strip()
    headers = {"authorization": f"Bearer {key}"}
    eventually(lambda: gateway.http.get("/usage").status_code == 401)
    assert rerank(gateway, "jina:r", "/v2/rerank", headers).is_success
    assert eventually(lambda: gateway.http.get("/usage", headers=headers).json()["totals"]["cost"]) == 0.012
    too_dear = rerank(gateway, "jina:r", headers=headers, documents=["tide " * 2000])
    assert too_dear.json()["error"]["type"] == "insufficient_quota"
