import openai
import pytest

from tests.support.openai_wire import error_of
from tests.support.provider import whole
from tests.support.spec import assert_fits_spec

ROWS = [[0.5, -1.0], [0.25, 2.0]]
REPLIES = {
    "lab:e": (
        "/v1/embeddings",
        {"data": [{"index": 1, "embedding": ROWS[1]}, {"index": 0, "embedding": "AAAAPwAAgL8="}]},
    ),
    "ollama:e": ("/api/embed", {"embeddings": ROWS, "prompt_eval_count": 4}),
    "gemini:e": ("/v1beta/models/e:batchEmbedContents", {"embeddings": [{"values": row} for row in ROWS]}),
}


def embed(gateway, model="lab:e", **fields):
    return gateway.http.post("/v1/embeddings", json={"model": model, "input": ["a", "b"], **fields})


@pytest.mark.parametrize("encoding", ["float", openai.omit], ids=["float", "base64"])
@pytest.mark.parametrize("model", REPLIES)
def test_a_providers_vectors_arrive_in_order(gateway, provider, model, encoding):
    path, reply = REPLIES[model]
    provider.answer(whole(reply))
    made = gateway.sdk.embeddings.create(model=model, input=["a", "b"], dimensions=2, encoding_format=encoding)
    assert ([item.embedding for item in made.data], provider.requests[0].path) == (ROWS, path)
    response = embed(gateway, model)
    assert_fits_spec(response.json(), "CreateEmbeddingResponse")
    assert response.headers["x-hobgate-model"] == model


@pytest.mark.parametrize(
    "fields",
    [
        {"input": []},
        {"input": ["a", ""]},
        {"input": [None]},
        {"input": ["a"] * 2049},
        {"encoding_format": "hex"},
        {"model": "ollama:e", "input": [[1, 2]]},
        {"model": "claude:e"},
        {"model": "default"},
    ],
)
def test_a_bad_request_is_refused_unsent(gateway, provider, fields):
    assert (error_of(embed(gateway, **fields)), provider.requests) == ((400, "invalid_input"), [])


def test_a_reply_with_too_few_vectors_is_an_error(gateway, provider):
    provider.answer(whole({"data": [{"embedding": ROWS[0]}]}))
    assert error_of(embed(gateway)) == (502, "parse_error")


def test_the_gate_and_aliases_cover_embeddings(start_every_row, provider):
    gateway = start_every_row(only="0", config='[aliases]\nvectors = ["gemini:e", "lab:e"]\n')
    provider.answer(whole(REPLIES["lab:e"][1]))
    assert (error_of(embed(gateway, "openai:e")), provider.requests) == ((403, "permission_denied"), [])
    assert embed(gateway, "vectors").headers["x-hobgate-model"] == "lab:e"


def test_azure_gets_its_deployment_in_the_path(start_every_row, provider):
    azure = {"ENDPOINT": provider.url, "API_KEY": "azure-key", "API_VERSION": "2024-10-21"}
    gateway = start_every_row(**{f"AZURE_OPENAI_{name}": value for name, value in azure.items()})
    provider.answer(whole(REPLIES["lab:e"][1]))
    assert embed(gateway, "azure-openai:e").is_success
    assert provider.requests[0].path == "/openai/deployments/e/embeddings?api-version=2024-10-21"
