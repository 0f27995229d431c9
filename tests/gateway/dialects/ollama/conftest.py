import pytest

from tests.support.dialects import ollama_sdk
from tests.support.gateway import Gateway
from tests.support.provider import whole

SETTINGS = """
[providers]
lab = {{ base_url = "{url}/v1", retries = 0 }}
far = {{ base_url = "{url}/v1", retries = 0, remote = true }}
shut = {{ base_url = "{url}/v1", remote = true }}
[aliases]
default = "lab:m"
hosted = "far:m"
"claude-*" = "lab:m"
[profiles."lab:m"]
context_tokens = 32000
[server]
keep_alive_seconds = 0.1
"""
LISTED = ("m", "tagged:latest", "text-embed", "whisper-1")


@pytest.fixture
def client(gateway, provider):
    with ollama_sdk(gateway) as sdk:
        yield sdk


@pytest.fixture(scope="session")
def session_listing_gateway(tmp_path_factory, session_provider):
    config = SETTINGS.format(url=session_provider.url)
    env = {"HOBGATE_ALLOW_REMOTE": "far", "PROMPTS_CACHE_ENABLED": "0"}
    server = Gateway(tmp_path_factory.mktemp("listing"), config=config, env=env)
    yield server
    server.stop()


@pytest.fixture
def server(session_listing_gateway, provider):
    """A server with aliases, and with a local and a remote provider that list their models. `shut:` is gated."""
    listing = whole({"data": [{"id": name} for name in LISTED]})
    provider.listing = lambda asked: listing if asked.path == "/v1/models" else whole({"error": "no route"}, 404)
    return session_listing_gateway
