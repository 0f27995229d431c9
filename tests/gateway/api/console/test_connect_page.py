"""These tests run what the Connect page shows, as it is shown."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.agent import turn
from tests.support.console import watched_page
from tests.support.gateway import HOBGATE, Gateway, environment
from tests.support.needs import require
from tests.support.provider import whole

KEY = "open-sesame-" + "k3y" * 4
NAME = """it's "$(touch made)" `touch made` \\' ${HOME} é🙂?a=1&b#%41/../x"""
MODEL = f"lab:{NAME}"
RUN_EACH = "import runpy, sys\nfor path in sys.argv[1:]: runpy.run_path(path)"


@pytest.fixture(scope="module")
def server(tmp_path_factory, session_provider):
    config = f'[cache]\nenabled = false\n[providers.lab]\nbase_url = "{session_provider.url}/v1"\nretries = 0\n'
    server = Gateway(tmp_path_factory.mktemp("connect"), config=config, env={"HOBGATE_API_KEY": KEY})
    yield server
    server.stop()


@pytest.fixture
def page(browser, server, provider):
    """Yield the Connect page of a server that needs a key, with a model whose name needs quoting everywhere."""
    provider.listing = whole({"data": [{"id": NAME}]})
    provider.answer(turn("Red"))
    with watched_page(browser, server.url) as page:
        page.goto(f"{server.url}/#/connect")
        page.get_by_label("Key", exact=True).fill(KEY)
        page.keyboard.press("Enter")
        page.get_by_label("Model", exact=True).fill(MODEL)
        page.get_by_label("Shell").select_option("bash or zsh")
        yield page


def read_snippets(page, client):
    """Open a client's instructions, and return each text that they offer to copy."""
    page.get_by_role("link", name=client, exact=True).press("Enter")
    instructions = page.get_by_role("region", name="Instructions")
    expect(instructions.get_by_role("heading")).to_have_text(client)
    assert KEY not in page.content()
    return instructions.locator("pre").all_text_contents()


def list_clients(page, group):
    return page.get_by_role("navigation", name=group).get_by_role("link").all_text_contents()


def run(command, folder, **variables):
    env = environment(folder, {"HOBGATE_API_KEY": KEY, **variables})
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", timeout=200)
    assert done.returncode == 0, done.stderr
    assert not (folder / "made").exists()
    return done.stdout


def test_each_python_sdk_gets_an_answer(page, provider, tmp_path):
    assert read_snippets(page, "Gemini for Python") == []
    expect(page.get_by_text("Give the model an alias")).to_be_visible()
    name = 'it\'s"$(id)"/é:🙂'
    page.get_by_label("Model", exact=True).fill(f"lab:{name}")
    scripts = []
    for client in list_clients(page, "SDKs"):
        install, *code = read_snippets(page, client)
        if install.startswith("pip install"):
            scripts.append(tmp_path / f"script_{len(scripts)}.py")
            scripts[-1].write_text(code[0], encoding="utf-8")
    # The scripts share a process, since importing the SDKs takes most of their time.
    assert run([sys.executable, "-c", RUN_EACH, *scripts], tmp_path).split() == ["Red"] * 7
    assert [asked.json["model"] for asked in provider.requests] == [name] * 7


@pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")
def test_the_commands_run_and_the_apps_settings_parse(page, server, provider, tmp_path):
    require(shutil.which("curl"), "needs curl on PATH")
    read_snippets(page, "curl")
    page.get_by_role("button", name="Copy the code").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    reply = json.loads(run(["sh", "-c", page.evaluate("navigator.clipboard.readText()")], tmp_path))
    assert (reply["choices"][0]["message"]["content"], provider.sent["model"]) == ("Red", NAME)

    commands = [read_snippets(page, agent)[0] for agent in list_clients(page, "Coding agents")]
    start = [f"HOBGATE_URL={server.url}", "hobgate", "launch"]
    programs = ("claude", "codex", "opencode", "gemini", "aider")
    assert [shlex.split(command) for command in commands] == [[*start, name, "--model", MODEL] for name in programs]
    (tmp_path / "hobgate").write_text(f'#!/bin/sh\nexec {shlex.join(HOBGATE)} "$@"\n')
    (tmp_path / "hobgate").chmod(0o755)
    script = run(["sh", "-c", f"{commands[0]} --print"], tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert {f"ANTHROPIC_BASE_URL={server.url}", f"ANTHROPIC_MODEL={MODEL}"} <= set(shlex.split(script))

    apps = {app: read_snippets(page, app) for app in list_clients(page, "Apps")}
    assert (apps["Open WebUI"], apps["Home Assistant"]) == ([f"{server.url}/v1", MODEL], [server.url, MODEL])
    assert yaml.safe_load(apps["Continue"][0])["models"][0]["model"] == MODEL
    zed = json.loads(apps["Zed"][0])["language_models"]["openai_compatible"]["Hobgate"]
    assert (zed["api_url"], zed["available_models"][0]["name"]) == (f"{server.url}/v1", MODEL)

    page.get_by_label("Shell").select_option("PowerShell")
    page.get_by_label("Model", exact=True).fill("lab:a'b\u2019$c")
    assert read_snippets(page, "Codex")[0].endswith("--model 'lab:a''b\u2019\u2019$c'")
    page.get_by_label("Model", exact=True).fill("lab:\x1b[201~m")
    expect(page.get_by_role("alert")).to_contain_text("control character")
    expect(page.locator("pre")).to_have_count(0)
