"""These tests cover the rows that describe providers."""

import re

import pytest

from gateway.providers.built_in import ROWS
from tests.support.openai_wire import error_of, message_of, says, tool, tool_call
from tests.support.provider import whole
from tests.support.rows import KEYS
from tests.support.sdk import HELLO


@pytest.fixture(autouse=True)
def answering(provider):
    provider.answer(says("Hi"))


def test_every_hosted_row_is_gated_whatever_its_address(start_every_row, provider):
    gateway = start_every_row(only="0", AZURE_OPENAI_ENDPOINT_0=provider.url, AZURE_OPENAI_API_KEY_0="key")
    hosted = [f"{prefix}:m" for prefix, row in ROWS.items() if row.get("remote")]
    assert len(hosted) == 17
    for model in (*hosted, "anthropic:m", "claude-x", "gemini-x", "gpt-x", "o1", "o3", "o4-mini"):
        assert error_of(gateway.chat(model)) == (403, "permission_denied"), model
    assert not provider.requests


@pytest.mark.parametrize(
    ("prefix", "variable"),
    [(name, f"{name.upper()}_API_KEY") for name in ("deepseek", "maritaca", "openrouter", "groq", "mistral")]
    + [("gh", "GITHUB_TOKEN")],
)
def test_a_row_sends_its_own_key(gateway, provider, prefix, variable):
    assert gateway.chat(f"{prefix}:m").headers["x-hobgate-model"] == f"{prefix}:m"
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEYS[variable]}"


def test_github_models_says_that_it_is_retired(start_gateway):
    response = start_gateway().chat("gh:openai/gpt-4o")
    assert error_of(response) == (404, "unavailable_model")
    assert all(words in message_of(response) for words in ("2026-07-30", "openrouter:"))


def test_mistral_gets_only_what_it_takes(gateway, provider):
    messages = [
        *HELLO,
        {"role": "assistant", "annotations": [], "reasoning_content": "Hm", "tool_calls": [tool_call("call_1", "f")]},
        {"role": "tool", "tool_call_id": "call_1", "content": "1"},
    ]
    response = gateway.chat("mistral:m", messages=messages, seed=1, user="ann", logit_bias={"1": 1}, stream=True)
    _, assistant, result = provider.sent["messages"]
    assert set(provider.sent) == {"model", "messages", "random_seed", "stream"}
    assert set(assistant) == {"role", "content", "tool_calls"}
    assert re.fullmatch("[a-z0-9]{9}", result["tool_call_id"])
    assert response.headers["x-hobgate-dropped"] == "logit_bias, messages.reasoning"


def test_deepseek_stops_thinking_when_a_call_is_forced(gateway, provider):
    response = gateway.chat("deepseek:m", tools=[tool("f")], tool_choice="required", reasoning_effort="high")
    assert (provider.sent["thinking"], provider.sent["tool_choice"]) == ({"type": "disabled"}, "required")
    assert response.headers["x-hobgate-dropped"] == "reasoning_effort"


def test_a_user_can_override_a_profile(start_gateway, provider, lab):
    gateway = start_gateway(
        config=f'{lab}[profiles."lab:Old*"]\ndrop = ["seed", "top_k"]\nimages = false\nschemas = false'
    )
    assert gateway.chat("lab:old-1", seed=1, top_k=2, top_p=1).headers["x-hobgate-dropped"] == "seed, top_k"
    assert set(provider.sent) == {"model", "messages", "top_p"}
    assert "x-hobgate-dropped" not in gateway.chat("lab:new", seed=1).headers
    image = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]
    schema = {"type": "json_schema", "json_schema": {"name": "r", "schema": {}}}
    for response in (gateway.chat("lab:old", image), gateway.chat("lab:old", response_format=schema)):
        assert error_of(response) == (400, "invalid_input")


def test_azure_fails_over_across_its_slots(start_gateway, provider, second_provider):
    env = {
        "AZURE_OPENAI_ENDPOINT_0": f"{provider.url}/",
        "AZURE_OPENAI_API_KEY_0": "key-zero",
        "AZURE_OPENAI_ENDPOINT_2": second_provider.url,
        "AZURE_OPENAI_API_KEY_2": "key-two",
    }
    gateway = start_gateway("--allow-remote", env=env)
    provider.answer(whole({}, 429, {"Retry-After": "60"}))
    second_provider.answer(says("Hi"))
    assert [gateway.chat("azure-openai:mine", str(number)).status_code for number in range(2)] == [200, 200]
    asked = [(r.path, r.headers["api-key"], r.json["model"]) for r in (*provider.requests, *second_provider.requests)]
    assert asked == [("/openai/v1/chat/completions", key, "mine") for key in ("key-zero", "key-two", "key-two")]
    second_provider.answer(whole({}, 429, {"Retry-After": "30"}))
    assert gateway.chat("azure-openai:mine").headers["retry-after"] == "30"


def test_azure_with_a_dated_version_names_the_deployment_in_the_path(start_gateway, provider):
    env = {"AZURE_OPENAI_ENDPOINT": provider.url, "AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_API_VERSION": "2024-10-21"}
    gateway = start_gateway("--allow-remote", env=env)
    gateway.chat("azure-openai:my model")
    assert provider.requests[0].path == "/openai/deployments/my%20model/chat/completions?api-version=2024-10-21"
    assert error_of(gateway.chat("azure-openai:../files")) == (400, "invalid_input")
    assert "AZURE_FOUNDRY_ENDPOINT_1" in message_of(gateway.chat("azure-foundry:phi4"))


def test_foundry_picks_its_endpoint_by_model(start_gateway, provider):
    env = {
        "AZURE_FOUNDRY_API_KEY": "key",
        "AZURE_FOUNDRY_ENDPOINT_1": f"{provider.url}/one/chat/completions?api-version=x",
        "AZURE_FOUNDRY_ENDPOINT_2": f"{provider.url}/two",
        "AZURE_FOUNDRY_ENDPOINT_3": f"{provider.url}/three",
    }
    gateway = start_gateway("--allow-remote", env=env, config='profiles."azure-foundry:mine".slot = 2')
    for model in ("phi4mini", "phi4", "mistral", "llama", "mine"):
        gateway.chat(f"azure-foundry:{model}", max_completion_tokens=5)
    assert [asked.path.split("/")[1] for asked in provider.requests] == ["one", "one", "two", "three", "two"]
    assert provider.requests[0].path == "/one/chat/completions?api-version=x"
    assert provider.sent["max_tokens"] == 5
