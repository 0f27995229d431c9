"""A service's `Models` can be replaced while it runs, and its `State` lasts."""

import asyncio

import httpx
import pytest

from adapters.request import CallOptions, ChatRequest, UserMessage
from gateway.api.app import create_app
from gateway.config.settings import load_settings
from gateway.providers.lazy_backend import LazyBackend
from gateway.service import Service
from gateway.service.models import Models
from tests.support.gateway import environment
from tests.support.openai_wire import says
from tests.support.provider import whole

NEW_KEY = "a-key-that-only-the-new-settings-have"


@pytest.fixture
def settings_for(tmp_path):
    """Return a function that makes settings in which `lab:` and the alias `main` lead to a fake provider."""

    def load(provider, row="", **variables):
        config = tmp_path / "swapped.toml"
        config.write_text(
            f'[aliases]\nmain = "lab:m"\n[providers.lab]\nbase_url = "{provider.url}/v1"\nretries = 0\n{row}\n'
        )
        environ = environment(tmp_path) | {"HOBGATE_CONFIG": str(config)} | variables
        return load_settings({"workspace": str(tmp_path)}, environ=environ)

    return load


@pytest.fixture
async def service(settings_for, provider):
    service = Service(settings_for(provider))
    async with service.running(pull=False):
        yield service


@pytest.fixture
async def client(service):
    transport = httpx.ASGITransport(create_app(service, None, set(), set()))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        yield client


async def swap(service, settings):
    old = service.models
    service.models = Models(settings, service.state)
    await old.aclose()


async def chat(client):
    body = {"model": "main", "messages": [{"role": "user", "content": "Hi"}]}
    return await client.post("/v1/chat/completions", json=body)


async def test_requests_follow_the_new_models_and_usage_lasts(service, client, settings_for, provider, second_provider):
    provider.answer(says("old"))
    second_provider.answer(says("new"))
    before = await chat(client)
    await swap(service, settings_for(second_provider))
    after = await chat(client)

    assert before.json()["choices"][0]["message"]["content"] == "old"
    assert after.json()["choices"][0]["message"]["content"] == "new"
    assert len((await client.get("/usage/requests")).json()["data"]) == 2


async def test_the_background_follows_the_new_models(service, client, settings_for, second_provider):
    assert (await client.get("/agent/tools")).status_code == 200  # This request starts the background.
    await swap(service, settings_for(second_provider))
    second_provider.answer(says("new"))

    run = await client.post("/agent/run", json={"task": "Hi", "model": "main"})

    assert run.status_code == 200, run.text
    assert second_provider.requests


async def test_a_key_of_the_new_settings_is_redacted(service, client, settings_for, provider):
    await swap(service, settings_for(provider, LAB_API_KEY=NEW_KEY))
    provider.answer(whole({"error": {"message": f"{NEW_KEY} is wrong"}}, 400))

    assert "[redacted] is wrong" in (await chat(client)).text


async def test_a_call_of_the_old_models_counts_against_the_new_limit(service, client, settings_for, provider):
    settings = settings_for(provider, "max_concurrency = 1\nqueue_timeout = 0.05")
    await swap(service, settings)
    provider.answer(says("Hi"))
    old = service.models
    uncached = CallOptions(write_cache=False)
    unfinished = old.router.send(ChatRequest(model="main", messages=[UserMessage(content="Hi")], options=uncached))
    await anext(unfinished)

    service.models = Models(settings, service.state)
    while_held = await chat(client)
    await unfinished.aclose()
    await old.aclose()

    assert while_held.status_code == 429
    assert (await chat(client)).status_code == 200


async def test_closing_the_models_closes_only_their_own_backends(service, settings_for, provider, monkeypatch):
    closed = []

    async def note_closing(backend):
        await asyncio.sleep(0)
        closed.append(type(backend))

    with monkeypatch.context() as patch:
        patch.setattr(LazyBackend, "aclose", note_closing)
        patch.setattr(type(service.state.local), "aclose", note_closing)
        await swap(service, settings_for(provider))

    assert set(closed) == {LazyBackend}
