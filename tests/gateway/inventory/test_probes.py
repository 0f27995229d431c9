"""These tests cover the probes of models, and the cache of their results."""

import threading

import pytest

from tests.support.agent import call, turn
from tests.support.gateway import NOWHERE
from tests.support.measuring import command, question_of, replying
from tests.support.openai_wire import completion, says
from tests.support.provider import HANG, Reply, whole


def openai_at(url):
    return f'[providers.openai]\nbase_url = "{url}/v1"\n'


@pytest.fixture
def server(gateway, provider):
    gateway.http.delete("/probes")
    return gateway


@pytest.mark.parametrize(
    ("status", "code", "life"),
    [
        (200, "success", 3600),
        (404, "unavailable_model", 86400),
        (401, "permission_denied", 86400),
        (503, "network_error", 300),
    ],
)
def test_a_result_is_kept_as_long_as_its_kind_deserves(server, provider, status, code, life):
    provider.answer(says("OK") if status == 200 else whole({"error": {"message": "No"}}, status))
    first, second = (server.http.get(f"/probes/lab:org/m{status}").json() for _ in range(2))
    assert (first["model"], first["usable"], first["code"]) == (f"lab:org/m{status}", status == 200, code)
    assert first["expires_at"] - first["checked_at"] == pytest.approx(life)
    assert (second, len(provider.requests)) == (first | {"cached": True}, 1)
    assert not server.http.get(f"/probes/lab:org/m{status}?force=true").json()["cached"]
    assert server.http.delete("/probes").json() == {"removed": 1}
    assert server.http.get("/probes").json()["data"] == []


def test_probes_run_together_and_are_summed_up(server, provider):
    together = threading.Barrier(3, timeout=20)
    provider.answer(replying(lambda model, _: (together.wait(), whole({}, 404) if model == "c" else "OK")[1]))
    found = server.http.post("/probes", json={"models": ["lab:a", "lab:b", "lab:c"], "runnable": True}).json()
    assert [probe["model"] for probe in found["data"]] == ["lab:a", "lab:b"]
    assert found["summary"] == {"total": 3, "usable": 2, "by_code": {"success": 2, "unavailable_model": 1}}
    result = command(server, "probe", "lab:a", "lab:c")
    assert (result.returncode, "1 of 2 can be used." in result.stdout) == (1, True)


def test_a_change_of_gate_key_or_address_makes_a_result_stale(start_gateway, provider, second_provider):
    def probe(*flags, key="sk-one", url=provider.url):
        server = start_gateway(*flags, config=openai_at(url), env={"OPENAI_API_KEY": key})
        found = server.http.get("/probes/openai:gpt-4o").json()
        server.stop()
        assert not any(key.encode() in file.read_bytes() for file in server.home.rglob("*") if file.is_file())
        return found["code"], found["cached"]

    for one in (provider, second_provider):
        one.answer(says("OK"))
    assert (probe(), provider.requests) == (("permission_denied", False), [])
    assert probe("--allow-remote") == ("success", False)
    assert probe("--allow-remote") == ("success", True)
    assert probe("--allow-remote", key="sk-two") == ("success", False)
    assert probe("--allow-remote", key="sk-two", url=second_provider.url) == ("success", False)


def test_a_deep_probe_tries_each_ability(server, provider):
    def reply(asked):
        if isinstance(question_of(asked), list):
            return whole({"error": {"message": "No images"}}, 400)
        text = '{"city": "Oslo"}' if "response_format" in asked.json else "OK"
        return turn(call("get_weather", city="Oslo") if "tools" in asked.json else text)(asked)

    provider.answer(reply)
    assert server.http.get("/probes/lab:m").json()["abilities"] is None
    abilities = server.http.get("/probes/lab:m?deep=true").json()["abilities"]
    assert abilities == {"streaming": True, "tools": True, "json_schema": True, "vision": False}


def test_the_inventory_stays_on_the_machine_unless_it_is_active(start_gateway, provider, second_provider, lab):
    provider.listing = whole({"data": [{"id": "small", "max_model_len": 4096}, {"id": "broken"}, {"id": "text-embed"}]})
    provider.answer(replying(lambda model, _: "OK" if model == "small" else whole({}, 404)))
    second_provider.listing = whole({"data": [{"id": "gpt-4o-mini"}]})
    second_provider.answer(whole(completion(), headers={"x-ratelimit-remaining-requests": "9"}))
    server = start_gateway(
        "--allow-remote", config=lab + openai_at(second_provider.url), env={"OPENAI_API_KEY": "sk-test"}
    )

    found = server.http.get("/inventory").json()
    assert provider.requests == second_provider.requests == second_provider.gets == []
    states = {one["prefix"]: one["state"] for one in found["providers"]}
    assert [states[name] for name in ("lab", "ollama", "openai", "claude")] == ["up", "down", "not_asked", "not_set_up"]
    models = {one["model"]: one for one in found["models"]}
    assert (models["lab:small"]["context_tokens"], models["lab:text-embed"]["kind"]) == (4096, "embedding")
    assert found["hardware"]["memory_mb"] > 0

    ranked = server.http.get("/inventory?active=true").json()["models"]
    assert [(one["model"], one["rank"]) for one in ranked if one["usable"]] == [
        ("lab:small", 1),
        ("openai:gpt-4o-mini", 2),
    ]
    assert (ranked[1]["price"], ranked[1]["context_tokens"]) == ({"input": 0.15, "output": 0.6}, 128_000)
    assert ranked[1]["rate_limits"] == {"x-ratelimit-remaining-requests": "9"}
    assert "0.15, 0.6" in command(server, "inventory").stdout


def test_a_provider_that_hangs_costs_the_others_nothing(start_gateway, provider, second_provider):
    provider.listing = whole({"models": [{"name": "qwen3:8b", "model": "qwen3:8b"}]})
    provider.description = whole({"model_info": {"general.architecture": "qwen3", "qwen3.context_length": 40960}})
    second_provider.listing = Reply([HANG])
    env = {"OLLAMA_HOST": provider.url, "VLLM_BASE_URL": second_provider.url, "LMSTUDIO_BASE_URL": NOWHERE}
    found = start_gateway(env=env).http.get("/inventory").json()
    assert {one["prefix"]: one["state"] for one in found["providers"]}["vllm"] == "down"
    assert (found["models"][0]["model"], found["models"][0]["context_tokens"]) == ("ollama:qwen3:8b", 40960)
    assert (len(provider.shows), provider.requests) == (1, [])
