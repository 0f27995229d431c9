"""Each kind of sandbox, against files and a server of the test's own."""

import sys

import psutil
import pytest

from tests.support.agent import Agent, call
from tests.support.needs import eventually, require

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="describes Linux's sandboxes")


@pytest.fixture(scope="module", params=["bubblewrap", "landlock"])
def agent(request, tmp_path_factory, session_provider):
    config = f'[agent]\nsandbox = "{request.param}"\nsandbox_memory_mb = 300'
    agent = Agent(tmp_path_factory.mktemp("sandbox"), session_provider, config, {"OPENAI_API_KEY": "sk-stays-outside"})
    try:
        agent.kind = agent.http.get("/agent/tools").json()["sandbox"]
        require(agent.kind == request.param, f"needs {request.param}")
        agent.write("data.txt", "42")
        yield agent
    finally:
        agent.server.stop()


def python(agent, code, **more):
    return agent.tool("run_python", code=code, **more)


def sleepers(seconds):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]


def test_code_reads_the_workspace_and_writes_only_its_artifacts(agent):
    code = "import os; open(os.environ['ARTIFACTS'] + '/out', 'w').write(open('data.txt').read())"
    assert python(agent, code)["ok"]
    assert agent.artifact("out") == b"42"
    for change in (
        "open('data.txt', 'w')",
        "os.remove('data.txt')",
        "os.chmod('data.txt', 0)",
        "os.truncate('data.txt', 0)",
    ):
        assert python(agent, f"import os; {change}")["failure"] == "policy_block"
    assert (agent.workspace / "data.txt").read_text() == "42"


def test_nothing_outside_is_reached_even_with_approval(agent, provider):
    outside = agent.workspace.parent / "outside.txt"
    outside.write_text("private")
    for code in (
        f"open({str(outside)!r}).read()",
        f"open({str(agent.server.home / 'hobgate.toml')!r}).read()",
        f"import urllib.request; urllib.request.urlopen({provider.url!r}, timeout=5)",
    ):
        assert not python(agent, code, approve=True, write=True)["ok"]
    agent.tool("run_shell_command", True, command=f"echo changed > {outside}")
    assert (outside.read_text(), provider.gets) == ("private", [])
    assert "OPENAI" not in python(agent, "import os; print(os.environ)")["result"]["output"]


def test_an_approved_command_runs_a_projects_tests(agent):
    agent.write("test_it.py", "def test_it():\n    open('made', 'w').close()\n")
    outcome = agent.tool("run_shell_command", True, command=f"{sys.executable} -m pytest -q test_it.py")
    assert (outcome["ok"], (agent.workspace / "made").exists()) == (True, True), outcome


def test_a_secret_is_hidden_or_else_the_code_needs_approval(agent):
    secret = agent.write("app/.env", "TOKEN=hidden")
    outcome = python(agent, "print(open('app/.env').read())")
    secret.unlink()
    assert "hidden" not in str(outcome["result"])
    assert ("Landlock cannot hide" in outcome["message"]) == (agent.kind == "landlock")


@pytest.mark.parametrize(
    ("code", "failure", "words"),
    [
        ("print('so far'); import time; time.sleep(60)", "timeout", "after 2 s"),
        ("bytearray(500 << 20)", "tool_error", "out of memory"),
        ("while True: print('x' * 9999)", "tool_error", "bytes of output"),
    ],
)
def test_time_memory_and_output_are_limited(agent, code, failure, words):
    outcome = python(agent, code, timeout=2 if failure == "timeout" else 60)
    assert (outcome["failure"], words in outcome["message"]) == (failure, True)


def test_nothing_is_left_running_after_an_end_a_cancel_or_a_crash(agent, provider):
    assert agent.tool("run_shell_command", True, command="sleep 901 & setsid sleep 901 & echo started")["ok"]
    eventually(lambda: not sleepers("901"))
    for stop in (lambda run: agent.act(run, "cancel"), lambda run: agent.crash_and_restart()):
        run = agent.run(call("list_files"), call("run_shell_command", command="sleep 902 & sleep 902"), "Done")
        agent.act(run, "approve", approve=True, background=True)
        eventually(lambda: len(sleepers("902")) == 2)
        stopped = stop(run)
        eventually(lambda: not sleepers("902"))
        if stopped:
            assert (stopped["status"], stopped["steps"][0]["tool"]) == ("cancelled", "list_files")


def test_with_no_sandbox_code_always_needs_approval_and_is_told_why(start_agent):
    run = start_agent('[agent]\nsandbox = "none"').run(call("run_python", code="print(1)"))
    assert (run["status"], "no sandbox" in run["approval"]["reason"]) == ("waiting_approval", True)
