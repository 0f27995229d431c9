"""Ollama's routes for models and embeddings, its names, and its keys and recordings."""

import math

import ollama
import pytest

from adapters.translate.keep_alive import read_keep_alive
from tests.adapters.local.hub import serving
from tests.bridges.tiny import write_checkpoint
from tests.support.dialects import ollama_sdk
from tests.support.gateway import Gateway, run_command
from tests.support.needs import eventually, require_module
from tests.support.openai_wire import says
from tests.support.provider import whole
from tests.support.sdk import HELLO

VECTORS = whole({"data": [{"index": 0, "embedding": [0.5, 1.0]}], "usage": {"prompt_tokens": 4}})


def status_of(call, *arguments, **fields):
    with pytest.raises(ollama.ResponseError) as raised:
        call(*arguments, **fields)
    return raised.value.status_code


def test_the_list_has_what_these_routes_can_use_and_marks_what_is_remote(server):
    with ollama_sdk(server) as client:
        names = {model.model for model in client.list().models}
    models = ("m", "tagged:latest", "text-embed")
    assert names == {
        "default",
        "hosted",
        "local:default",
        *(f"{row}:{name}" for row in ("lab", "far") for name in models),
    }
    remote = {model["name"] for model in server.http.get("/api/tags").json()["models"] if "remote_host" in model}
    assert remote == {"hosted", *(f"far:{name}" for name in models)}


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("default:latest", "lab:m"),
        ("claude-opus:latest", "lab:m"),
        ("lab:m:latest", "lab:m"),
        ("lab:tagged:latest", "lab:tagged:latest"),
        ("far:m:latest", "far:m"),
    ],
)
def test_the_default_tag_is_ignored_unless_it_is_the_models_own(server, provider, name, target):
    provider.answer(says("Hi"))
    reply = server.http.post("/api/chat", json={"model": name, "messages": HELLO, "stream": False})
    assert (reply.headers["x-hobgate-model"], reply.json()["model"]) == (target, name)
    assert server.http.post("/api/show", json={"model": name}).status_code == 200


@pytest.mark.parametrize(("name", "status"), [("nothing", 404), ("lab:absent", 404), ("shut:m:latest", 403)])
def test_a_model_that_cannot_be_used_is_refused_on_every_route(server, provider, name, status):
    with ollama_sdk(server) as client:
        assert [status_of(call, name) for call in (client.show, client.pull, client.chat, client.embed)] == [status] * 4
    assert not provider.requests


def test_an_ollama_providers_own_description_is_passed_on(start_gateway, second_provider):
    model_info = {"general.architecture": "qwen3", "qwen3.context_length": 262144}
    second_provider.listing = whole({"models": [{"name": "m:latest"}]})
    second_provider.reply_to = lambda asked: (
        whole({"capabilities": ["completion"], "model_info": model_info, "template": "{{ .Suffix }}"})
        if asked.path == "/api/show"
        else second_provider.listing
    )
    server = start_gateway(config='profiles."ollama:m".tools = "prompted"', env={"OLLAMA_HOST": second_provider.url})
    with ollama_sdk(server) as client:
        shown = client.show("ollama:m")
    assert (shown.capabilities, shown.template) == (["completion", "tools"], "{{ .Suffix }}")
    assert shown.modelinfo["qwen3.context_length"] == 131072  # Hobgate never asks Ollama for more.


def test_both_routes_embed(gateway, client, provider):
    provider.answer(VECTORS)
    reply = client.embed("lab:e", "A text", dimensions=2)
    assert (reply.embeddings, reply.prompt_eval_count) == ([[0.5, 1.0]], 4)
    assert client.embeddings("lab:e", "A text").embedding == [0.5, 1.0]
    body = {"input": ["A text"], "truncate": False, "options": {"num_ctx": 99}}
    reply = gateway.http.post("/api/embed", json={"model": "lab:e", **body})
    assert provider.sent == {"model": "e", "input": ["A text"]}
    assert reply.headers["x-hobgate-dropped"] == "truncate, options.num_ctx"
    provider.answer(whole({"embeddings": [[1.0]]}))
    assert "x-hobgate-dropped" not in gateway.http.post("/api/embed", json={"model": "ollama:e", **body}).headers
    assert provider.sent == {"model": "e", **body}
    client.embed("ollama:e", "A text")
    assert provider.sent["truncate"] is True


