"""These tests cover aliases, prefixes and bare names."""

from urllib.parse import quote

import pytest

from tests.support.gateway import NOWHERE
from tests.support.openai_wire import chunk, error_of, events_of, message_of, says
from tests.support.provider import sse, whole


@pytest.mark.parametrize(
    ("name", "target"),
    [("gpt-4o", "openai:gpt-4o"), ("o3-mini", "openai:o3-mini"), ("lab:a:b/c", "lab:a:b/c"), ("vllm:gpt", "vllm:gpt")],
)
def test_names_resolve(gateway, provider, name, target):
    provider.answer(says("Hi"))
    assert gateway.chat(name).headers["x-hobgate-model"] == target
    assert provider.sent["model"] == target.split(":", 1)[1]


@pytest.mark.parametrize(
    ("name", "suggestion"),
    [
        ("defualt", "default"),
        ("llama3.2:3b", "ollama:llama3.2:3b"),
        ("olama:qwen3:8b", "ollama:qwen3:8b"),
        ("openai/gpt-4o", "openai:gpt-4o"),
    ],
)
def test_an_unknown_name_suggests_the_nearest(gateway, name, suggestion):
    response = gateway.chat(name)
    assert error_of(response) == (404, "unavailable_model")
    assert f"Did you mean '{suggestion}'" in message_of(response)


def test_an_alias_tries_its_members_in_order(start_gateway, provider, lab):
    config = f"""{lab}
        [providers.down]
        base_url = "{NOWHERE}"
        [aliases]
        default = "chain"
        chain = ["down:m", "lab:first", "lab:second"]
    """
    gateway = start_gateway(config=config, env={"PROMPTS_CACHE_ENABLED": "0"})
    provider.answer(whole({}, 404), says("Hi"))
    assert gateway.chat("default", stream=True).headers["x-hobgate-model"] == "lab:second"

    provider.answer(whole({"error": "no such thing"}, 404))
    response = gateway.chat("default")
    assert error_of(response) == (404, "unavailable_model")
    assert all(member in message_of(response) for member in ("down:m", "lab:first", "lab:second"))

    provider.answer(whole({"error": "bad request"}, 400), says("never"))
    assert error_of(gateway.chat("default")) == (400, "invalid_input")

    provider.answer(sse(chunk(content="Hi")), says("never"))
    assert "error" in events_of(gateway.chat("default", stream=True))[-1]


def test_a_missing_key_is_named(start_gateway, provider, lab):
    response = start_gateway(config=f'{lab}api_key_env = "LAB_KEY"').chat("lab:m")
    assert error_of(response) == (401, "permission_denied")
    assert "LAB_KEY" in message_of(response)
    assert not provider.requests


def test_every_listed_model_can_be_retrieved(gateway, provider):
    """Reported fault 20."""
    provider.listing = whole({"data": [{"id": "org/tiny:q4"}], "models": [{"name": "lab/tiny:q4"}]})
    listed = [model.id for model in gateway.sdk.models.list() if not model.id.startswith("openai:")]
    assert {"default", "local:default", "lab:org/tiny:q4", "ollama:lab/tiny:q4"} <= set(listed)
    for name in listed:
        for written in (name, quote(name, safe="")):
            assert gateway.http.get(f"/v1/models/{written}").json()["id"] == name
    assert error_of(gateway.http.get("/v1/models/lab:absent")) == (404, "unavailable_model")


def test_patterns_map_names(start_gateway, provider, lab):
    config = f"""{lab}
        [aliases]
        "*" = "lab:any"
        "claude-*" = "lab:coder"
        "claude-haiku-*" = "small"
        "claude-haiku-1" = "lab:exact"
        "gpt-*" = "gpt-4o"
        "lab:old-*" = ["lab:old-1", "lab:old-2"]
        small = "lab:small"
    """
    gateway = start_gateway(config=config)
    provider.answer(says("Hi"))
    expected = {
        "claude-opus-5": "lab:coder",
        "claude-haiku-4": "lab:small",
        "claude-haiku-1": "lab:exact",
        "llama3:8b": "lab:any",
        "lab:other": "lab:other",
        "lab:old-9": "lab:old-1",
        "lab:old-2": "lab:old-2",
    }
    assert {name: gateway.chat(name).headers["x-hobgate-model"] for name in expected} == expected
    assert [model.id for model in gateway.sdk.models.list() if "*" in model.id] == []
    assert gateway.sdk.models.retrieve("claude-opus-5").owned_by == "hobgate"

    refused = gateway.chat("gpt-5")
    assert error_of(refused) == (403, "permission_denied")
    assert message_of(refused).startswith("openai:gpt-4o: ")
    assert "[aliases]" not in message_of(refused)


def test_the_gate_suggests_an_alias_for_a_vendors_bare_name(start_gateway):
    gateway = start_gateway()
    assert '"claude-*" = "prefix:model"' in message_of(gateway.chat("claude-opus-5"))
    assert "alias" not in message_of(gateway.chat("claude:claude-opus-5"))


def test_the_list_of_models_says_what_each_other_name_stands_for(gateway):
    listed = {model["id"]: model for model in gateway.http.get("/v1/models").json()["data"]}
    (own_name,) = listed["local:default"]["targets"]
    assert own_name.startswith("local:") and own_name != "local:default"
    assert listed["default"]["targets"] == [own_name]
