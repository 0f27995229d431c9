"""What each app that speaks Ollama's API sends and reads, as its source shows. Only the command line is really run."""

import json
import re
import shutil
import subprocess
import threading

import pytest

from tests.gateway.dialects.test_completions import continues
from tests.support.dialects import ollama_sdk, run_example
from tests.support.gateway import environment
from tests.support.needs import require
from tests.support.openai_wire import call_chunk, chunk, says, stream, tool
from tests.support.provider import whole
from tests.support.sdk import HELLO


def run_ollama(server, *arguments, status=0):
    """Run Ollama's command line against the server, and return what it printed."""
    require(shutil.which("ollama"), "needs Ollama's command line")
    env = environment(server.folder, {"OLLAMA_HOST": server.url})
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "encoding": "utf-8", "timeout": 120}
    ended = subprocess.run(["ollama", *arguments], env=env, **options)
    assert ended.returncode == status, ended.stderr
    return ended.stdout + ended.stderr


def test_the_command_line_lists_shows_pulls_and_runs(server, provider):
    assert re.search(r"^lab:m +[0-9a-f]{12} ", run_ollama(server, "list"), re.MULTILINE)
    assert re.search(r"context length +32000.*tools", run_ollama(server, "show", "default"), re.DOTALL)
    assert "success" in run_ollama(server, "pull", "lab:m")
    provider.answer(says("Paris"))
    assert "eval count:" in run_ollama(server, "run", "--verbose", "hosted", "The capital?")
    assert "Paris" in run_ollama(server, "run", "lab:m", "The capital?")
    assert provider.sent["messages"] == [{"role": "user", "content": "The capital?"}]
    provider.answer(whole({"data": [{"index": 0, "embedding": [0.5, 1.0]}]}))
    assert "[0.5,1]" in run_ollama(server, "run", "lab:text-embed", "A text")
    assert "There is no model 'lab:absent'" in run_ollama(server, "run", "lab:absent", "Hello", status=1)
    assert "[aliases]" in run_ollama(server, "cp", "lab:m", "other", status=1)


def test_the_command_line_runs_and_stops_the_real_local_model(start_gateway, models_dir):
    server = start_gateway(env={"HOBGATE_MODELS_DIR": models_dir})
    assert "Paris" in run_ollama(server, "run", "--keepalive", "2h", "default", "What is the capital of France?")
    assert re.search(r"^local:\S+ .* MB +100% CPU +\d+ +2 hours from now", run_ollama(server, "ps"), re.MULTILINE)
    with ollama_sdk(server) as client:
        options = {"num_predict": 4, "temperature": 0}
        assert "Paris" in client.generate("default", "The capital of France is", raw=True, options=options).response
    run_ollama(server, "stop", "default")
    assert "local:" not in run_ollama(server, "ps")


def test_copilot_reads_each_models_abilities_and_chats_by_the_same_name(server, provider):
    version = server.http.get("/api/version").json()["version"]
    assert tuple(map(int, version.split("."))) >= (0, 6, 4)
    names = [model["model"] for model in server.http.get("/api/tags").json()["models"]]
    shown = {name: server.http.post("/api/show", json={"model": name}).json() for name in names}
    assert all(description["capabilities"] for description in shown.values())
    assert {"tools", "vision"} <= set(shown["default"]["capabilities"])
    assert shown["lab:text-embed"]["capabilities"] == ["embedding"]
    model_info = shown["default"]["model_info"]
    assert model_info[f"{model_info['general.architecture']}.context_length"] == 32000
    provider.answer(says("Hi"))
    assert server.chat("lab:tagged:latest").headers["x-hobgate-model"] == "lab:tagged:latest"


def test_open_webui_lists_models_and_unloads_one_by_a_name_with_a_tag(server):
    replies = [server.http.get(f"/api/{route}") for route in ("tags", "ps", "version")]
    assert {reply.headers["content-type"] for reply in replies} == {"application/json"}
    assert all(model["name"] == model["model"] for model in replies[0].json()["models"])
    assert replies[1].json() == {"models": []}
    reply = server.http.post("/api/generate", json={"model": "default:latest", "keep_alive": 0, "prompt": ""})
    assert (reply.headers["content-type"], reply.json()["done_reason"]) == ("application/json", "unload")


def test_home_assistant_streams_a_tool_loop_whose_results_have_no_id_and_no_name(server, provider):
    calls = stream(call_chunk(0, "a", "turn_on", "{}"), call_chunk(1, "b", "turn_off", "{}"), finish="tool_calls")
    provider.answer(calls, says("Done"))
    fields = {"tools": [tool("turn_on"), tool("turn_off")], "keep_alive": "-1s", "options": {"num_ctx": 8192}}
    with ollama_sdk(server) as client:
        lines = client.chat("default", HELLO, stream=True, think=False, **fields)
        history = [*HELLO, *(line.message for line in lines if line.message.tool_calls)]
        history += [{"role": "tool", "content": "on"}, {"role": "tool", "content": "off"}]
        assert (
            "".join(line.message.content for line in client.chat("default", history, stream=True, **fields)) == "Done"
        )
    _, assistant, *results = provider.sent["messages"]
    assert [call["id"] for call in assistant["tool_calls"]] == [result["tool_call_id"] for result in results]
    assert [result["content"] for result in results] == ["on", "off"]


def test_continue_reads_the_context_and_the_template_and_fills_in_the_middle(server, provider):
    shown = server.http.post("/api/show", json={"name": "lab:m"}).json()
    assert re.fullmatch(r"num_ctx\s+32000", shown["parameters"])
    assert ".Suffix" in shown["template"]
    provider.answer(continues("a + b"))
    body = {"model": "lab:m", "prompt": "return ", "suffix": "\n", "raw": False, "options": {"num_predict": 9}}
    lines = server.http.post("/api/generate", json=body).text.splitlines()
    assert "".join(json.loads(line)["response"] for line in lines) == "a + b"
    assert [provider.sent[name] for name in ("prompt", "suffix", "max_tokens")] == ["return ", "\n", 9]


@pytest.mark.parametrize(
    "headers",
    [
        {"user-agent": "ktor-client"},
        {"user-agent": "ollama/0.24.0"},
        {"accept": "text/plain"},
        {"host": "localhost:11434"},
    ],
)
def test_jetbrains_and_others_that_look_for_ollama_are_greeted(server, headers):
    assert server.http.get("/", headers=headers).text == "Ollama is running"
    assert server.http.head("/", headers=headers).status_code == 200


@pytest.mark.parametrize("headers", [{}, {"accept": "text/html,*/*;q=0.8", "host": "localhost:11434"}])
def test_browsers_and_plain_scripts_get_the_console(server, headers):
    page = server.http.get("/", headers=headers).text
    assert "<title>Hobgate</title>" in page
    assert "Ollama is running" in page


@pytest.mark.parametrize("route", ["chat", "generate"])
def test_the_sdk_reads_keep_alives_as_lines_with_no_text(server, provider, route):
    was_heard = threading.Event()
    provider.answer(stream(b"", was_heard, chunk(content="Hi")))
    with ollama_sdk(server) as client:
        if route == "chat":
            texts = (line.message.content for line in client.chat("lab:m", HELLO, stream=True))
        else:
            texts = (line.response for line in client.generate("lab:m", "Hello", stream=True))
        assert [next(texts), next(texts)] == ["", ""]
        was_heard.set()
        assert "".join(texts) == "Hi"


def test_the_example_in_the_docs_runs(server, provider, capsys):
    provider.answer(says("Paris"))
    run_example("ollama_sdk", server, "default")
    assert capsys.readouterr().out == "Paris"
