"""Faults on one machine. Those of providers, caches and jobs are tested beside their own code."""

import json
import re
import shutil
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.bridges.tiny import write_model
from tests.support.agent import Agent, call, turn
from tests.support.gateway import HOBGATE
from tests.support.measuring import measure, numbered
from tests.support.needs import eventually, require
from tests.support.openai_wire import chunk, error_of, says
from tests.support.provider import HANG, sse

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own limits and tracing")


@on_linux
def test_a_full_disk_fails_no_chat_and_loses_nothing(tmp_path, provider, request):
    agent, full = Agent(tmp_path, provider), threading.Event()
    request.addfinalizer(lambda: agent.server.stop())
    agent.script(call("ask_user", question="Which?"), lambda asked: turn("Done")(asked).after(full), "Hi")
    run = agent.run(background=True)
    agent.until(run, "needs_input")
    agent.act(run, "reply", text="That")
    eventually(lambda: len(provider.requests) == 2)
    process = psutil.Process(agent.server.process.pid)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))  # Every write to a file now fails.
    full.set()
    response = agent.server.sdk.responses.create(model="lab:m", input="Keep this")
    refused = agent.http.post("/agent/run", json={"task": "More", "model": "lab:m"})
    assert error_of(refused) == (500, "internal_error") and "cannot be" in refused.text
    eventually(lambda: agent.http.get("/health").json()["status"] == "degraded")
    process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    assert agent.until(run, "succeeded", "failed")["answer"] == "Done"
    agent.server.stop()
    agent.start()
    assert agent.server.sdk.responses.retrieve(response.id).output_text == "Hi"
    assert agent.http.get("/usage").json()["totals"]["requests"] == len(provider.requests)


def test_a_client_that_never_reads_holds_up_nobody(start_gateway, lab, provider):
    server = start_gateway(config=lab)
    provider.answer(sse(*[chunk(content="word " * 10_000)] * 1000, HANG), says("Hi"))
    body = json.dumps({"model": "lab:m", "stream": True, "messages": [{"role": "user", "content": "Talk"}]})
    head = f"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as deaf:
        deaf.sendall((head + body).encode())
        eventually(lambda: provider.requests)
        assert all(server.chat("lab:m", f"Hello {n}").is_success for n in range(20))
    assert provider.caller_left.wait(15)
    assert "Traceback" not in server.log


def test_a_killed_model_worker_fails_only_its_own_requests(start_gateway, tmp_path):
    write_model(tmp_path / "models" / "smollm2-360m")
    server = start_gateway(config="[providers.local]\nretries = 0\n")
    assert server.chat("default", "One", max_tokens=2).is_success
    (worker,) = psutil.Process(server.process.pid).children()
    worker.suspend()
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(server.chat, "default", "Two", max_tokens=2)
        eventually(lambda: 'in_flight{provider="local"} 1' in server.http.get("/metrics").text)
        worker.kill()
        assert error_of(reply.result()) == (502, "network_error")
    assert server.chat("default", "Three", max_tokens=2).is_success


@on_linux
@pytest.mark.timeout(2000)  # The first run downloads the models.
def test_with_the_gate_shut_no_process_tries_to_leave_the_machine(start_gateway, models_dir, monkeypatch, tmp_path):
    """The guard notes what Python code tries, and strace what native code and other programs do."""
    require(shutil.which("strace"), "needs strace")
    trace, refused = tmp_path / "trace", tmp_path / "refused-connections"
    refused.touch()
    strace = f"strace -D -f -qq --seccomp-bpf -e trace=connect,sendto,sendmsg,sendmmsg,execve -s 80 -o {trace}".split()
    monkeypatch.setattr("tests.support.gateway.HOBGATE", [*strace, *HOBGATE])
    (workspace := tmp_path / "work").mkdir()
    (workspace / "notes.txt").write_text("The word is marmalade.")
    server = start_gateway("--workspace", workspace, env={"HOBGATE_MODELS_DIR": models_dir}, pull=True)
    assert server.chat("default", max_tokens=4).is_success
    assert server.sdk.embeddings.create(model="local:minilm", input="Text").data
    task = {"task": "Read notes.txt", "tools": ["read_code_file"], "max_steps": 1}
    assert server.http.post("/agent/run", json=task).json()["steps"]
    assert measure(server, "/bakeoffs", suite=[row | {"max_tokens": 4} for row in numbered(2)])["status"] == "succeeded"
    server.stop()
    calls = trace.read_text(errors="replace")
    assert "bridges.onnx.worker" in calls
    assert set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls)) == {"127.0.0.1"}
    assert refused.read_text() == ""
