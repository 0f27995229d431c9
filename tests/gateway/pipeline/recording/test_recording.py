"""What one server records, another replays with no provider."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.pipeline.recording.normalizer import apply_masks
from gateway.pipeline.recording.replayer import Replay
from tests.support.agent import call, turn
from tests.support.dialects import claude_sdk
from tests.support.gateway import Gateway, run_command
from tests.support.needs import ROOT, eventually, require
from tests.support.openai_wire import chunk, error_of, message_of, says, tool
from tests.support.provider import HANG, sse, whole
from tests.support.sdk import complete
from tests.support.tool_loop import history

KEY = "lab-0123456789-secret"
RELEASED = Path(__file__).with_name("released")
RELEASED_RUNS = Path(__file__).with_name("released_runs")
"""Version 0.1.0 recorded these runs of the agent, with a scripted model. Never edit them."""


@pytest.fixture
def recordings(tmp_path):
    return tmp_path / "recordings"


@pytest.fixture
def record(start_gateway, lab, recordings):
    config = f'{lab}api_key_env = "LAB_KEY"\n[profiles."lab:small"]\nmost_tools = 3\n'
    return lambda *flags: start_gateway("--record", recordings, *flags, config=config, env={"LAB_KEY": KEY})


@pytest.fixture
def replay(tmp_path, recordings):
    """Start a replaying server as on another machine, with a home and a workspace of its own and no provider."""
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    server = Gateway(folder, env={"HOBGATE_REPLAY": recordings, "HOBGATE_ALLOW_REMOTE": "1"}, pull=True)
    yield server
    server.stop()


def text(response):
    return response.json()["choices"][0]["message"]["content"]


def test_every_dialect_replays_whole_and_streamed(replay, record, provider):
    def ask(server, streams):
        request = {"model": "lab:m", "max_tokens": 9, "messages": [{"role": "user", "content": "Messages"}]}
        if streams:
            with claude_sdk(server).messages.stream(**request) as events:
                yield events.get_final_text()
        else:
            yield claude_sdk(server).messages.create(**request).content[0].text
        first = server.sdk.responses.create(model="lab:m", input="Responses")
        with server.sdk.responses.stream(model="lab:m", input="More", previous_response_id=first.id) as events:
            yield events.get_final_response().output_text
        yield complete(server, "lab:m", stream=streams, tools=[tool("f")]).choices[0].message.tool_calls[0].id
        yield server.sdk.embeddings.create(model="lab:e", input="Text").data[0].embedding

    assert "There are none" in message_of(replay.chat("lab:m"))
    provider.answer(
        says("One"),
        says("Two"),
        says("Three"),
        turn(call("f")),
        whole({"data": [{"index": 0, "embedding": [0.5, -1.0]}]}),
    )
    recorded = list(ask(record(), True))
    assert recorded == ["One", "Three", "call_0", [0.5, -1.0]]
    assert list(ask(replay, False)) == list(ask(replay, True)) == recorded
    assert len(provider.requests) == 5
    assert (replay.http.get("/health").json()["gate"], replay.http.get("/ready").status_code) == ("shut", 200)
    assert [model.id for model in replay.sdk.models.list()] == ["lab:e", "lab:m"]


def test_repeats_and_failures_replay_in_order(record, replay, provider):
    provider.answer(says("A"), whole({"error": "Busy"}, 429), says("B"), sse(chunk(content="Half"), HANG))
    server = record()
    for _ in range(3):
        server.chat("lab:m")
    with server.http.stream("POST", "/v1/responses", json={"model": "lab:m", "input": "Leave", "stream": True}) as left:
        assert any("Half" in line for line in left.iter_lines())
    first, second, third, again = (replay.chat("lab:m", user="someone") for _ in range(4))
    assert (text(first), error_of(second), text(third), text(again)) == ("A", (429, "rate_limited"), "B", "A")
    assert first.headers["x-hobgate-cache"] == "replay"
    eventually(lambda: "Half" in replay.chat("lab:m", "Leave", stream=True).text)


def test_files_are_stable_and_hold_no_secret(record, replay, provider, recordings):
    prompt = f"Use {KEY} today"
    vendor_key = "sk-proj-" + "a1" * 12
    for created in (1, 2):
        reply = [chunk(content=KEY[:9]) | {"created": created}, chunk(content=KEY[9:]), chunk("stop")]
        provider.answer(sse(*reply, "[DONE]"))
        server = record()
        messages = [*history((f"id{created}", "f", "{}"), text=vendor_key), {"role": "user", "content": prompt}]
        server.chat("lab:m", messages=messages, stream=True, api_key="mine", headers={"authorization": "Bearer theirs"})
        (file,) = recordings.iterdir()
        assert json.loads(file.read_text())["reply"][0]["created"] == 1
    assert not any(secret in file.read_text() for secret in (KEY, KEY[9:], vendor_key, "mine", "theirs"))
    assert text(replay.chat("lab:m", messages=messages, api_key="other")) == "[redacted]"


def test_a_miss_shows_the_difference_and_a_mask_hides_it(record, replay, provider, recordings):
    provider.answer(says("Sunny"))
    server = record("--mask", r"\d{4}-\d\d-\d\d")
    preamble = "A long preamble. " * 200
    server.chat("lab:m", "Something else")
    server.chat("lab:m", f"{preamble}Weather in Paris on 2026-01-02?")
    assert text(replay.chat("lab:m", f"{preamble}Weather in Paris on 2031-11-12?")) == "Sunny"
    (recordings / "broken.json").write_text("<<<<<<< HEAD")
    (recordings / "later.json").write_text('{"format": 2}')
    response = replay.chat("lab:m", f"{preamble}Weather in Rome on 2026-01-02?")
    assert (error_of(response), response.json()["error"]["type"]) == ((404, "file_not_found"), "replay_miss")
    message = message_of(response)
    for part in ("\n-Weather in Paris on <masked>", "\n+Weather in Rome on <masked>", "broken.json", "newer Hobgate"):
        assert part in message
    assert len(message) < 1500


def test_an_agent_run_replays_with_no_provider(record, replay, provider):
    provider.answer(turn(call("read_code_file", path="note.txt")), turn("It says plum."))
    runs = []
    for server in (record(), replay):
        (server.folder / "note.txt").write_text("plum")
        runs.append(server.http.post("/agent/run", json={"task": "Read note.txt", "model": "lab:small"}).json())
    assert [(run["answer"], run["error"], run["steps"][0]["tool"]) for run in runs] == [
        ("It says plum.", None, "read_code_file")
    ] * 2
    assert len(provider.requests) == 2
    fewer_tools = {"task": "Read note.txt", "model": "lab:small", "tools": ["read_code_file"]}
    assert replay.http.post("/agent/run", json=fewer_tools).json()["answer"] == "It says plum."
    other = replay.http.post("/agent/run", json={"task": "List the files", "model": "lab:small"}).json()
    assert (other["status"], other["planner"]) == ("failed", False)
    assert "No recording matches" in other["error"]["message"]


def test_the_agent_runs_that_a_release_recorded_replay(start_agent):
    agent = start_agent(env={"HOBGATE_REPLAY": RELEASED_RUNS})
    agent.write("note.txt", "The word is plum.\n")
    agent.write("sales.csv", "region,units,price\nnorth,3,2.5\nsouth,5,4.0\nnorth,4,3.5\n")
    for model, task, answer in (
        ("lab:large", "Read note.txt", "It says plum."),
        ("lab:small", "Read missing.txt", "There is none."),
        ("lab:small", "Profile the columns of sales.csv", "It has three columns."),
        ("lab:small", "Analyze sales.csv with Python: how many units were sold?", "12 units were sold."),
    ):
        replayed = agent.run(task=task, model=model)
        assert (replayed["error"], replayed["answer"], replayed["checked"]) == (None, answer, False)

    agent.write("note.txt", "The word is pear.\n")
    message = agent.run(task="Read note.txt", model="lab:large")["error"]["message"]
    assert "pear" in message and "parameters" not in message

    # Only the agent's own requests may offer other tools.
    (file,) = RELEASED_RUNS.glob("read-note-txt-01-*")
    system, question = (message["content"] for message in json.loads(file.read_bytes())["request"]["messages"])
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    assert agent.server.chat("lab:large", messages=messages, tools=[tool("f")], repair_tools=True).status_code == 404


def test_a_task_is_replayed_as_its_newest_recording_was_made(tmp_path, recordings):
    shutil.copytree(RELEASED_RUNS, recordings)
    (file,) = recordings.glob("read-missing-txt-01-*")
    exchange = json.loads(file.read_bytes())
    exchange["agent"]["checks_answer"] = True
    (recordings / "newer.json").write_text(json.dumps(exchange))
    settings = SimpleNamespace(home=tmp_path / "home", workspace=tmp_path, server=SimpleNamespace(mask=[]))
    layer = Replay(recordings, settings, str)
    cases = {
        ("lab:small", "Read missing.txt"): False,
        ("lab:small", "Profile the columns of sales.csv"): True,
        ("lab:small", "Something else"): False,
        ("lab:large", "Something else"): True,
        ("lab:unknown", "Read note.txt"): False,
    }
    assert {case: asyncio.run(layer.is_unchecked_run(*case)) for case in cases} == cases


def test_a_released_format_replays_also_as_windows_saves_it(replay, recordings):
    (recordings / "deeper").mkdir(parents=True)
    saved = (RELEASED / "format-1.json").read_text().replace("\n", "\r\n").encode("utf-8-sig")
    (recordings / "deeper" / "renamed.json").write_bytes(saved)
    response = replay.chat("lab:m", messages=history(("any", "f", "{}")), tools=[tool("f", n="integer")], temperature=0)
    assert (text(response), response.json()["choices"][0]["message"]["tool_calls"][0]["function"]["name"]) == (
        "Again",
        "f",
    )


@pytest.mark.parametrize(
    ("flags", "cause"), [(["--record", "a", "--replay", "b"], "not both"), (["--mask", "("], "regular")]
)
def test_a_mistake_in_the_flags_is_named(tmp_path, flags, cause):
    result = run_command(tmp_path, "serve", "--port", "0", "--no-pull", *flags)
    assert (result.returncode, cause in result.stderr) == (2, True)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("ab1<> masked", max_size=20), st.sampled_from([r"\w+", r"\d*", "a.", "<.*>"]))
def test_masking_twice_changes_nothing(prompt, pattern):
    once = apply_masks({"content": prompt}, [pattern])
    assert apply_masks(once, [pattern]) == once


def test_the_documented_workflow():
    require(shutil.which("actionlint"), "needs actionlint")
    workflow = (ROOT / "docs" / "examples" / "replay-workflow.yml").read_text("utf-8")
    result = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (0, "")
