"""`hobgate launch`, with a stand-in for the agent. tests/agents runs the real ones."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from adapters.errors import GatewayError
from gateway.cli.launch.agents import AGENTS
from gateway.cli.launch.agents.base import Setup
from gateway.cli.launch.fitness import context_warning
from gateway.cli.launch.models import Model
from gateway.cli.launch.program import read_shim
from gateway.cli.launch.script import format_for_powershell
from tests.support.gateway import HOBGATE, environment, launch, run_command, write_config
from tests.support.needs import eventually, require_module
from tests.support.openai_wire import completion
from tests.support.provider import whole
from tests.support.rows import KEYS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is started by a shell script")
SERVER_KEY = "the-servers-own-secret-key"


@pytest.fixture
def stand_in(tmp_path, lab, provider):
    """Variables under which every agent is the stand-in, and `lab:m` is a model with a large context."""
    folder = tmp_path / "bin"
    folder.mkdir()
    command = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("stand_in_agent.py"))])
    for name in AGENTS:
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    profiles = '[profiles."lab:*"]\ncontext_tokens = 123456\n[profiles."lab:tiny"]\ncontext_tokens = 4096\n'
    write_config(tmp_path, lab + profiles)
    provider.listing = whole({"data": [{"id": name} for name in ("m", "small", "tiny", "text-embedding-3")]})
    provider.answer(whole(completion("Hello")))
    return {"PATH": str(folder)}


def started(folder):
    return json.loads((folder / "started.json").read_text())


def test_a_private_server_serves_the_agent_and_stops(tmp_path, stand_in, provider):
    provider.answer(*(whole(completion(text)) for text in ("Timed", "Bad", "Good")))
    arguments = ["--model", "x", "a b", "", "$HOME", "--"]
    env = stand_in | {"REQUESTS": 2, "STATUS": 7}
    result = run_command(tmp_path, "launch", "claude", "--model", "lab:m", "--", *arguments, env=env)
    assert result.returncode == 7
    assert result.stdout == "Bad\nGood\n"  # The same request twice, and no answer from the cache.
    assert result.stderr.endswith("hobgate: 2 requests, 14 tokens in and 6 out, $0. Nothing left this machine.\n")
    assert "Warning" not in result.stderr
    start = started(tmp_path)
    assert start["arguments"][-len(arguments) :] == arguments
    assert not Path(start["arguments"][1]).exists()
    with pytest.raises(httpx.ConnectError):
        httpx.get(start["variables"]["ANTHROPIC_BASE_URL"], trust_env=False)


def test_a_shared_server_counts_only_this_launch(tmp_path, stand_in, start_every_row, provider):
    gateway = start_every_row()  # The session's server may remember another test's list of models.
    provider.listing = whole({"data": [{"id": "gpt-4o"}]})
    gateway.chat("openai:gpt-4o")
    gateway.chat("openai:gpt-4o", headers={"x-hobgate-tag": "another-launch"})
    reply = completion("Hello") | {"usage": {"prompt_tokens": 2000, "completion_tokens": 1000}}
    provider.answer(whole(reply), whole({"error": {"message": "No."}}, 400))
    env = stand_in | {"HOBGATE_URL": gateway.url, "REQUESTS": 2}
    result = run_command(tmp_path, "launch", "claude", "-m", "openai:gpt-4o", env=env)
    assert started(tmp_path)["variables"]["ANTHROPIC_BASE_URL"] == gateway.url
    assert result.stderr.splitlines()[-1] == (
        "hobgate: 2 requests (1 failed), 2,000 tokens in and 1,000 out, $0.0150. "
        "2 requests left this machine, for openai."
    )
    assert gateway.http.get("/health").is_success


def test_the_last_line_counts_what_was_hidden(tmp_path, stand_in, provider):
    write_config(tmp_path, f'[providers.far]\nbase_url = "{provider.url}/v1"\nremote = true\n')
    env = {"HOBGATE_ALLOW_REMOTE": "far", "HOBGATE_HIDE": "secrets,email", "REQUESTS": 2}
    env["TASK"] = "Ask ann@example.org and bob@example.org"
    result = run_command(tmp_path, "launch", "claude", "-m", "far:m", env=stand_in | env)
    assert result.stderr.endswith("2 requests left this machine, for far. Values were hidden 4 times (email 4).\n")


@pytest.mark.parametrize(
    ("flags", "variables", "sent"),
    [
        ([], {}, "TOKEN=HIDDEN_SECRET ada@example.org"),
        ([], {"HOBGATE_HIDE": "email"}, "TOKEN=HIDDEN_SECRET HIDDEN_EMAIL"),
        (["--hide", "email"], {}, "TOKEN=Zx81kQp0aa73 HIDDEN_EMAIL"),
        (["--hide", "none"], {}, "TOKEN=Zx81kQp0aa73 ada@example.org"),
    ],
)
def test_secrets_are_hidden_by_default(tmp_path, stand_in, gateway, provider, flags, variables, sent):
    env = stand_in | {"HOBGATE_URL": gateway.url, "REQUESTS": 1, "TASK": "TOKEN=Zx81kQp0aa73 ada@example.org"}
    result = run_command(tmp_path, "launch", "claude", "-m", "openai:m", *flags, env=env | variables)
    assert re.sub("_[0-9a-f]{12}", "", provider.sent["messages"][0]["content"]) == sent, result.stderr


def test_a_launch_that_cannot_hide_names_does_not_start(tmp_path, stand_in):
    result = run_command(tmp_path, "launch", "claude", "-m", "lab:m", "--hide", "name", env=stand_in)
    assert result.returncode == 1 and "hobgate models pull bert-ner" in result.stderr
    assert not (tmp_path / "started.json").exists()


@pytest.mark.parametrize("agent", AGENTS)
def test_the_agent_gets_its_models_and_no_key_but_hobgates(tmp_path, stand_in, agent):
    secrets = KEYS | {"OPENAI_API_KEY_2": "sk-second", "AWS_SECRET_ACCESS_KEY": "aws-secret"}
    secrets["COPY"] = f"Bearer {KEYS['OPENAI_API_KEY']}"
    env = stand_in | secrets | {"NPM_TOKEN": "kept", "NO_PROXY": "corp.example"}
    result = run_command(tmp_path, "launch", agent, "-m", "lab:m", "--small-model", "lab:small", env=env)
    assert result.returncode == 0, result.stderr
    start = started(tmp_path)
    everything = json.dumps(start)
    assert [secret for secret in secrets.values() if secret in everything] == []
    assert "lab:m" in everything and "lab:small" in everything
    variables = start["variables"]
    assert variables["NPM_TOKEN"] == "kept"
    assert variables["NO_PROXY"] == "corp.example,127.0.0.1"
    key = variables.get("HOBGATE_API_KEY") or variables.get("ANTHROPIC_AUTH_TOKEN") or variables["GEMINI_API_KEY"]
    assert key not in " ".join(start["arguments"])


@pytest.mark.parametrize("agent", AGENTS)
def test_print_gives_a_script_without_the_key(tmp_path, stand_in, provider, agent):
    env = stand_in | {"HOBGATE_API_KEY": SERVER_KEY}
    result = run_command(tmp_path, "launch", agent, "-m", "lab:m", "--print", "--", "it's", env=env | {"PATH": ""})
    assert result.returncode == 0, result.stderr
    assert "Start `hobgate serve`" in result.stderr
    assert provider.requests == []
    written = "".join(file.read_text() for file in (tmp_path / "home" / "launch").rglob("*") if file.is_file())
    assert SERVER_KEY not in result.stdout + result.stderr + written
    assert ("0.082416" if agent == "gemini" else "123456") in result.stdout + written

    subprocess.run(["/bin/sh", "-c", result.stdout], env=environment(tmp_path, env), cwd=tmp_path, check=True)
    assert started(tmp_path)["arguments"][-1] == "it's"
    assert SERVER_KEY in started(tmp_path)["variables"].values()


@pytest.mark.parametrize(
    ("arguments", "explanation"),
    [
        (["-m", "openai:gpt-5"], "the gate is shut"),
        (["-m", "lab:m", "--small-model", "openai:gpt-5"], "openai:gpt-5: This model is remote"),
        (["-m", "nothing"], "nothing"),
        (["-m", "lab:smal"], "lab:small"),
        (["-m", "local:smollm2-1.7b"], "hobgate models pull smollm2-1.7b"),
        ([], "Name a model with --model"),
    ],
)
def test_an_unusable_model_is_explained_first(tmp_path, stand_in, provider, arguments, explanation):
    provider.answer(whole({"error": {"message": "No such model.", "code": "model_not_found"}}, 404))
    result = run_command(tmp_path, "launch", "codex", *arguments, env=stand_in | KEYS)
    assert result.returncode in (1, 2)
    assert explanation in result.stderr
    assert not (tmp_path / "started.json").exists()


def test_a_model_that_answers_need_not_be_listed(tmp_path, stand_in):
    assert run_command(tmp_path, "launch", "claude", "-m", "lab:unlisted/m", env=stand_in).returncode == 0
    assert started(tmp_path)["variables"]["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] == "123456"


def test_the_agent_gets_a_context_length_that_is_known_only_after_loading(tmp_path, stand_in, provider, lab):
    write_config(tmp_path, lab)
    provider.listing = lambda _: whole({"data": [{"id": "m", "max_model_len": 50_000 if provider.requests else None}]})
    result = run_command(tmp_path, "launch", "opencode", "-m", "lab:m", env=stand_in)
    assert "unknown" not in result.stderr
    assert '"context": 50000' in started(tmp_path)["variables"]["OPENCODE_CONFIG_CONTENT"]


def test_a_model_that_refuses_the_timing_gets_a_warning_with_the_cause(tmp_path, stand_in, provider):
    provider.answer(whole({"error": {"message": "This model only embeds."}}, 400))
    result = run_command(tmp_path, "launch", "codex", "-m", "lab:m", env=stand_in)
    assert result.returncode == 0
    assert re.search("Warning: lab:m refused a short prompt.*This model only embeds", result.stderr)


def test_a_server_that_needs_a_key_names_the_variable(tmp_path, stand_in, start_gateway):
    server = start_gateway(env={"HOBGATE_API_KEY": SERVER_KEY})
    result = run_command(tmp_path, "launch", "codex", "-m", "lab:m", env=stand_in | {"HOBGATE_URL": server.url})
    assert result.returncode == 1
    assert "Set HOBGATE_API_KEY to one of its keys" in result.stderr


def test_a_missing_agent_gets_its_install_command(tmp_path):
    result = run_command(tmp_path, "launch", "codex", "-m", "default", env={"PATH": ""})
    assert result.returncode == 1
    assert "npm install -g @openai/codex" in result.stderr


def test_a_small_and_slow_model_gets_warnings_with_figures(tmp_path, stand_in, provider):
    provider.answer(whole(completion("Slow")).after(2.5))
    result = run_command(tmp_path, "launch", "claude", "-m", "lab:tiny", env=stand_in)
    assert result.returncode == 0
    assert f"about {AGENTS['claude'].prompt_tokens:,} tokens, and the context of lab:tiny holds 4,096" in result.stderr
    assert "Warning: lab:tiny reads about" in result.stderr


@pytest.mark.parametrize(
    ("agent", "context", "words"),
    [
        ("claude", 32_768, "keeps 21,192 more free, so it will summarize its history at almost every turn"),
        ("claude", 40_960, "leaves only 5,720"),
        ("codex", 16_384, "leaves only 6,384"),
    ],
)
def test_the_context_warning_counts_what_the_agent_keeps_free(agent, context, words):
    assert words in context_warning(AGENTS[agent], Model("lab:m", context, is_remote=False))
    assert context_warning(AGENTS[agent], Model("lab:m", 65_536, is_remote=False)) is None


def test_signals_reach_the_agent(tmp_path, stand_in):
    log = tmp_path / "log"
    env = environment(tmp_path, stand_in | {"WAIT": 1})
    process = launch(["launch", "claude", "-m", "lab:m"], env, tmp_path, os.devnull, log, log)
    try:
        eventually((tmp_path / "started.json").exists, 60)
        os.kill(process.pid, signal.SIGINT)
        eventually((tmp_path / "signals").exists)
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    finally:
        process.kill()
    assert log.read_text().endswith("Nothing left this machine.\n")


def test_a_terminal_offers_models_and_its_ctrl_c_arrives_once(tmp_path, stand_in):
    pty = require_module("pty")
    keyboard, terminal = pty.openpty()
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", take_terminal, *HOBGATE, "launch", "claude"]
    process = subprocess.Popen(command, env=environment(tmp_path, stand_in | {"WAIT": 1}), cwd=tmp_path, stdin=terminal)
    os.close(terminal)
    try:
        screen = b""
        while b"number or name" not in screen:
            screen += os.read(keyboard, 4096)
        assert b"embedding" not in screen
        number = re.search(rb"(\d) +lab:small +123,456", screen)[1]
        os.write(keyboard, b"999\n" + number + b"\n")
        eventually((tmp_path / "started.json").exists, 60)
        os.write(keyboard, b"\x03")
        eventually((tmp_path / "signals").exists)
        process.terminate()
        process.wait(60)
    finally:
        process.kill()
        os.close(keyboard)
    assert started(tmp_path)["variables"]["ANTHROPIC_MODEL"] == "lab:small"
    assert (tmp_path / "signals").read_text() == "SIGINT\n"


def test_gemini_gets_a_copy_of_the_users_settings(tmp_path, stand_in):
    settings = (
        '{\n// A comment\n"mcpServers": {"a": {"url": "http://a/*b*/"}}, "security": {"auth": {"selectedType": "x"}}}'
    )
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini" / "settings.json").write_text(settings)
    (tmp_path / ".gemini" / "GEMINI.md").write_text("Be brief.")
    run_command(tmp_path, "launch", "gemini", "-m", "lab:m", env=stand_in)
    folder = Path(started(tmp_path)["variables"]["GEMINI_CLI_HOME"], ".gemini")
    copy = json.loads((folder / "settings.json").read_text())
    assert copy["mcpServers"] == {"a": {"url": "http://a/*b*/"}}
    assert copy["security"]["auth"]["selectedType"] == "gemini-api-key"
    assert (folder / "GEMINI.md").read_text() == "Be brief."
    assert (tmp_path / ".gemini" / "settings.json").read_text() == settings


def test_a_windows_shim_is_read_and_not_run(tmp_path):
    shim = tmp_path / "codex.cmd"
    (tmp_path / "node").touch(0o755)
    shim.write_text(r'endLocal & title %COMSPEC% & "%_prog%"  "%dp0%\node_modules\@openai\codex\bin\codex.js" %*')
    assert read_shim(shim) == [str(tmp_path / "node"), str(tmp_path / "node_modules/@openai/codex/bin/codex.js")]
    shim.write_text(r'@"%~dp0\global\claude.exe"   %*')
    assert read_shim(shim) == [str(tmp_path / "global/claude.exe")]
    shim.write_text("@echo off\ncall other.bat %1")
    with pytest.raises(GatewayError, match="--print"):
        read_shim(shim)


def test_powershell_gets_text_as_text():
    setup = Setup(key_variables=("KEY",), variables={"MODEL": "it's $x"}, unset=("OLD",))
    assert format_for_powershell(setup, ["codex", "a b"], "unused").splitlines() == [
        "$env:OLD = $null",
        "$env:KEY = if ($env:HOBGATE_API_KEY) { $env:HOBGATE_API_KEY } else { 'unused' }",
        "$env:MODEL = 'it''s $x'",
        "& 'codex' 'a b'",
    ]
