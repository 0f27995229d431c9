"""No prompt goes to a remote model unless the gate is open for its provider."""

import pytest

from bridges.network.locality import is_local
from tests.support.openai_wire import error_of, message_of, says
from tests.support.provider import whole

MODELS = ("lab:m", "openai:gpt-4o", "gpt-4o", "far:m", "ollama:gpt-oss:120b-cloud", "ollama:glm:CLOUD")


@pytest.fixture
def start(start_gateway, provider, lab):
    config = f"""{lab}
        [providers.openai]
        base_url = "{provider.url}/v1"
        [providers.far]
        base_url = "{provider.url}/v1"
        remote = true
        [aliases]
        mixed = ["openai:gpt-4o", "lab:m"]
        hosted = ["openai:gpt-4o", "far:m"]
    """
    provider.answer(says("Hi"))
    base = {"OPENAI_API_KEY": "sk-test-key", "OLLAMA_HOST": provider.url}
    return lambda *flags, **env: start_gateway(*flags, config=config, env=base | env)


def allowed_models(gateway):
    return {model for model in MODELS if gateway.chat(model).status_code != 403}


def test_the_gate_is_shut_by_default(start, provider):
    gateway = start()
    assert allowed_models(gateway) == {"lab:m"}
    refusal = gateway.chat("hosted", stream=True)
    assert error_of(refusal) == (403, "permission_denied")
    assert all(way in message_of(refusal) for way in ("--allow-remote", "HOBGATE_ALLOW_REMOTE=openai"))
    assert gateway.chat("mixed").headers["x-hobgate-model"] == "lab:m"
    assert {asked.json["model"] for asked in provider.requests} == {"m"}


def test_listings_are_gated(start, provider):
    provider.listing = whole({"data": [{"id": "m"}], "models": [{"name": "small"}, {"name": "big:cloud"}]})
    gateway = start()
    assert {model.id for model in gateway.sdk.models.list()} == {
        *("default", "mixed", "local:default", "lab:m", "ollama:small")
    }
    assert error_of(gateway.http.get("/v1/models/far:m")) == (403, "permission_denied")
    # Each of the two allowed servers is asked once for its names, and once for their context lengths.
    assert sorted(asked.path for asked in provider.gets) == ["/api/tags"] * 2 + ["/v1/models"] * 2


@pytest.mark.parametrize(
    ("flags", "env", "models"),
    [
        (["--allow-remote"], {"HOBGATE_ALLOW_REMOTE": "0"}, MODELS),
        ([], {"PROMPTEVAL_ALLOW_REMOTE": "1"}, MODELS),
        ([], {"HOBGATE_ALLOW_REMOTE": "Far, nobody"}, ["lab:m", "far:m"]),
        ([], {"HOBGATE_ALLOW_REMOTE": "false"}, ["lab:m"]),
    ],
)
def test_the_ways_to_open_it(start, flags, env, models):
    assert allowed_models(start(*flags, **env)) == set(models)


def test_a_cached_reply_does_not_get_around_it(start):
    opened = start("--allow-remote")
    assert opened.chat("far:m").status_code == 200
    opened.stop()
    assert start().chat("far:m").status_code == 403


@pytest.mark.parametrize(
    "host",
    [
        "localhost",
        "127.0.0.2",
        "::1",
        "10.1.2.3",
        "172.31.0.1",
        "192.168.0.9",
        "fd00::1",
        "box",
        "host.docker.internal",
    ],
)
def test_local_hosts(host):
    assert is_local(host)


@pytest.mark.parametrize(
    "host",
    [
        *("example.com", "localhost.example.com", "127.0.0.1.example.com", "ai.", "example\u3002com"),
        *("172.32.0.1", "203.0.113.7", "2001:db8::1", "::ffff:203.0.113.7", "3405803783", "0xcb007107"),
    ],
)
def test_remote_hosts(host):
    assert not is_local(host)
