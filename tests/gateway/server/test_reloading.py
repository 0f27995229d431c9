"""A real server reloads by its file, SIGHUP, the route and the command, with its workers and its child processes."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.gateway.providers.test_commands import Script, is_running, pid_in, row
from tests.gateway.server.test_workers import chat, children, on_the_second
from tests.support.agent import call
from tests.support.agent_fixtures import PLUGINS
from tests.support.gateway import run_command, write_config
from tests.support.needs import ROOT, eventually
from tests.support.openai_wire import chunk, events_of, says, stream

WORKER = "gateway.server.worker_main"
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP, and one worker")


def reload(server, config):
    write_config(server.folder, config)
    reply = server.http.post("/reload")
    assert reply.is_success, reply.text
    return reply.json()


def test_no_request_or_stream_is_dropped_under_load(start_gateway, provider):
    def config(number):
        rows = f'[providers.lab]\nbase_url = "{provider.url}/v1"\nretries = 0\napi_key_env = "LAB_KEY"\n'
        return f'[aliases]\nmain = "lab:m{number}"\n{rows}'

    server = start_gateway(config=config(0), env={"LAB_KEY": "from-the-environment"})
    go_on = threading.Event()
    held = stream(chunk(content="H"), go_on, chunk(content="i"))
    provider.answer(lambda asked: held if b"Hold" in asked.body else says("Hi")(asked))

    def keep_asking(is_streamed):
        replies = []
        while not go_on.is_set():
            replies.append(server.chat("main", stream=is_streamed, headers={"cache-control": "no-store"}))
        return replies

    with ThreadPoolExecutor(12) as threads:
        loads = [threads.submit(keep_asking, is_streamed) for is_streamed in (True, False, True, False)]
        streams = []
        try:
            for number in range(1, 7):
                text = f"Hold {number}"
                streams.append(threads.submit(server.chat, "main", text, stream=True))
                eventually(lambda text=text: any(text.encode() in asked.body for asked in provider.requests))
                reload(server, config(number))
        finally:
            go_on.set()

    replies = [reply for load in loads for reply in load.result()] + [one.result() for one in streams]
    assert {reply.status_code for reply in replies} == {200}
    streamed = [reply for reply in replies if "event-stream" in reply.headers["content-type"]]
    assert {events_of(reply)[-1] for reply in streamed} == {"[DONE]"}
    held_models = [asked.json["model"] for asked in provider.requests if b"Hold" in asked.body]
    assert held_models == [f"m{number}" for number in range(6)]
    assert {asked.headers["authorization"] for asked in provider.requests} == {"Bearer from-the-environment"}
    assert "Traceback" not in server.log


@needs_signals
def test_every_worker_follows_even_one_that_starts_while_the_file_is_bad(start_gateway, lab, provider):
    server = start_gateway("--workers", "2", config=f"{lab}[cache]\nenabled = false\n")
    provider.answer(says("Hi"))
    starting = eventually(lambda: children(server, WORKER))[0]
    for process_id in (starting.pid, server.process.pid):
        os.kill(process_id, signal.SIGHUP)
    eventually(lambda: "The settings are reloaded" in server.log)

    with on_the_second(server) as second:
        write_config(server.folder, f'{lab}[cache]\nenabled = false\n[aliases]\nmain = "lab:new"\n')
        assert second.post("/reload").is_success
        assert chat(second, "main").is_success
    assert "takes its place" not in server.log

    write_config(server.folder, "[aliases")
    eventually(lambda: "not valid TOML" in server.log)
    starting.kill()
    eventually(lambda: "takes its place" in server.log and children(server, WORKER))
    with on_the_second(server) as second:
        first = psutil.Process(server.process.pid)
        first.suspend()  # The worker must answer by itself.
        try:
            assert chat(second, "main").is_success
        finally:
            first.resume()
    assert [asked.json["model"] for asked in provider.requests] == ["new", "new"]


@needs_signals
@pytest.mark.parametrize(("command", "survives"), [("serve", True), ("worker", True), ("chat", False)])
def test_a_server_survives_sighup_during_its_imports(command, survives):
    script = """
import os, signal, sys
from gateway.cli import main

