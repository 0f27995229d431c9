import os
import signal

import pytest
from hypothesis import settings

from tests.support.agent_fixtures import agent, shared_agent, start_agent  # noqa: F401
from tests.support.gateway import Gateway
from tests.support.guard import sitecustomize  # noqa: F401  (guards this process too)
from tests.support.needs import ROOT, eventually, require
from tests.support.provider import FakeProvider
from tests.support.rows import every_row

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The model download is the one thing that may use the network, so it alone gets these.
DOWNLOAD_VARIABLES = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("HF_HUB_", "HF_ENDPOINT", "SSL_")) or name.upper().endswith(("_PROXY", "_CA_BUNDLE"))
}
SMALL_MODELS = ("minilm", "whisper-tiny", "minilm-rerank", "piper-ljspeech", "smolvlm-256m", "bert-ner")
VENDORS = ("HOBGATE", "PROMPT", "OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "AZURE", "AWS", "OLLAMA", "HF")
for name in list(os.environ):
    if name.upper().startswith(VENDORS) or name.upper().endswith(("_API_KEY", "_TOKEN", "_BASE_URL", "_PROXY")):
        del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# A shell starts a background job with SIGINT ignored, and every process of the tests would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def start_gateway(tmp_path):
    """Starts servers for one test. They share a folder, so a second one finds the state of the first."""
    started = []

    def start(*flags, **options):
        started.append(Gateway(tmp_path, *flags, **options))
        return started[-1]

    yield start
    for gateway in started:
        gateway.stop()


@pytest.fixture(scope="session")
def session_provider():
    provider = FakeProvider()
    yield provider
    provider.stop()


@pytest.fixture
def provider(session_provider):
    """The fake behind every row of `gateway`, with nothing said or heard yet."""
    session_provider.reset()
    return session_provider


@pytest.fixture
def second_provider():
    provider = FakeProvider()
    yield provider
    provider.stop()


@pytest.fixture
def lab(provider):
    """Configuration in which the prefix `lab:` leads to `provider`, with no retries."""
    return f'[providers.lab]\nbase_url = "{provider.url}/v1"\nretries = 0\n'


@pytest.fixture(scope="session")
def gateway(tmp_path_factory, session_provider):
    """One server for the tests that need no settings of their own: every row faked, no cache and no retries."""
    config, env = every_row(session_provider.url)
    server = Gateway(tmp_path_factory.mktemp("gateway"), "--allow-remote", config=config, env=env)
    yield server
    server.stop()


@pytest.fixture
def start_every_row(start_gateway, provider):
    """Starts a server like `gateway`, with more variables. `only` opens the gate for one prefix, not for all."""

    def start(only="1", url=provider.url, config="", **more):
        rows, env = every_row(url)
        return start_gateway(config=rows + config, env=env | {"HOBGATE_ALLOW_REMOTE": only} | more)

    return start


@pytest.fixture(scope="session")
def models_dir(tmp_path_factory):
    """A folder with the real embedded model, pulled by a first start, and `SMALL_MODELS`. It is kept between runs."""
    folder = ROOT / ".pytest_cache" / "models"
    env = {"HOBGATE_MODELS_DIR": folder, "PYTHONPATH": None, "HF_ENDPOINT": None, **DOWNLOAD_VARIABLES}
    server = Gateway(tmp_path_factory.mktemp("pull"), env=env, pull=True)

    def settled():
        models = [server.http.get(f"/local/models/{name}").json() for name in ("default", *SMALL_MODELS)]
        for name, model in zip(SMALL_MODELS, models[1:], strict=True):
            if model["state"] == "absent":  # Only four pulls may run at once, so a later one is asked for again.
                server.http.post("/local/models", json={"name": name})
        return all(model["state"] not in ("absent", "pulling", "loading") for model in models) and models

    try:
        models = eventually(settled, 1800)
    finally:
        server.stop()
    for model in models:
        require(model["state"] in ("ready", "installed"), f"needs a real model: {model['detail']}")
    return folder
