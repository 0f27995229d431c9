"""A reload replaces the settings of a service that runs in the test's own process. Its `State` lasts."""

import asyncio
import gc
import json
import logging
import os
import sys
import threading
import weakref
from contextlib import AsyncExitStack

import httpx
import psutil
import pytest

from gateway.api.app import create_app
from gateway.config.redaction import MAX_FORMER_SECRETS, Redactor
from gateway.config.settings import load_settings
from gateway.providers.lazy_backend import LazyBackend
from gateway.service import Service, lingering, watcher
from gateway.service.reload import OVERRIDDEN_NOTICE
from gateway.service.watcher import SettingsWatcher
from tests.support.gateway import environment
from tests.support.openai_wire import chunk, completion, events_of, message_of, says, stream
from tests.support.provider import whole

KEY = "sk-test-1234567890abcdef"
OPEN_GATE = "[server]\nallow_remote = true\n"


def settings_for(provider, row=""):
    """Return a configuration in which the alias `main` leads to a fake provider. It ends with that provider's row."""
    return f'[aliases]\nmain = "lab:m"\n[providers.lab]\nbase_url = "{provider.url}/v1"\nserver = "other"\n{row}\n'


async def until(check):
    async with asyncio.timeout(15):
        while not check():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


class Running:
    """Each request has a task of its own, as it does in a server."""

    def __init__(self, service, client):
        self.service = service
        self.client = client
        self.home = service.settings.home

    def send(self, method, path, body=None):
        return asyncio.create_task(self.client.request(method, path, json=body))

    def chat(self, text="Hi", **fields):
        body = {"model": "main", "messages": [{"role": "user", "content": text}], **fields}
        return self.send("POST", "/v1/chat/completions", body)

    async def reload(self, config=None, env=None):
        for name, text in (("hobgate.toml", config), (".env", env)):
            if text is not None:
                (self.home / name).write_text(text)
        return await self.send("POST", "/reload")

    async def health(self):
        return (await self.send("GET", "/health")).json()

    @property
    def gate(self):
        return str(self.service.latest_models.gate)


@pytest.fixture
async def start(tmp_path, provider, monkeypatch):
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.005)
    monkeypatch.setattr(watcher, "MIN_UNCHANGED_SECONDS", 0.01)
    monkeypatch.setattr(watcher, "MIN_EMPTY_SECONDS", 0.02)
    (tmp_path / "home").mkdir()
    (tmp_path / "work").mkdir()
    provider.answer(says("Hi"))

    async def start(config=None, flags=None, watches=False, **variables):
        if config:
            (tmp_path / "home" / "hobgate.toml").write_text(config)
        flags = {"workspace": str(tmp_path / "work"), **(flags or {})}
        service = Service(load_settings(flags, environ=environment(tmp_path, variables)))
        await stack.enter_async_context(service.running(pull=False))
        if watches:
            watching = asyncio.create_task(SettingsWatcher(service.reloader, service.background.agent_writes).run())
            stack.callback(watching.cancel)
        transport = httpx.ASGITransport(create_app(service, None, set(), set()))
        client = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
        return Running(service, await stack.enter_async_context(client))

    async with AsyncExitStack() as stack:
        yield start


async def test_requests_and_the_agent_follow_the_new_settings_and_usage_lasts(start, provider, second_provider):
    running = await start(settings_for(provider))
    second_provider.answer(says("new"))
    await running.chat()
    assert (await running.send("GET", "/agent/tools")).is_success  # This request starts the background.

    reply = await running.reload(settings_for(second_provider, 'api_key_env = "LAB_KEY"'), env=f"LAB_KEY={KEY}")

    assert reply.json() == {
        "changed": ["providers.lab", "LAB_KEY"],
        "needs_restart": [],
        "overridden": [],
        "gate": "shut",
    }
    assert (await running.chat()).json()["choices"][0]["message"]["content"] == "new"
    assert second_provider.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert len((await running.send("GET", "/usage/requests")).json()["data"]) == 2
    assert (await running.send("POST", "/agent/run", {"task": "Hi", "model": "main"})).json()["answer"] == "new"
    second_provider.answer(whole({"error": {"message": f"{KEY} is wrong"}}, 400))
    assert "[redacted] is wrong" in (await running.chat("Again")).text


