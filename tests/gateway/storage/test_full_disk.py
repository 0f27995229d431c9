"""Whatever a full disk stops says that the disk is full."""

import subprocess
import sys

import psutil
import pytest

from tests.support.agent import Agent
from tests.support.gateway import HOBGATE, environment, run_command
from tests.support.needs import eventually
from tests.support.state import PRICED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="makes writes fail with Linux's limit on a file's size")
CAUSE = "the disk is full"
SAMPLES = [{"question": "q", "answer": "a"}]
WRITES = [
    ("POST", "/agent/run", {"task": "Do it", "model": "lab:m"}),
    ("POST", "/evaluations", {"model": "lab:m", "samples": SAMPLES}),
    ("POST", "/v1/chat/completions", {"model": "lab:paid", "messages": [{"role": "user", "content": "Hello"}]}),
    ("GET", "/usage", None),
    ("GET", "/usage/requests", None),
    ("DELETE", "/cache", None),
]
MAY_WORK = [
    ("GET", path, None)
    for path in ("/agent/runs", "/agent/sessions", "/agent/skills", "/agent/experience", "/evaluations", "/metrics")
]


@pytest.mark.parametrize("has_run", [False, True], ids=["stores not yet open", "stores open"])
def test_every_route_names_the_cause(tmp_path, provider, request, has_run):
    secret = run_command(tmp_path, "keys", "create", "--scope", "admin", "--budget", "5").stdout.strip()
    agent = Agent(tmp_path, provider, PRICED)
    request.addfinalizer(agent.server.stop)
    agent.http.headers["x-api-key"] = secret
    agent.script("Done")
    stored = "resp_1"
    if has_run:
        agent.run()
        stored = agent.http.post("/v1/responses", json={"model": "lab:m", "input": "Hello"}).json()["id"]
    process = psutil.Process(agent.server.process.pid)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))  # Every write to a file now fails.
    try:
        writes = [*WRITES, ("DELETE", f"/v1/responses/{stored}", None)]
        replies = {route[:2]: agent.http.request(*route[:2], json=route[2]) for route in [*writes, *MAY_WORK]}
        working = {route[:2] for route in MAY_WORK if replies[route[:2]].is_success}
        unexplained = {route: reply.text for route, reply in replies.items() if CAUSE not in reply.text}
        assert {route: text for route, text in unexplained.items() if route not in working} == {}
        assert CAUSE in agent.http.get("/health").json()["cache"]["error"]
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    eventually(lambda: agent.http.get("/usage").is_success)
    assert agent.run()["answer"] == "Done"


@pytest.mark.parametrize("arguments", ["keys create new", "keys revoke old", "keys list", "serve --port 0 --no-pull"])
def test_commands_name_the_cause(tmp_path, arguments):
    run_command(tmp_path, "keys", "create", "old")
    command = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *HOBGATE, *arguments.split()]
    result = subprocess.run(
        command, env=environment(tmp_path), cwd=tmp_path, capture_output=True, text=True, timeout=90
    )
    assert result.returncode == 1
    assert CAUSE in result.stderr
    assert "Traceback" not in result.stderr
