"""Nodes and services die, pause and come back."""

import os
import signal
import threading
from collections import Counter

import pytest

from tests.support.agent import call, modes, turn
from tests.support.gateway import environment, launch, write_config
from tests.support.measuring import ECHO, ended, numbered, question_of, start
from tests.support.needs import eventually
from tests.support.openai_wire import error_of, says
from tests.support.provider import HANG, Reply

APPEND = call("run_shell_command", command="echo once >> log")
APPROVED = '[agent]\napproved_tools = ["run_shell_command"]\n'


@pytest.fixture
def cluster(cluster):
    return cluster | {"HOBGATE_NODE_TIMEOUT": 3}


def test_a_worker_takes_over_from_a_killed_node_and_a_node_from_a_killed_worker(cluster, start_node, provider, lab):
    first = start_node(cluster, config=APPROVED)
    first.script(APPEND, Reply([HANG]), Reply([HANG]), "Done")
    run = first.run(background=True)
    eventually(lambda: len(provider.requests) == 2, 60)
    first.server.process.kill()
    folder = first.workspace.with_name("worker")
    write_config(folder, lab)
    arguments = ["worker", "--no-pull", "--workspace", str(first.workspace)]
    log = folder / "log"
    worker = launch(arguments, environment(folder, cluster), folder, os.devnull, log, log)
    try:
        eventually(lambda: len(provider.requests) == 3, 30)
        write_config(folder, f"{lab}[server]\nallow_remote = true")
        os.kill(worker.pid, signal.SIGHUP)
        eventually(lambda: "The gate to remote models is now open" in log.read_text())
    finally:
        worker.kill()
    run = start_node(cluster).until(run, "succeeded", "failed")
    assert (modes(run), (first.workspace / "log").read_text()) == (["CODE", "FINAL"], "once\n")


def test_an_evaluation_outlives_its_node_and_redoes_no_finished_sample(cluster, start_node, provider):
    first = start_node(cluster)
    killed = threading.Event()
    provider.answer(lambda request: ECHO(request) if killed.is_set() or len(provider.requests) <= 6 else Reply([HANG]))
    address = start(first.server, "/evaluations", model="lab:m", samples=numbered(12), concurrency=2)
    eventually(lambda: len(provider.requests) == 8, 60)
    first.server.process.kill()
    killed.set()
    assert ended(start_node(cluster).server, address)["correct"] == 12
    assert sorted(Counter(map(question_of, provider.requests)).values()) == [1] * 10 + [2] * 2


def test_a_node_that_was_only_paused_repeats_no_side_effect(cluster, start_node, provider):
    paused = start_node(cluster, config=APPROVED)
    decided = threading.Event()
    paused.script(
        lambda request: turn(APPEND)(request).after(decided), APPEND, call("ask_user", question="More?"), "Done"
    )
    run = paused.run(background=True)
    eventually(lambda: provider.requests, 60)
    os.kill(paused.server.process.pid, signal.SIGSTOP)
    decided.set()
    other = start_node(cluster, config=APPROVED)
    other.until(run, "needs_input")
    os.kill(paused.server.process.pid, signal.SIGCONT)
    paused.act(run, "reply", text="No")
    assert modes(paused.until(run, "succeeded", "failed", "cancelled")) == ["CODE", "CLARIFY", "FINAL"]
    assert [entry["status"] for entry in other.http.get("/agent/experience").json()["data"]] == ["succeeded"]
    assert ((other.workspace / "log").read_text(), len(provider.requests)) == ("once\n", 4)


def test_postgres_goes_away_and_comes_back(cluster, services, start_node, provider):
    node = start_node(cluster, config=APPROVED)
    gone = threading.Event()
    node.script(lambda request: turn(APPEND)(request).after(gone), "Done")
    run = node.run(background=True)
    eventually(lambda: provider.requests, 60)
    services[0].crash()
    gone.set()
    assert node.server.chat("lab:m").status_code == 200
    assert error_of(node.http.get("/agent/runs")) == (502, "network_error")
    eventually(lambda: "Usage cannot be saved yet" in node.server.log)
    services[0].start()
    assert modes(node.until(run, "succeeded", "failed", "cancelled")) == ["CODE", "FINAL"]
    assert (node.workspace / "log").read_text() == "once\n"
    assert (
        node.http.get("/usage").json()["totals"]["requests"]
        == len(node.http.get("/usage/requests").json()["data"])
        == 3
    )
    assert node.run("Again")["answer"] == "Again"


def test_valkey_goes_away_and_comes_back(cluster, services, start_node, provider):
    a, b = (start_node({"HOBGATE_REDIS_URL": cluster["HOBGATE_REDIS_URL"]}).server for _ in "ab")
    provider.answer(says("Hi"))
    before = a.sdk.responses.create(model="lab:m", input="Before")
    services[1].crash()
    during = a.sdk.responses.create(model="lab:m", input="During")
    assert a.http.get("/health").json()["status"] == "degraded"
    services[1].start()
    eventually(lambda: all(b.http.get(f"/v1/responses/{response.id}").is_success for response in (before, during)))
    eventually(lambda: a.chat("lab:m").is_success and a.http.get("/cache").json()["error"] is None)
