"""Hobgate on platforms that lack a package or that default to a narrow encoding."""

import json
import sys

import pytest

from adapters.missing_packages import why_no_runtime
from agent.tools import offload as workers
from tests.support.agent import Agent, turn
from tests.support.gateway import GUARD, NOWHERE, run_command
from tests.support.measuring import replying, write_lines

ABSENT = ("onnxruntime", "onnxruntime_genai", "psycopg", "psycopg_binary", "pyarrow")


@pytest.fixture
def fresh_interpreters(monkeypatch):
    """A fork would keep this process's modules and encodings."""
    monkeypatch.setattr("tests.support.forked.IS_POSSIBLE", False)


@pytest.fixture
def without_packages(tmp_path, fresh_interpreters):
    """The variables of a Hobgate that cannot import the packages that some platform lacks."""
    folder = tmp_path / "site"
    folder.mkdir()
    guard = (GUARD / "sitecustomize.py").read_text("utf-8")
    (folder / "sitecustomize.py").write_text(f"{guard}\nsys.modules.update(dict.fromkeys({ABSENT}))\n", "utf-8")
    return {"PYTHONPATH": folder}


def test_other_providers_and_the_agent_work_without_the_runtime_or_psycopg(tmp_path, provider, without_packages):
    agent = Agent(tmp_path, provider, "", without_packages)
    server = agent.server
    try:
        provider.answer(turn("Served."))
        assert server.chat("lab:m").json()["choices"][0]["message"]["content"] == "Served."
        run = server.http.post("/agent/run", json={"task": "Say it.", "model": "lab:m"})
        assert run.status_code == 200, run.text
        assert "Served." in run.text
        refusals = [
            server.chat("local:default"),
            server.http.post("/v1/embeddings", json={"model": "local:minilm", "input": "Hello"}),
            server.http.post("/local/models", json={"name": "minilm"}),
        ]
        for refusal in refusals:
            assert refusal.json()["error"]["code"] == "unavailable_model"
            assert "ONNX Runtime" in refusal.json()["error"]["message"]
    finally:
        server.stop()


def test_no_model_is_downloaded_without_the_runtime(start_gateway, without_packages):
    model = start_gateway(env=without_packages, pull=True).http.get("/health").json()["local_model"]
    assert model["state"] == "failed"
    assert "ONNX Runtime" in model["detail"]


def test_doctor_says_why_local_models_are_missing(tmp_path, without_packages):
    report = json.loads(run_command(tmp_path, "doctor", "--json", env=without_packages).stdout)
    local = next(finding for finding in report["providers"] if finding["name"] == "local")
    assert local["state"] == "failed"
    assert "ONNX Runtime" in local["detail"]


def test_a_database_url_without_the_driver_names_the_cause(tmp_path, without_packages):
    env = without_packages | {"HOBGATE_DATABASE_URL": NOWHERE.replace("http", "postgresql")}
    result = run_command(tmp_path, "keys", "list", env=env)
    assert result.returncode == 1
    assert "libpq" in result.stderr
    assert "Traceback" not in result.stderr


def pretend(monkeypatch, system, processor, *absent):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: processor)
    for name in absent:
        monkeypatch.setitem(sys.modules, name, None)


def test_an_older_mac_is_told_which_python_has_a_runtime(monkeypatch):
    pretend(monkeypatch, "Darwin", "x86_64", "onnxruntime", "markitdown")
    assert "--python 3.13" in why_no_runtime.__wrapped__()
    assert "--python 3.13" in workers.why_missing.__wrapped__("documents")


def test_windows_on_arm_is_not_told_to_install_an_extra_that_cannot_help(monkeypatch):
    pretend(monkeypatch, "Windows", "ARM64", "pyarrow")
    assert "pyarrow has no wheel for Windows Arm64" in workers.why_missing.__wrapped__("tables")


@pytest.mark.parametrize("command", ["chat", "eval"])
def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path, provider, fresh_interpreters, command):
    agent = Agent(tmp_path, provider, "", {}, workspace=tmp_path)
    provider.answer(replying(lambda model, question: "東京"))
    dataset = write_lines(tmp_path / "東京.jsonl", [{"question": "Which city?", "answer": "Kyoto"}])
    arguments = {"chat": ["chat", "--model", "lab:m"], "eval": ["eval", "--dataset", dataset, "-m", "lab:m"]}[command]
    env = {"HOBGATE_URL": agent.server.url, "PYTHONIOENCODING": "cp1252"}
    try:
        result = run_command(tmp_path, *arguments, env=env, input="Which city?\n")
    finally:
        agent.server.stop()
    assert result.returncode == 0, result.stderr
    assert "東京" in result.stdout