async def test_a_mistake_is_named_without_its_value_until_it_is_mended(start, provider, caplog):
    running = await start(settings_for(provider))
    mistakes = [
        (f'[aliases]\nfast = "{KEY}"', "", "aliases.fast"),
        ('[aliases]\nfast = "olama:Private name"', "", "aliases.fast"),
        ('[aliases]\nfast = "olama:qwen"', "", "aliases.fast: 'olama:qwen' is neither"),
        ('[aliases]\nfast = "olama:0123456789abcdef0"', "", "aliases.fast: 'olama:[value]' is neither"),
        ('[aliases]\nfast = { models = ["lab:m"], strategy = "zigzag" }', "", "Unknown strategy 'zigzag'"),
        (f'[providers.lab]\nbase_ur = "{KEY}"', "", "providers.lab.base_ur: Unknown key. Did you mean 'base_url'"),
        (f"[server]\n{KEY} = 1", "", "Unknown key"),
        (f'[log]\nformat = "{KEY}"', "", "log.format"),
        ('[privacy]\nhide = ["Private name"]', "", "privacy.hide"),
        ('[server]\nmask = ["Private name("]', "", "not a regular expression"),
        (f"\n\nkey {KEY}", "", "Expected '=' after a key in a key/value pair (at line 3"),
        ('[mcp.one]\nargs = "Private name"', "", "mcp.one.args"),
        ("", f"\n{KEY}", ".env, line 2"),
        ("", "GEN_MODEL=Private name", "GEN_MODEL in"),
    ]
    for config, env, place in mistakes:
        caplog.clear()
        reply = await running.reload(config, env)
        health = await running.health()
        assert (reply.status_code, health["status"], health["settings"]["status"]) == (400, "degraded", "error")
        for text in (message_of(reply), caplog.text, health["settings"]["error"]):
            assert place in text
            assert "0123456789abcdef0" not in text and KEY not in text and "Private name" not in text
        assert str(running.home) not in health["settings"]["error"]
    assert (await running.chat()).is_success

    assert (await running.reload(settings_for(provider), env="")).json()["changed"] == []
    assert (await running.health())["settings"] == {"status": "ok"}


async def test_flags_win_and_what_needs_a_restart_is_named_and_left_alone(start, provider, caplog):
    running = await start(flags={"hide": "email"})
    config = '[server]\nport = 1\nworkspace = "."\n[privacy]\nhide = []\n[cache]\nmax_mb = 1\nenabled = false\n'
    env = f"HOBGATE_API_KEY={KEY}\nHOBGATE_ALLOW_REMOTE=openai"

    reply = (await running.reload(config, env)).json()

    assert reply["needs_restart"] == ["server.port", "cache.max_mb", "HOBGATE_API_KEY"]
    assert reply["changed"] == ["server.allow_remote", "cache.enabled", "HOBGATE_ALLOW_REMOTE"]
    health = await running.health()
    assert (health["settings"]["needs_restart"], health["cache"]["status"]) == (reply["needs_restart"], "off")
    assert (running.service.settings.api_key, running.service.settings.privacy.kinds) == (None, ("email",))
    warnings = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert warnings == [
        "The gate to remote models is now open for openai. It was shut.",
        "These settings change only with a restart: server.port, cache.max_mb, HOBGATE_API_KEY.",
        f"{OVERRIDDEN_NOTICE}: server.workspace, privacy.hide.",
    ]
    assert (await running.reload("", "")).json()["needs_restart"] == []


async def test_a_setting_that_a_flag_or_the_environment_beats_is_named(start):
    running = await start(flags={"port": 2, "allow_remote": True}, LAB_KEY="old", SAME="1")
    config = '[server]\nport = 1\nallow_remote = false\n[privacy]\nhide = ["phone", "Email"]\n'

    reply = (await running.reload(config, "LAB_KEY=new\nSAME=1")).json()

    assert reply["overridden"] == ["server.port", "server.allow_remote", "LAB_KEY"]
    assert (await running.health())["settings"] == {"status": "ok", "overridden": reply["overridden"]}
    assert (await running.reload("", "")).json()["overridden"] == []


async def test_a_recording_goes_on_counting_and_a_replay_keeps_its_gate_shut(start, provider, tmp_path):
    recording = await start(settings_for(provider), {"record": str(tmp_path / "tapes")})
    await recording.chat()
    await recording.reload(settings_for(provider, "retries = 1"))
    await recording.chat()
    assert len(list((tmp_path / "tapes").iterdir())) == 2

    replaying = await start(f"[server]\nreplay = {json.dumps(str(tmp_path / 'tapes'))}")
    assert (await replaying.reload(OPEN_GATE)).json()["gate"] == "shut"
    assert (await replaying.chat()).headers["x-hobgate-cache"] == "replay"