def test_the_local_embedding_model_cuts_a_long_text_and_obeys_keep_alive(start_gateway, models_dir):
    server = start_gateway(env={"HOBGATE_MODELS_DIR": models_dir, "HOBGATE_IDLE_SECONDS": "2"})
    with ollama_sdk(server) as client:
        reply = client.embed("local:minilm:latest", "word " * 30_000, keep_alive=-1)
        assert (len(reply.embeddings[0]), reply.prompt_eval_count) == (384, 512)
        assert status_of(client.embed, "local:minilm", "word " * 600, truncate=False) == 400
        (loaded,) = client.ps().models
        assert (loaded.model, loaded.expires_at.year > 2100) == ("local:minilm", True)
        client.embed("local:minilm", "word", keep_alive="1ms")
        eventually(lambda: not client.ps().models)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (30, 30),
        ("30", 30),
        ("1h30m", 5400),
        ("1.5s", 1.5),
        ("250ms", 0.25),
        ("0", 0),
        (-1, math.inf),
        ("-5m", math.inf),
    ],
)
def test_keep_alive_is_read_as_go_reads_it(value, seconds):
    assert read_keep_alive({"ollama": {"keep_alive": value}}) == seconds


def test_a_pull_downloads_a_local_model_and_needs_an_admins_key(start_gateway, tmp_path, lab, provider):
    require_module("onnxruntime")
    flags = {"user": ("--model", "local:*"), "agent": ("--scope", "agent"), "admin": ("--scope", "admin")}
    keys = {name: run_command(tmp_path, "keys", "create", name, *flags[name]).stdout.strip() for name in flags}
    write_checkpoint(tmp_path / "hub")
    with serving(tmp_path / "hub") as hub:
        server = start_gateway(config=lab, env={"HF_ENDPOINT": hub.url})
        user, agent, admin = (ollama_sdk(server, key) for key in keys.values())
        assert [status_of(client.list) for client in (ollama_sdk(server, "wrong"), agent)] == [401, 403]
        assert [status_of(call, "lab:m") for call in (user.show, user.chat, user.pull)] == [403] * 3
        assert (status_of(user.pull, "local:default"), hub.requests) == (403, [])

        updates = list(admin.pull("local:default", stream=True))
    assert (updates[0].status, updates[-1].status) == ("pulling manifest", "success")
    assert updates[-2].completed == updates[-2].total > 0
    assert len(updates[-2].digest) >= 19  # The command line cuts a digest to this length.
    assert user.pull("local:default").status == "success"
    assert user.generate("local:default").done_reason == "load"
    assert len(user.ps().models) == 1


def test_routes_that_hobgate_lacks_say_what_to_do(client):
    with pytest.raises(ollama.ResponseError, match="hobgate models rm"):
        client.delete("local:minilm")
    assert status_of(client.create, "new", from_="old") == status_of(client.push, "new") == 501


def test_requests_are_counted_recorded_and_replayed(start_gateway, tmp_path, lab, provider):
    def converse(server):
        with ollama_sdk(server) as client:
            return (
                client.chat("lab:m:latest", HELLO, keep_alive="5m").message.content,
                "".join(line.response for line in client.generate("lab:m", "Again", stream=True)),
                client.embed("lab:e", "A text").embeddings,
            )

    provider.answer(says("One"), says("Two"), VECTORS)
    recorder = start_gateway("--record", tmp_path / "recordings", config=lab)
    assert converse(recorder) == ("One", "Two", [[0.5, 1.0]])
    eventually(lambda: len(recorder.http.get("/usage/requests").json()["data"]) == 3)
    replayer = Gateway(tmp_path / "elsewhere", "--replay", tmp_path / "recordings")
    try:
        assert converse(replayer) == ("One", "Two", [[0.5, 1.0]])
        assert "lab:m" in [model["name"] for model in replayer.http.get("/api/tags").json()["models"]]
        assert replayer.http.post("/api/show", json={"model": "lab:m"}).json()["capabilities"]
    finally:
        replayer.stop()
    assert len(provider.requests) == 3