def hang_up(event, arguments):
    if event == "import" and arguments[0] == "typer":
        signal.raise_signal(signal.SIGHUP)
        os._exit(0)

signal.signal(signal.SIGHUP, signal.SIG_DFL)
sys.addaudithook(hang_up)
main()
"""
    status = subprocess.run([sys.executable, "-c", script, command, "--help"], cwd=ROOT, check=False).returncode
    assert status == (0 if survives else -signal.SIGHUP)


def test_the_command_reports_changes_mistakes_and_a_missing_server(start_gateway, tmp_path):
    write_config(tmp_path, "[server]\nport = 1")
    missing = run_command(tmp_path, "reload").stderr
    assert "No Hobgate runs at" in missing and "keeps its old port until a restart" in missing
    write_config(tmp_path, "")
    server = start_gateway(env={"HOBGATE_API_KEY": "the-servers-key"})
    env = {"HOBGATE_URL": server.url, "HOBGATE_API_KEY": "the-servers-key"}
    assert server.http.post("/reload").status_code == 401

    write_config(tmp_path, "[server]\nallow_remote = true\nworkers = 2")
    done = run_command(tmp_path, "reload", env=env)
    assert (done.returncode, "the gate is open" in done.stdout) == (0, True)
    assert "only with a restart: server.workers" in done.stdout

    for config, place in (("[server]\nport = true", "server.port"), ('[aliases]\na = "b"', "aliases.a")):
        write_config(tmp_path, config)
        failed = run_command(tmp_path, "reload", env=env)
        assert (failed.returncode, place in failed.stderr) == (1, True)


def test_a_rows_server_runs_on_unless_its_command_changes_and_then_ends_its_work(start_gateway, tmp_path):
    script = Script(tmp_path / "home", "own")
    server = start_gateway(config=row("own"), env={"PROMPTS_CACHE_ENABLED": "0"})
    first = pid_in(server.chat("own:tiny"))
    reload(server, row("own", "retries = 1"))
    assert pid_in(server.chat("own:tiny")) == first

    script.turn_on("held")
    script.turn_off("prompted")
    with ThreadPoolExecutor() as threads:
        held = threads.submit(server.chat, "own:tiny", stream=True)
        try:
            eventually((script.folder / "prompted").exists)
            reload(server, row("own", 'env = { LAYERS = "9" }'))
            later = threads.submit(server.chat, "own:tiny")
            eventually(lambda: "starting" in server.http.get("/providers").text)
            assert is_running(first) and len(script.starts) == 1
        finally:
            script.turn_off("held")
    assert events_of(held.result())[-1] == "[DONE]"
    second = pid_in(later.result())
    assert not is_running(first)
    assert script.starts[1]["environment"]["LAYERS"] == "9"

    reload(server, "")
    eventually(lambda: not is_running(second))


def test_an_mcp_server_runs_on_unless_its_settings_change_and_then_ends_its_work(start_agent, tmp_path):
    agent = start_agent()
    home = agent.server.home
    entry = {"command": sys.executable, "args": [str(PLUGINS / "mcp_server.py")], "env": {"A": "${GIVEN:-}"}}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"own": entry | {"trusted": True}}}))
    eventually(lambda: "Changed: mcp.own" in agent.server.log)
    first = int(agent.result("own__process_id"))
    (home / ".env").write_text("OTHER=1")
    assert agent.http.post("/reload").is_success
    assert int(agent.result("own__process_id")) == first
    waiting = agent.run(call("ask_user", question="Now?"), call("own__process_id"), "Done")

    hold = tmp_path / "hold"
    with ThreadPoolExecutor() as threads:
        held = threads.submit(agent.result, "own__process_id", held_by=str(hold))
        eventually(hold.exists)
        (home / ".env").write_text("GIVEN=1")
        reloaded = agent.http.post("/reload")
        hold.unlink()
    assert (reloaded.is_success, int(held.result())) == (True, first)
    eventually(lambda: not is_running(first))
    second = int(agent.act(waiting, "reply", text="Yes")["steps"][1]["observation"])

    (home / "mcp.json").unlink()
    assert agent.http.post("/reload").is_success
    eventually(lambda: not is_running(second))
    assert agent.http.get("/agent/tools").json()["servers"] == []
