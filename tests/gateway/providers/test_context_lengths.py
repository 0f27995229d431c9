"""These tests cover the `context_length` of /v1/models."""

import json

from tests.support.provider import whole

CONFIG = """
[profiles]
"lab:stated".context_tokens = 50000
[aliases]
both = ["lab:listed", "lab:stated", "lab:gpt-4o"]
"""
LISTING = {
    "data": [
        {"id": "listed", "max_model_len": 32768, "max_input_tokens": 200_000},
        {"id": "stated", "max_model_len": 9},
        {"id": "gpt-4o"},
    ],
    "models": [{"name": "qwen3:latest", "inputTokenLimit": 1_048_576}],
}


def test_a_context_length_is_given_only_where_it_is_known(start_every_row, provider, tmp_path):
    folder = tmp_path / "models" / "tiny"
    folder.mkdir(parents=True)
    (folder / "genai_config.json").write_text(json.dumps({"model": {"context_length": 2048}}))
    provider.listing = whole(LISTING)
    provider.description = whole({"model_info": {"general.architecture": "qwen3", "qwen3.context_length": 262_144}})
    gateway = start_every_row(only="openai,claude,gemini", config=CONFIG)
    expected = {
        "local:tiny": 2048,
        "lab:listed": 32768,
        "lab:stated": 50000,
        "lab:gpt-4o": "absent",
        "both": 32768,
        "openai:gpt-4o": 128_000,
        "claude:listed": 200_000,
        "gemini:qwen3:latest": 1_048_576,
        "ollama:qwen3:latest": 131_072,
        "default": "absent",
    }
    listed = {model["id"]: model for model in gateway.http.get("/v1/models").json()["data"]}
    assert {name: listed[name].get("context_length", "absent") for name in expected} == expected
    for name in expected:
        assert gateway.http.get(f"/v1/models/{name}").json() == listed[name]
    assert gateway.http.get("/v1/models/ollama:qwen3").json()["context_length"] == 131_072
