import asyncio

import pytest

from adapters.errors import ErrorCode
from adapters.local.catalog import DEFAULT_MODEL
from tests.adapters.local.calls import local, refusal, reply, text_of, until
from tests.bridges.tiny import write_checkpoint


@pytest.fixture
def models(tmp_path):
    return tmp_path / "models"


async def test_a_pull_survives_a_dropped_connection_and_leaves_only_the_model(hub, models, capfd):
    hub.fault = "drop"
    async with local(models, HF_ENDPOINT=hub.url, HF_TOKEN="hf_secret") as adapter:
        assert await adapter.list_models() == ["default"]
        adapter.prepare(pull=True)
        assert await adapter.list_models() == ["default", DEFAULT_MODEL]
        await until(lambda: adapter.status().state in ("ready", "failed"))
        assert text_of(await reply(adapter))
    assert len(hub.weight_offsets) == 2
    assert hub.weight_offsets[1] > 0
    assert not any("Authorization" in headers for headers in hub.requests)
    assert [path.name for path in models.iterdir() if path.is_dir()] == [DEFAULT_MODEL]
    assert not list(models.rglob("*.safetensors"))
    assert "100% converting" in capfd.readouterr().err


async def test_two_pulls_at_once_download_once(hub, models):
    hub.flowing.clear()
    async with local(models, HF_ENDPOINT=hub.url) as one, local(models, HF_ENDPOINT=hub.url) as other:
        one.prepare(pull=True)
        other.prepare(pull=True)
        await until(lambda: "another process" in one.status().detail + other.status().detail)
        hub.flowing.set()
        first, second = await asyncio.gather(reply(one), reply(other))
    assert text_of(first) == text_of(second)
    assert hub.weight_offsets == [0]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("forbid", "HTTP 403"),
        ("corrupt", "arrived damaged"),
        ("odd width", "Cannot convert"),
        ("disk", "Cannot write"),
    ],
)
async def test_a_failed_pull_says_why_and_installs_nothing(hub, models, fault, words):
    hub.fault = fault
    if fault == "odd width":
        write_checkpoint(hub.folder, hidden_size=96)
    if fault == "disk":
        models.write_text("a file where the folder should be")
    async with local(models, HF_ENDPOINT=hub.url.replace("//", "//user:secret@")) as adapter:
        adapter.prepare(pull=True)
        error, status = await refusal(adapter), adapter.status()
    assert (error.code, status.state, status.detail) == (ErrorCode.UNAVAILABLE_MODEL, "failed", error.message)
    assert words in error.message
    assert "secret" not in error.message
    assert not (models / DEFAULT_MODEL).exists()
    assert not (models.is_dir() and list(models.rglob("*.safetensors")))


async def test_the_wait_for_a_pull_is_bounded(hub, models, monkeypatch):
    monkeypatch.setattr("adapters.local.model.PULL_WAIT_SECONDS", 0.1)
    hub.flowing.clear()
    async with local(models, HF_ENDPOINT=hub.url) as adapter:
        adapter.prepare(pull=True)
        assert (await refusal(adapter)).code == ErrorCode.TIMEOUT
        assert adapter.status().state == "pulling"


async def test_a_later_start_needs_no_network(hub, tiny_models):
    async with local(tiny_models, HF_ENDPOINT=hub.url) as adapter:
        adapter.prepare(pull=True)
        assert adapter.status().state == "loading"
        assert text_of(await reply(adapter))
    assert not hub.requests