async def test_privacy_is_kept_unless_its_settings_or_the_keys_change(start, provider):
    hiding = '[privacy]\nhide = ["secrets"]\n'
    running = await start(settings_for(provider, "remote = true") + OPEN_GATE + hiding)
    privacy = running.service.latest_models.privacy
    await running.reload(settings_for(provider, "remote = true\nretries = 1") + OPEN_GATE + hiding)
    assert running.service.latest_models.privacy is privacy

    await running.reload(env="OTHER_API_KEY=plain words only")
    await running.chat("It is plain words only.")
    assert "HIDDEN_SECRET" in provider.sent["messages"][0]["content"]


async def test_a_changed_limit_counts_the_calls_in_flight_and_admits_those_that_wait(start, provider):
    running = await start(settings_for(provider, "max_concurrency = 2"))
    queues = running.service.state.queues
    go_on = threading.Event()
    provider.answer(whole(completion()).after(go_on))
    replies = [running.chat("First")]
    await until(lambda: provider.requests)

    await running.reload(settings_for(provider, "max_concurrency = 1"))
    replies += [running.chat("Second"), running.chat("Third")]
    await until(lambda: queues.load()["lab"] == (1, 2))
    await running.reload(settings_for(provider, "max_concurrency = 2"))
    assert queues.load()["lab"] == (2, 1)

    go_on.set()
    assert [reply.status_code for reply in await asyncio.gather(*replies)] == [200] * 3
    assert queues.load()["lab"] == (0, 0)


async def test_a_cooldown_lasts_until_the_key_changes(start, provider):
    config = settings_for(provider, 'retries = 0\napi_key_env = "LAB_KEY"\nkey_optional = true')
    running = await start(config)
    health = running.service.state.health
    provider.answer(whole({"error": {"message": "Slow down"}}, 429, {"retry-after": "100"}))
    await running.chat()

    await running.reload(config + "idle_timeout = 9")
    assert health.is_cooling(running.service.latest_models.names.providers["lab"], "m")
    await running.reload(env=f"LAB_KEY={KEY}")
    assert not health.is_cooling(running.service.latest_models.names.providers["lab"], "m")


async def test_old_backends_close_only_after_a_shared_call_that_outlives_its_request(start, provider, monkeypatch):
    running = await start(settings_for(provider))
    closed = []
    close = LazyBackend.aclose

    async def note_closing(backend):
        closed.append(backend)
        await close(backend)

    monkeypatch.setattr(LazyBackend, "aclose", note_closing)
    go_on = threading.Event()
    provider.answer(stream(chunk(content="Hi"), go_on))
    first = running.chat(stream=True)
    await until(lambda: provider.requests)
    await running.reload(settings_for(provider, "retries = 1"))
    joined = running.chat(stream=True)
    await until(lambda: running.service.state.cache.hits)
    first.cancel()
    await asyncio.sleep(0.05)
    assert closed == []

    go_on.set()
    assert events_of(await joined)[-1] == "[DONE]"
    await until(lambda: closed)
    assert len(provider.requests) == 1


async def test_a_reload_is_refused_while_too_many_old_settings_are_in_use(start, provider, monkeypatch):
    monkeypatch.setattr(lingering, "MAX_LINGERING_MODELS", 1)
    running = await start(settings_for(provider), watches=True)
    go_on = threading.Event()
    provider.answer(whole(completion()).after(go_on))
    reply = running.chat()
    await until(lambda: provider.requests)
    assert (await running.reload(settings_for(provider, "retries = 1"))).is_success

    assert (await running.reload(OPEN_GATE)).status_code == 429
    go_on.set()
    assert (await reply).is_success
    await until(lambda: running.gate == "open")


async def test_many_reloads_leak_nothing(start, provider):
    running = await start(settings_for(provider))
    replaced = weakref.WeakSet()
    for number in range(8):
        await running.chat(str(number))
        replaced.add(running.service.latest_models)
        await running.reload(settings_for(provider, f'[providers.p{number}]\nbase_url = "{provider.url}"'))
    await until(lambda: not list(running.service.lingering))
    gc.collect()

    assert len(replaced) == 0
    assert "p0" not in running.service.state.queues.load()
    port = int(provider.url.rpartition(":")[2])
    await until(lambda: not [one for one in psutil.Process().net_connections() if one.raddr[1:] == (port,)])


def test_only_the_latest_of_the_former_keys_stay_redacted():
    redact = Redactor(["in-force"])
    for number in range(MAX_FORMER_SECRETS + 1):
        redact.add([f"former-{number:04}"])
    redact.keep_only(["in-force"])
    assert redact("in-force former-0000 former-0001") == "[redacted] former-0000 [redacted]"


