import json

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from gateway.cli.commands import app
from tests.support.gateway import NOWHERE, run_command, write_config
from tests.support.openai_wire import chunk, says
from tests.support.provider import sse, whole


@pytest.mark.parametrize("command", get_command(app).commands)
def test_help_has_an_example(command):
    shown = CliRunner().invoke(app, [command, "--help"]).stdout
    assert f"hobgate {command}" in shown.partition("Example:")[2]


def test_a_port_in_use_is_named(tmp_path, provider):
    port = provider.url.rpartition(":")[2]
    result = run_command(tmp_path, "serve", "--port", port, "--no-pull")
    assert result.returncode == 2
    assert f"127.0.0.1:{port}" in result.stderr


@pytest.mark.parametrize(
    ("words", "piped", "prompt"),
    [(["Say", "hi"], "", "Say hi"), ([], "\ufeffSay hi\r\n", "Say hi"), (["Sum up:"], "Text", "Sum up:\n\nText")],
)
def test_ask_uses_the_running_server(tmp_path, gateway, provider, words, piped, prompt):
    provider.answer(says("Hé"))
    env = {"HOBGATE_URL": f"{gateway.url}/v1", "HTTP_PROXY": NOWHERE}
    result = run_command(tmp_path, "ask", "-m", "lab:m", *words, env=env, input=piped)
    assert (result.returncode, result.stdout, result.stderr) == (0, "Hé\n", "")
    assert provider.sent["messages"] == [{"role": "user", "content": prompt}]


def test_ask_works_on_its_own_and_tells_a_stranger_nothing(tmp_path, provider, second_provider, lab):
    write_config(tmp_path, f'{lab}[aliases]\ndefault = "lab:m"')
    provider.answer(says("Hi"))
    second_provider.listing = whole({"status": "ok"})
    result = run_command(tmp_path, "ask", "Hello", "--json", env={"HOBGATE_URL": second_provider.url})
    assert json.loads(result.stdout)["choices"][0]["message"]["content"] == "Hi"
    assert (result.stderr, second_provider.requests) == ("", [])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [(["-m", "gpt-4o", "Hi"], "--allow-remote"), (["-m", "lab:m", "Hi"], "broke off"), ([], "no prompt")],
)
def test_ask_fails_with_the_reason(tmp_path, provider, lab, arguments, reason):
    write_config(tmp_path, lab)
    provider.answer(sse(chunk(content="Hi")))
    result = run_command(tmp_path, "ask", *arguments)
    assert result.returncode == 1
    assert reason in result.stderr
    assert "Traceback" not in result.stderr


def test_doctor_says_what_is_reachable_and_gated(tmp_path, provider, lab):
    write_config(tmp_path, f'{lab}[providers.openai]\nbase_url = "{provider.url}/v1"')
    provider.listing = whole({"data": [{"id": "m"}]})
    env = {"OPENAI_API_KEY": "sk-test-key"}
    report = json.loads(run_command(tmp_path, "doctor", "--json", env=env).stdout)
    states = {finding["name"]: finding["state"] for finding in report["providers"]}
    assert [states[name] for name in ("lab", "openai", "ollama", "local")] == [
        "ok",
        "gated",
        "unreachable",
        "not set up",
    ]
    assert (len(provider.gets), provider.requests) == (1, [])
    result = run_command(tmp_path, "doctor", env=env)
    assert result.returncode == 0
    assert all(remedy in result.stdout for remedy in ("HOBGATE_ALLOW_REMOTE=openai", "OLLAMA_HOST"))
    assert "sk-test-key" not in result.stdout
    assert "GROQ_API_KEY" not in result.stdout
    assert "GROQ_API_KEY" in run_command(tmp_path, "doctor", "--all", env=env).stdout


def test_doctor_fails_if_the_default_model_cannot_be_used(tmp_path):
    write_config(tmp_path, 'aliases.default = "ollama:m"')
    assert run_command(tmp_path, "doctor").returncode == 1
