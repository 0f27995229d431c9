"""Each kind of sandbox, against files and a server of the test's own."""

import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from agent.sandbox.paths import SandboxPaths, build_seatbelt_command, find_toolchain_paths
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


def test_direct_calls_of_four_clients_at_once_all_succeed(agent):
    for file in agent.server.home.glob("artifacts/*/*"):
        file.unlink()  # The folder that the calls share was at risk only while it was empty.
    code = "import os; assert os.stat(os.environ['ARTIFACTS']).st_nlink; print(1)"
    with ThreadPoolExecutor(4) as clients:
        outcomes = list(clients.map(lambda _: python(agent, code), range(40)))
    assert [outcome["result"] for outcome in outcomes] == [{"exit_code": 0, "output": "1\n"}] * 40


def test_direct_calls_at_once_survive_the_pruning_of_each_others_artifacts(agent):
    code = "import os, tempfile\nfor _ in range(150): os.close(tempfile.mkstemp(dir=os.environ['ARTIFACTS'])[0])"
    with ThreadPoolExecutor(4) as clients:
        outcomes = list(clients.map(lambda _: python(agent, code), range(16)))
    assert [outcome["message"] for outcome in outcomes if not outcome["ok"]] == []


PARALLEL_PROGRAM = """
import multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.shared_memory import SharedMemory

def count(counter, name):
    for _ in range(2000):
        with counter.get_lock():
            counter.value += 1
    memory = SharedMemory(name)
    memory.buf[0] = 7
    memory.close()

if __name__ == "__main__":
    context = multiprocessing.get_context(*sys.argv[1:])
    with context.Pool(2) as pool, ProcessPoolExecutor(2, context) as executor:
        print(pool.map(abs, [-1, -2]), list(executor.map(abs, [-3])))
    counter, memory = context.Value("i"), SharedMemory(create=True, size=1)
    workers = [context.Process(target=count, args=(counter, memory.name)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print(counter.value, memory.buf[0])
    memory.close()
    memory.unlink()
"""


@pytest.mark.parametrize("start_method", ["", "spawn"])
def test_multiprocessing_works(agent, start_method):
    agent.write("parallel.py", PARALLEL_PROGRAM)
    command = f"{sys.executable} -W ignore::DeprecationWarning parallel.py {start_method}"
    outcome = agent.tool("run_shell_command", True, command=command)
    assert outcome["result"] == {"exit_code": 0, "output": "[1, 2] [3]\n4000 7\n"}


def test_the_shared_memory_of_other_programs_stays_closed(agent):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        file.write(b"private")
        file.flush()
        for code in (
            f"open({file.name!r}).read()",
            f"import os; os.remove({file.name!r})",
            f"from multiprocessing.shared_memory import SharedMemory; SharedMemory({Path(file.name).name!r})",
        ):
            assert not python(agent, code)["ok"]
        assert Path(file.name).read_bytes() == b"private"


def path_with_bwrap(folder, script):
    """Return a PATH on which `bwrap` is this shell script."""
    program = folder / "programs" / "bwrap"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return {"PATH": f"{program.parent}:{os.environ['PATH']}"}


def test_a_bubblewrap_from_before_the_size_option_is_used(start_agent, tmp_path):
    real = shutil.which("bwrap")
    require(real, "needs bubblewrap")
    script = f"""
        case " $* " in
            *" --size "*) echo "bwrap: Unknown option --size" >&2; exit 1;;
            " --help ") {real} --help | grep -v -e --size; exit;;
        esac
        exec {real} "$@"
    """
    agent = start_agent("", path_with_bwrap(tmp_path, script))
    assert agent.http.get("/agent/tools").json()["sandbox"] == "bubblewrap"
    assert python(agent, "open('/tmp/file', 'w'); print(1)")["result"]["output"] == "1\n"


@pytest.mark.parametrize("setting", ["auto", "bubblewrap"])
def test_a_bubblewrap_that_refuses_is_quoted_in_the_log_and_the_approval(start_agent, tmp_path, setting):
    refusal = "bwrap: setting up uid map: Permission denied"
    agent = start_agent(f'[agent]\nsandbox = "{setting}"', path_with_bwrap(tmp_path, f"echo '{refusal}' >&2; exit 1"))
    agent.write(".env", "TOKEN=hidden")
    message = python(agent, "print(1)")["message"]
    assert refusal in message
    assert "Installing bubblewrap" not in message
    assert refusal in agent.server.log


def test_the_seatbelt_profile_allows_what_ordinary_programs_need_and_no_network(monkeypatch):
    monkeypatch.setattr(os.path, "exists", lambda path: True)
    *parameters, profile = build_seatbelt_command(SandboxPaths(find_toolchain_paths(()), [], []))
    assert "/Applications" in [parameter.partition("=")[2] for parameter in parameters]
    for needed in ("(allow ipc-posix-sem)", "com.apple.system.opendirectoryd.libinfo", '(subpath "/dev/fd")'):
        assert needed in profile
    assert "(deny default)" in profile
    assert "network" not in profile