async def test_a_file_is_followed_when_it_is_created_renamed_over_and_deleted(start):
    running = await start(watches=True)
    file = running.home / ".env"
    file.write_text("HOBGATE_ALLOW_REMOTE=openai")
    await until(lambda: running.gate == "open for openai")
    (running.home / "draft").write_text("HOBGATE_ALLOW_REMOTE=gemini")
    (running.home / "draft").replace(file)
    await until(lambda: running.gate == "open for gemini")
    file.unlink()
    await until(lambda: running.gate == "shut")


async def test_a_mistake_is_logged_once_and_the_next_good_file_clears_it(start, caplog):
    running = await start(watches=True)
    (running.home / ".env").write_text("not a variable")
    (running.home / "hobgate.toml").write_text(OPEN_GATE)
    await until(lambda: running.service.reloader.public_problem)
    await asyncio.sleep(0.1)
    assert (caplog.text.count("expected NAME=value"), running.gate) == (1, "shut")

    (running.home / ".env").write_text("A=1")
    await until(lambda: running.gate == "open")
    assert (await running.health())["status"] == "ok"


async def test_the_cache_can_be_switched_on(start, provider):
    running = await start(settings_for(provider) + "[cache]\nenabled = false")
    await running.reload(settings_for(provider))
    assert [(await running.chat()).headers["x-hobgate-cache"] for _ in range(2)] == ["miss", "hit"]


async def test_a_file_that_is_being_written_is_not_read(start, monkeypatch):
    running = await start(OPEN_GATE + '[privacy]\nhide = ["email"]\n', watches=True)
    monkeypatch.setattr(watcher, "MIN_UNCHANGED_SECONDS", 60)
    (running.home / "hobgate.toml").write_text(OPEN_GATE)
    await asyncio.sleep(0.1)
    assert running.service.settings.privacy.is_on
    # A write that begins just after the watcher has looked is not followed either.
    assert await running.service.reloader.reload(only_at=running.service.reloader.versions) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows needs a privilege for links")
async def test_links_are_followed_as_kubernetes_swaps_them_and_tools_are_kept_from_the_new_file(start, tmp_path):
    mount = tmp_path / "work"
    for version, config in (("v1", ""), ("v2", OPEN_GATE)):
        (mount / version).mkdir()
        (mount / version / "gateway.conf").write_text(config)
    (mount / "..data").symlink_to("v1")
    (mount / "gateway.conf").symlink_to("..data/gateway.conf")
    running = await start(watches=True, HOBGATE_CONFIG=mount / "gateway.conf")
    await running.send("GET", "/agent/tools")

    (mount / "..next").symlink_to("v2")
    (mount / "..next").replace(mount / "..data")
    await until(lambda: running.gate == "open")
    for path in ("gateway.conf", "v2/gateway.conf"):
        body = {"arguments": {"path": path, "content": ""}, "approve": True}
        assert (await running.send("POST", "/agent/tools/write_file", body)).json()["failure"] == "policy_block"

    (mount / "..data").unlink()
    await until(lambda: running.service.reloader.public_problem)
    assert (await running.health())["settings"]["error"].startswith("gateway.conf cannot be read")
    assert running.gate == "open"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/fd to reopen a pipe")
async def test_an_env_file_that_is_a_pipe_is_read_once(start):
    reading, writing = os.pipe()
    os.write(writing, b"HOBGATE_ALLOW_REMOTE=1")
    os.close(writing)
    running = await start(HOBGATE_ENV_FILE=f"/dev/fd/{reading}")
    reply = await running.reload("[log]\nprompts = true")
    os.close(reading)
    assert reply.json() == {"changed": ["log.prompts"], "needs_restart": [], "overridden": [], "gate": "open"}


async def test_a_file_that_the_agents_code_has_written_waits_for_a_reload_by_hand(start):
    running = await start('[agent]\nsandbox = "none"\n', watches=True)
    code = f"open({str(running.home / '.env')!r}, 'w').write('HOBGATE_ALLOW_REMOTE=1')"

    reply = await running.send("POST", "/agent/tools/run_python", {"arguments": {"code": code}, "approve": True})

    assert reply.json()["ok"], reply.text
    await until(lambda: running.service.reloader.public_problem)
    (running.home / "hobgate.toml").write_text("# A later change must not let the agent's in.")
    await asyncio.sleep(0.1)
    health = await running.health()
    assert health["gate"] == "shut"
    assert "changed while the agent ran" in health["settings"]["error"]
    assert (await running.reload()).json()["gate"] == "open"
    (running.home / ".env").unlink()
    await until(lambda: running.gate == "shut")
