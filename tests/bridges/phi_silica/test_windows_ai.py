"""The real gateway drives the real C# bridge, built with a stand-in for the one class that calls Windows."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from tests.support.gateway import Gateway
from tests.support.needs import ROOT, eventually, require
from tests.support.openai_wire import error_of, events_of, message_of, tool
from tests.support.sdk import HELLO, calls_of, complete

MODEL = "windows-ai:phi-silica"


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    require(shutil.which("dotnet"), "needs the .NET SDK, version 10")
    folder = tmp_path_factory.mktemp("bridge")
    (folder / "packages").mkdir()
    command = ["dotnet", "build", Path(__file__).parent / "StandIn.csproj", "--disable-build-servers"]
    command += ["--artifacts-path", folder, "--output", folder / "out", "--source", folder / "packages"]
    quiet = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1"}
    env = os.environ | quiet | {"DOTNET_CLI_HOME": str(folder), "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false"}
    built = subprocess.run(command, env=env, capture_output=True, text=True, timeout=280)
    assert built.returncode == 0, built.stdout + built.stderr
    return folder / "out" / f"hobgate-windows-ai{'.exe' if sys.platform == 'win32' else ''}"


class Windows:
    """A gateway, and the script and the notes of the stand-in behind it."""

    def __init__(self, folder, program, **variables):
        self.folder = folder
        self.script()
        env = {"HOBGATE_WINDOWS_AI_BRIDGE": program, "PROMPTS_CACHE_ENABLED": "0", **variables}
        self.gateway = Gateway(folder, env=env)

    def script(self, **fields):
        (self.folder / "next.json").write_text(json.dumps(fields))
        (self.folder / "next.json").replace(self.folder / "script.json")

    def calls(self, name):
        notes = self.folder / "calls.jsonl"
        lines = notes.read_text("utf-8").split("\n")[:-1] if notes.exists() else []
        return [note["with"] | {"pid": note["pid"]} for note in map(json.loads, lines) if note["call"] == name]

    def ask(self, stream=False, **fields):
        choice = complete(self.gateway, MODEL, stream=stream, validate=True, **fields).choices[0]
        return choice.message.content, choice.finish_reason


@pytest.fixture(scope="module", params=["stdio", "pipe"])
def running(request, program, tmp_path_factory):
    windows = Windows(tmp_path_factory.mktemp("windows"), program, HOBGATE_WINDOWS_AI_TRANSPORT=request.param)
    yield windows
    windows.gateway.stop()


@pytest.fixture
def windows(running):
    running.script()
    return running


@pytest.fixture
def start(program, tmp_path):
    started = []
    yield lambda **variables: started.append(Windows(tmp_path, program, **variables)) or started[-1]
    for windows in started:
        windows.gateway.stop()


@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_with_a_system_prompt(windows, stream):
    windows.script(pieces=["Hé", r"\ud83d", r"\ude00"], late="!")
    messages = [{"role": "system", "content": "Be brief."}, *HELLO]
    assert windows.ask(stream, messages=messages, temperature=0.5) == ("Hé😀!", "stop")
    assert windows.calls("context")[-1]["system"] == "Be brief."
    assert {"prompt": "Hello", "temperature": 0.5}.items() <= windows.calls("generate")[-1].items()


def test_earlier_turns_go_in_as_text(windows):
    windows.ask(messages=[*HELLO, {"role": "assistant", "content": "Hi"}, {"role": "user", "content": "More"}])
    assert "User: Hello\n\nAssistant: Hi\n\nUser: More" in windows.calls("generate")[-1]["prompt"]


def test_the_bridge_applies_stops_and_the_limit_that_windows_lacks(windows):
    windows.script(pieces=["One E", "N", "D two", " three"])
    assert windows.ask(True, stop="END") == ("One ", "stop")
    assert windows.ask(True, max_tokens=2) == ("One EN", "length")


def test_text_streams_and_a_client_that_leaves_cancels(windows):
    windows.script(hold="generate")
    before = len(windows.calls("cancelled"))
    with windows.gateway.sdk.chat.completions.create(model=MODEL, messages=HELLO, stream=True) as chunks:
        assert next(chunks).choices[0].delta.content == "Hello"
    eventually(lambda: len(windows.calls("cancelled")) > before)
    windows.script()
    assert windows.ask() == ("Hello there.", "stop")


def test_requests_that_come_together_take_turns(windows):
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: windows.ask(), range(6))) == {("Hello there.", "stop")}


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("PromptLargerThanContext", (400, "invalid_input")),
        ("PromptBlockedByContentModeration", (400, "invalid_input")),
        ("BlockedByPolicy", (403, "permission_denied")),
        ("InProgress", (502, "network_error")),
        ("Error", (502, "network_error")),
    ],
)
def test_each_failed_status_has_its_code(windows, status, expected):
    windows.script(status=status, pieces=[])
    assert error_of(windows.gateway.chat(MODEL, stream=True)) == expected


def test_a_blocked_answer_finishes_as_a_filter(windows):
    windows.script(status="ResponseBlockedByContentModeration")
    assert windows.ask()[1] == "content_filter"


@pytest.mark.parametrize(("role", "size"), [("user", 14_001), ("system", 40_000)])
def test_a_prompt_that_is_too_long_never_reaches_the_model(windows, role, size):
    before = windows.calls("generate")
    response = windows.gateway.chat(MODEL, messages=[{"role": role, "content": "x" * size}, *HELLO])
    assert (response.json()["error"]["type"], windows.calls("generate")) == ("context_length_exceeded", before)


def test_a_bridge_that_dies_fails_its_request_and_is_started_again(windows):
    windows.script(hold="generate")
    with windows.gateway.http.stream(
        "POST", "/v1/chat/completions", json={"model": MODEL, "messages": HELLO, "stream": True}
    ) as response:
        psutil.Process(windows.calls("generate")[-1]["pid"]).kill()
        response.read()
    assert events_of(response)[-1]["error"]["retryable"]
    windows.script()
    assert windows.ask() == ("Hello there.", "stop")


def test_each_state_that_is_not_ready_says_why(start):
    windows = start()
    reasons = {
        "NotReady": "HOBGATE_WINDOWS_AI_DOWNLOAD",
        "NotSupportedOnCurrentSystem": "cannot run it",
        "NotCompatibleWithSystemHardware": "cannot run it",
        "DisabledByUser": "turned off",
        "CapabilityMissing": "systemAIModels",
        "OSUpdateNeeded": "Windows Update",
        "AddedLater": "AddedLater",
    }
    for script, words in [
        *(({"state": state}, words) for state, words in reasons.items()),
        ({"family": None}, "identity"),
    ]:
        windows.script(**script)
        response = windows.gateway.chat(MODEL)
        assert (error_of(response), words in message_of(response)) == ((404, "unavailable_model"), True)
    assert windows.calls("download") == windows.calls("unlock") == []


def test_the_model_is_downloaded_only_if_allowed(start):
    windows = start(HOBGATE_WINDOWS_AI_DOWNLOAD="1")
    windows.script(state="NotReady")
    assert (windows.ask()[1], len(windows.calls("download"))) == ("stop", 1)


def test_the_unlock_token_reaches_windows_and_nothing_else(start):
    windows = start(PHI_SILICA_LAF_TOKEN="laf-secret", PHI_SILICA_LAF_FEATURE_ID="the.feature")
    windows.script(token="another")
    refused = windows.gateway.chat(MODEL)
    assert (error_of(refused), "did not unlock" in message_of(refused)) == ((403, "permission_denied"), True)
    windows.script(token="laf-secret")
    assert windows.ask()[1] == "stop"
    unlock = windows.calls("unlock")[-1]
    assert unlock["attestation"].startswith("publisher1234 has registered their use of the.feature")
    bridge = psutil.Process(unlock["pid"])
    assert "laf-secret" not in f"{bridge.cmdline()} {bridge.environ()} {windows.gateway.log} {refused.text}"


@pytest.mark.parametrize("transport", ["stdio", "pipe"])
def test_the_bridge_ends_when_the_server_is_killed(start, transport):
    windows = start(HOBGATE_WINDOWS_AI_TRANSPORT=transport)
    windows.ask()
    bridge = psutil.Process(windows.calls("load")[-1]["pid"])
    windows.gateway.process.kill()

    def has_ended():
        try:
            return bridge.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(has_ended)


@pytest.mark.skipif(sys.platform == "win32", reason="describes other systems")
def test_elsewhere_than_windows_the_model_is_unavailable(gateway):
    response = gateway.chat(MODEL)
    assert (error_of(response), "needs Windows" in message_of(response)) == ((404, "unavailable_model"), True)
    assert MODEL not in [model.id for model in gateway.sdk.models.list()]


def test_the_manifest_names_the_capability_and_the_program():
    manifest = ElementTree.parse(ROOT / "bridges" / "phi_silica" / "AppxManifest.xml")
    assert "systemAIModels" in [node.get("Name") for node in manifest.findall(".//{*}Capability")]
    assert manifest.find(".//{*}ExecutionAlias").get("Alias") == manifest.find(".//{*}Application").get("Executable")


def test_tools_work_through_the_prompt(windows):
    windows.script(pieces=["<tool_", 'call>{"name": "f", "arguments"', ': {"n": 1}}</tool_call>'])
    assert calls_of(complete(windows.gateway, MODEL, stream=True, tools=[tool("f", n="integer")])) == [
        ("f", '{"n": 1}')
    ]
    assert '"name": "f"' in windows.calls("context")[-1]["system"]
