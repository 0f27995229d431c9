"""Gemini's token counts, embeddings and models, through the google-genai SDK."""

import io

import pytest
from google.genai import errors

from tests.support.gateway import run_command
from tests.support.genai import gemini_sdk, status_of, user
from tests.support.provider import whole

both_versions = pytest.mark.parametrize("version", ["v1beta", "v1"])
VECTORS = [[0.5, 1.0], [1.5, 2.0]]


def embed(server, model, method, body):
    return server.http.post(f"/v1beta/models/{model}:{method}", json=body)


@both_versions
def test_tokens_are_counted_without_a_provider(gateway, provider, version):
    with gemini_sdk(gateway, api_version=version) as sdk:
        count = sdk.models.count_tokens(model="lab:a/b", contents="word " * 400).total_tokens
        with pytest.raises(errors.ClientError, match="NOT_FOUND"):
            sdk.models.count_tokens(model="nowhere:m", contents="Hello")
    assert 400 <= count <= 600
    whole_request = {"contents": [user("word " * 400)], "systemInstruction": user("rule " * 400)}
    reply = gateway.http.post(f"/{version}/models/lab:m:countTokens", json={"generateContentRequest": whole_request})
    assert reply.json()["totalTokens"] > count + 400
    assert not provider.requests


@both_versions
def test_the_sdk_embeds_with_another_vendor(gateway, provider, version):
    provider.answer(whole({"data": [{"index": index, "embedding": row} for index, row in enumerate(VECTORS)]}))
    config = {"task_type": "RETRIEVAL_QUERY", "output_dimensionality": 2}
    with gemini_sdk(gateway, api_version=version) as sdk:
        reply = sdk.models.embed_content(model="lab:e", contents=["a", "b"], config=config)
    assert [embedding.values for embedding in reply.embeddings] == VECTORS
    assert provider.sent == {"model": "e", "input": ["a", "b"], "dimensions": 2}
    assert reply.sdk_http_response.headers["x-hobgate-dropped"] == "taskType"


def test_each_texts_own_settings_reach_gemini(gateway, provider):
    provider.answer(whole({"embeddings": [{"values": row} for row in VECTORS]}))
    requests = [{"content": {"parts": [{"text": text}]}} for text in "ab"]
    requests[1] |= {"taskType": "RETRIEVAL_DOCUMENT", "title": "B"}
    reply = embed(gateway, "gemini:e", "batchEmbedContents", {"requests": requests})
    assert provider.sent["requests"] == [request | {"model": "models/e"} for request in requests]
    assert "x-hobgate-dropped" not in reply.headers


def test_one_content_gets_one_embedding(gateway, provider):
    provider.answer(whole({"embeddings": VECTORS[:1]}))
    reply = embed(gateway, "ollama:e", "embedContent", {"content": user("a", "b")})
    assert reply.json() == {"embedding": {"values": VECTORS[0]}}
    assert provider.sent["input"] == ["a\nb"]


@pytest.mark.parametrize(
    ("requests", "words"),
    [
        ([], "from 1 to 2048"),
        ([{"content": user("")}], "must hold some text"),
        ([{"content": user({"inlineData": {}})}], "embeds only text"),
        ([{"content": user("a"), "model": "models/other"}], "that the path names"),
        ([{"content": user("a")}, {"content": user("b"), "outputDimensionality": 2}], "one `outputDimensionality`"),
    ],
)
def test_a_bad_batch_names_its_field(gateway, requests, words):
    reply = embed(gateway, "lab:e", "batchEmbedContents", {"requests": requests})
    assert status_of(reply) == (400, "INVALID_ARGUMENT")
    assert words in reply.json()["error"]["message"]


def test_the_sdk_lists_models_with_its_own_key_header(start_gateway, lab, provider, tmp_path):
    provider.listing = whole({"data": [{"id": "a/chat", "max_model_len": 4096}, {"id": "text-embedding"}]})
    key = run_command(tmp_path, "keys", "create").stdout.strip()
    server = start_gateway(config=lab)
    for version in ("v1beta", "v1"):
        with gemini_sdk(server, key, api_version=version) as sdk:
            actions = {model.name: model.supported_actions for model in sdk.models.list(config={"page_size": 1})}
            assert sdk.models.get(model="lab:a/chat").input_token_limit == 4096
            with pytest.raises(errors.ClientError, match="404"):
                sdk.models.get(model="lab:missing")
            with pytest.raises(errors.ClientError, match=r"404 NOT_FOUND.*Gemini or Ollama client should not"):
                sdk.caches.list()
            with pytest.raises(errors.ClientError, match="404 NOT_FOUND"):
                sdk.files.upload(file=io.BytesIO(b"Hello"), config={"mime_type": "text/plain"})
        assert "generateContent" in actions["models/lab:a/chat"]
        assert "embedContent" in actions["models/lab:text-embedding"]
    assert server.http.get("/v1/models", headers={"x-goog-api-key": "wrong"}).status_code == 401
    assert server.http.get("/v1/models", headers={"x-api-key": key}).json()["object"] == "list"
