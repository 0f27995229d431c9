"""Pulling, finding, unloading and removing models, from the command line and over REST."""

import json
import shutil

import psutil
import pytest

from adapters.local.catalog import CATALOG, DEFAULT_MODEL, judge_memory_fit, recommend_model
from bridges.onnx.machine import free_memory, total_memory
from bridges.onnx.pull.install import _check_room
from bridges.protocol import BridgeError
from tests.adapters.local.calls import local, reply, text_of
from tests.bridges.tiny import write_checkpoint, write_model
from tests.support.gateway import run_command
from tests.support.needs import eventually
from tests.support.openai_wire import error_of, message_of


def states(server):
    return {model["id"]: model["state"] for model in server.http.get("/local/models").json()["data"]}


def test_a_checkpoint_is_pulled_by_name_used_and_removed(tmp_path, hub):
    def run(*arguments):
        return run_command(tmp_path, *arguments, env={"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_secret"})

    refused = run("ask", "-m", "local:Lab/Tiny", "Hi")
    assert ("hobgate models pull Lab/Tiny" in refused.stderr, hub.requests) == (True, [])
    pulled = run("models", "pull", "Lab/Tiny")
    assert (pulled.returncode, "local:lab/tiny is installed" in pulled.stdout) == (0, True), pulled.stderr
    assert {headers["Authorization"] for headers in hub.requests} == {"Bearer hf_secret"}
    listed = {model["id"]: model["state"] for model in json.loads(run("models", "list", "--json").stdout)["data"]}
    assert (listed["local:lab/tiny"], listed["local:phi4mini"]) == ("installed", "absent")
    assert run("ask", "-m", "local:Lab/Tiny", "--max-tokens", "3", "Hi").returncode == 0
    assert [run("models", "rm", "lab/tiny").returncode for _ in range(2)] == [0, 1]
    assert not [path for path in (tmp_path / "models").iterdir() if path.is_dir()]


def test_a_ready_build_is_pulled_over_rest_from_its_folder_for_the_cpu(start_gateway, hub):
    write_model(hub.folder / "cpu_and_mobile" / "int4")
    (hub.folder / "cpu_and_mobile" / "int4" / "hobgate.json").unlink()
    (hub.folder / "a-gpu").mkdir()
    (hub.folder / "a-gpu" / "genai_config.json").write_text("not this one")
    server = start_gateway(env={"HF_ENDPOINT": hub.url})
    assert "hobgate models pull phi4mini" in message_of(server.chat("local:phi4mini"))
    assert server.http.post("/local/models", json={"name": "phi4mini"}).status_code == 202
    eventually(lambda: server.http.get("/local/models/phi4mini").json()["state"] != "pulling", 60)
    assert server.chat("local:phi4mini", max_tokens=3).is_success
    assert (hub.weight_offsets, "local:phi4mini" in [model.id for model in server.sdk.models.list()]) == ([], True)
    assert server.http.post("/local/models", json={"name": "phi4mini"}).status_code == 200
    assert server.http.delete("/local/models/local:phi4mini").json()["state"] == "absent"
    assert not psutil.Process(server.process.pid).children()


def test_a_pull_that_has_written_nothing_yet_is_cancelled_without_an_error(start_gateway, hub):
    hub.flowing.clear()
    server = start_gateway(env={"HF_ENDPOINT": hub.url})
    assert server.http.post("/local/models", json={"name": "lab/tiny"}).status_code == 202
    cancelled = server.http.delete("/local/models/lab/tiny")
    assert (cancelled.status_code, cancelled.json()["state"]) == (200, "absent")


@pytest.mark.parametrize("name", ["../up", "a/../../b", "a/b@../c", "a--b/c", "/etc", "smollm3"])
def test_a_name_that_is_no_repository_is_refused(gateway, name):
    assert error_of(gateway.http.post("/local/models", json={"name": name})) == (404, "unavailable_model")


def test_another_architecture_names_the_extra_before_any_weights_are_fetched(tmp_path, hub):
    write_checkpoint(hub.folder, model_type="gemma3")
    pulled = run_command(tmp_path, "models", "pull", "lab/other", env={"HF_ENDPOINT": hub.url})
    assert (pulled.returncode, "uv sync --extra builder" in pulled.stderr, hub.weight_offsets) == (1, True, [])


@pytest.mark.parametrize(("disk", "memory", "words"), [(2**60, 0, "of free disk"), (0, 2**60, "of memory")])
def test_a_model_that_does_not_fit_is_refused(tmp_path, disk, memory, words):
    with pytest.raises(BridgeError, match=f"{words}.*--force"):
        _check_room(tmp_path, disk, memory)


def test_folders_elsewhere_are_found_and_never_removed(start_gateway, tmp_path, tiny_models):
    built = next(tiny_models.iterdir())
    gallery = tmp_path / ".cache" / "aigallery" / "microsoft--Phi-4-mini-instruct-onnx" / "main" / "cpu" / "int4"
    for folder in (gallery, tmp_path / "My models" / "Own"):
        shutil.copytree(built, folder, ignore=shutil.ignore_patterns("hobgate.json"))
    server = start_gateway(env={"LOCAL_MODEL_PATH": tmp_path / "My models"})
    assert [server.chat(name, max_tokens=2).status_code for name in ("local:phi4mini", "local:Own")] == [200, 200]
    assert (server.http.delete("/local/models/own").status_code, states(server)["local:own"]) == (409, "ready")


