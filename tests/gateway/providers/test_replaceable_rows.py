"""These tests cover the built-in rows whose prefixes were free in the release, so that others may have taken them."""

import pytest

from gateway.config.settings import load_settings
from gateway.providers.built_in import ROWS
from gateway.providers.plugins import Plugins
from gateway.providers.registry import load_providers
from tests.support.gateway import write_config

RELEASED_PREFIXES = {
    *("local", "windows-ai", "ollama", "lmstudio", "vllm", "llamacpp", "aitk", "foundry-local", "openai", "claude"),
    *("gemini", "azure-openai", "azure-foundry", "bedrock", "grok", "deepseek", "maritaca", "openrouter", "groq"),
    *("mistral", "gh"),
}
NEWER_PREFIXES = sorted(set(ROWS) - RELEASED_PREFIXES)
ADDRESS = "http://127.0.0.1:1/v1"
PLUGIN = f"""
OWN = {{"jina": {{"base_url": "{ADDRESS}"}}, "mine": {{"base_url": "{ADDRESS}", "also": ["voyage"]}}}}
BROKEN = {{"cohere": {{"no_such_key": 1}}}}
GGUF = {{"gguf": {{"base_url": "{ADDRESS}", "command": ["llama-server"]}}}}
"""


@pytest.fixture(scope="module")
def plugins():
    return Plugins()


def load(folder, config, plugins):
    write_config(folder, config)
    variables = {"HOBGATE_HOME": str(folder / "home"), "MY_URL": ADDRESS, "JINA_API_KEY": "the-vendors-key"}
    return load_providers(load_settings(environ=variables), plugins)


@pytest.mark.parametrize("prefix", NEWER_PREFIXES)
@pytest.mark.parametrize(
    "text", [f'base_url = "{ADDRESS}"', 'base_url_env = "MY_URL"', 'protocol = "bedrock"', 'unavailable = "Closed."']
)
def test_a_users_own_row_is_what_it_would_be_under_any_other_name(tmp_path, plugins, prefix, text):
    providers = load(tmp_path, f"[providers.{prefix}]\n{text}\n[providers.other]\n{text}\n", plugins)
    assert providers[prefix].row == providers["other"].row


def test_a_users_synonym_keeps_its_meaning(tmp_path, plugins):
    assert "jina" not in load(tmp_path, f'[providers.mine]\nbase_url = "{ADDRESS}"\nalso = ["jina"]\n', plugins)


@pytest.mark.parametrize("text", ["retries = 0", f'like = "jina"\nbase_url = "{ADDRESS}"'])
def test_the_built_in_row_can_still_be_changed(tmp_path, plugins, text):
    jina = load(tmp_path, f"[providers.jina]\n{text}\n", plugins)["jina"]
    assert jina.remote
    assert [endpoint.api_key for endpoint in jina.endpoints.values()] == ["the-vendors-key"]


def test_plugins_keep_their_prefixes_and_get_the_quirks_of_a_command(tmp_path, monkeypatch):
    (tmp_path / "older_plugin.py").write_text(PLUGIN)
    metadata = tmp_path / "older_plugin-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: older-plugin\nVersion: 1.0\n")
    entries = "own = older_plugin:OWN\ncohere = older_plugin:BROKEN\ngguf = older_plugin:GGUF\n"
    (metadata / "entry_points.txt").write_text(f"[hobgate.providers]\n{entries}")
    monkeypatch.syspath_prepend(tmp_path)
    plugins = Plugins()
    providers = load(tmp_path, "[providers]\njina.retries = 7\nvoyage.retries = 8\n", plugins)
    assert set(plugins.problems) == {"cohere"}
    assert providers["cohere"].is_unavailable
    assert (providers["jina"].remote, providers["jina"].row.retries) == (False, 7)
    assert "voyage" not in providers
    assert providers["mine"].row.retries == 8
    assert providers["gguf"].profile("m") == providers["llamacpp"].profile("m")
