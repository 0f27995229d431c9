"""Hobgate answers as Ollama does, but takes neither itself nor another Hobgate for Ollama."""

import json
import socket
import sys

import pytest

from adapters.local.catalog import DEFAULT_MODEL
from tests.bridges.tiny import write_model
from tests.gateway.server.test_workers import on_the_second
from tests.support.gateway import run_command
from tests.support.openai_wire import error_of, message_of, says
from tests.support.provider import whole
from tests.support.sdk import HELLO

REFUSED = (403, "permission_denied")


@pytest.fixture
def start_at_ollamas_address(start_gateway):
    def start(*flags, config=None, **variables):
        with socket.create_server(("127.0.0.1", 0)) as reservation:
            port = reservation.getsockname()[1]
        return start_gateway("--port", port, *flags, config=config, env={"OLLAMA_HOST": f"0.0.0.0:{port}", **variables})

    return start


@pytest.mark.parametrize("config", ["", 'providers.ollama.server = "other"'])
def test_it_finds_no_ollama_at_its_own_address(start_at_ollamas_address, config):
    server = start_at_ollamas_address(config=f'aliases.default = "ollama:default"\n{config}', HOBGATE_API_KEY="secret")
    server.http.headers["authorization"] = "Bearer secret"
    assert [model["name"] for model in server.http.get("/api/tags").json()["models"]] == ["default", "local:default"]
    assert "Hobgate's own" in message_of(server.chat("default"))
    assert "Hobgate's own" in server.http.get("/inventory").text
    assert "Hobgate's own" in server.http.post("/api/embed", json={"model": "ollama:e", "input": "A"}).json()["error"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has one worker")
def test_a_worker_knows_the_address_too_and_leaves_local_models_to_the_first_process(
    start_at_ollamas_address, tmp_path
):
    write_model(tmp_path / "models" / DEFAULT_MODEL)
    server = start_at_ollamas_address("--workers", 2)
    with on_the_second(server) as http:
        reply = http.post("/api/chat", json={"model": "ollama:local:default", "messages": HELLO})
        assert "Hobgate's own" in reply.json()["error"]
        assert http.post("/api/chat", json={"model": "default:latest"}).json()["done_reason"] == "load"
    assert len(server.http.get("/api/ps").json()["models"]) == 1  # Only the first process serves this route.


def test_the_gate_knows_what_another_hobgate_behind_an_ollama_row_forwards(server, start_gateway, provider):
    provider.answer(says("Hi"))
    outer = start_gateway(env={"OLLAMA_HOST": server.url})
    for name in ("hosted", "hosted:latest", "far:m", "far:m:latest", "far:unlisted"):
        assert error_of(outer.chat(f"ollama:{name}")) == REFUSED, name
    assert provider.requests == []
    for name in ("default", "default:latest", "lab:m", "lab:unlisted"):
        assert outer.chat(f"ollama:{name}").status_code == 200, name
    listed = [model["id"] for model in outer.http.get("/v1/models").json()["data"]]
    assert "ollama:lab:m" in listed
    assert "ollama:hosted" not in listed


def test_the_doctor_does_not_take_the_server_for_ollama(gateway, tmp_path):
    def examine(**variables):
        result = run_command(tmp_path, "doctor", "--json", env={"OLLAMA_HOST": gateway.url, **variables})
        return next(finding for finding in json.loads(result.stdout)["providers"] if finding["name"] == "ollama")

    own = examine(HOBGATE_URL=gateway.url)
    assert own["state"] == "unreachable"
    assert "Hobgate's own" in own["detail"]
    assert "is a Hobgate, and not Ollama" in examine()["detail"]


def test_a_slow_hobgate_is_not_taken_for_ollama_by_its_version(start_gateway, provider, lab):
    replies = {
        "/health": whole({"gate": "open"}),
        "/api/version": whole({"version": "0.24.0"}),
        "/v1/models": whole({"data": [{"id": "hosted", "remote": True}]}).after(1.6),
    }
    provider.listing = lambda asked: replies.get(asked.path, whole({"models": []}))
    assert error_of(start_gateway(config=lab).chat("lab:hosted")) == REFUSED