def test_an_idle_model_is_unloaded_and_comes_back(start_gateway, tiny_models):
    server = start_gateway(env={"HOBGATE_MODELS_DIR": tiny_models, "HOBGATE_IDLE_SECONDS": "0.3"})
    for text in ("One", "Two"):
        assert server.chat("default", text, max_tokens=2).is_success
        eventually(lambda: not psutil.Process(server.process.pid).children())
        assert states(server)["local:granite-4.0-350m"] == "installed"


async def test_when_memory_is_short_an_unused_model_makes_room(tiny_models, monkeypatch):
    shutil.copytree(next(tiny_models.iterdir()), tiny_models / "other")
    async with local(tiny_models) as adapter:
        await reply(adapter)
        monkeypatch.setattr("adapters.local.library.free_memory", lambda: 0)
        assert text_of(await reply(adapter, model="other"))
        assert adapter.status().state == "installed"


def test_a_containers_memory_limit_counts(tmp_path):
    (tmp_path / "memory.max").write_text("5000\n")
    (tmp_path / "memory.stat").write_text("anon 2000\nfile 2900\n")
    assert (total_memory(tmp_path), free_memory(tmp_path)) == (5000, 3000)


@pytest.mark.parametrize(("name", "value"), [("HOBGATE_THREADS", "many"), ("HOBGATE_IDLE_SECONDS", "0")])
def test_a_wrong_setting_is_named(tmp_path, name, value):
    assert name in run_command(tmp_path, "models", "list", env={name: value}).stderr


def test_a_provider_that_is_not_there_is_named(start_gateway, tiny_models):
    response = start_gateway(env={"HOBGATE_MODELS_DIR": tiny_models, "HOBGATE_EXECUTION_PROVIDER": "abacus"}).chat(
        "default"
    )
    assert (error_of(response), "'abacus'" in message_of(response)) == ((404, "unavailable_model"), True)


def test_the_former_default_answers_until_the_present_one_is_pulled(start_gateway, tmp_path, hub):
    write_model(tmp_path / "models" / "smollm2-360m")
    server = start_gateway(env={"HF_ENDPOINT": hub.url}, pull=True)
    assert server.chat("default", max_tokens=2).json()["model"] == "local:smollm2-360m"
    assert hub.requests == []
    assert server.http.post("/local/models", json={"name": "default"}).json()["id"] == f"local:{DEFAULT_MODEL}"
    eventually(lambda: states(server)[f"local:{DEFAULT_MODEL}"] != "pulling", 60)
    # The same request must not be answered from the cache.
    assert server.chat("default", max_tokens=2).json()["model"] == f"local:{DEFAULT_MODEL}"


async def test_the_former_default_satisfies_an_offline_pull_and_outlives_a_stopped_one(tmp_path, hub):
    write_model(tmp_path / "models" / "smollm2-360m")
    async with local(tmp_path / "models", HF_HUB_OFFLINE="1") as adapter:
        assert (await adapter.library.pull("default", force=False)).name == "local:smollm2-360m"
    (tmp_path / "models" / f".{DEFAULT_MODEL}.partial").mkdir()
    async with local(tmp_path / "models", HF_ENDPOINT=hub.url) as adapter:
        pulled = await adapter.library.pull("default", force=False)
        assert await adapter.library.remove("default") is pulled
        assert (pulled.pulling, adapter.library.default.installed) == (False, True)


async def test_a_four_bit_model_is_smaller_and_has_an_identity_of_its_own(tmp_path, hub):
    names = ["smollm3-3b", "smollm3-3b-q4"]
    async with local(tmp_path / "models", HF_ENDPOINT=hub.url) as adapter:
        for name in names:
            await adapter.library.pull(name, force=False)
        for name in names:
            assert text_of(await reply(adapter, model=name))
        assert len({adapter.identity(name) for name in names}) == 2
    eight, four = ((tmp_path / "models" / name / "model.onnx.data").stat().st_size for name in names)
    assert four < eight


async def test_only_a_gated_model_of_the_catalog_is_sent_the_token(tmp_path, hub):
    async with local(tmp_path / "models", HF_ENDPOINT=hub.url, HF_TOKEN="hf_secret") as adapter:
        for name, expected in [("qwen3-0.6b", None), ("gemma-3-1b", "Bearer hf_secret")]:
            hub.requests.clear()
            await (await adapter.library.pull(name, force=False)).load()
            assert {headers.get("Authorization") for headers in hub.requests} == {expected}


@pytest.mark.parametrize(("gigabytes", "name"), [(4, DEFAULT_MODEL), (6, DEFAULT_MODEL), (8, "smollm3-3b")])
def test_the_recommended_model_leaves_most_of_the_memory_free(gigabytes, name):
    assert recommend_model(gigabytes * 2**30) == name


@pytest.mark.parametrize(("gigabytes", "fit"), [(3, "too_large"), (4, "tight"), (8, "fits")])
def test_a_model_is_judged_by_the_machines_memory(gigabytes, fit):
    assert judge_memory_fit(CATALOG["smollm3-3b"], gigabytes * 2**30) == fit


def test_the_list_and_the_doctor_recommend_a_model(tmp_path):
    name = recommend_model(total_memory())
    assert f"memory is local:{name}." in run_command(tmp_path, "models", "list").stdout
    findings = json.loads(run_command(tmp_path, "doctor", "--json").stdout)["setup"]
    assert any(f"`hobgate models pull {name}`" in finding["detail"] for finding in findings)
