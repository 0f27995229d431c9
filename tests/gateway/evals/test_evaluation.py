"""An evaluation scores a data set as a durable job, which can be cancelled, resumed and split into shards."""

import json
import subprocess
import threading
from collections import Counter

import pytest

from tests.support.agent import call, turn
from tests.support.gateway import HOBGATE, environment, run_command, write_config
from tests.support.measuring import ECHO, command, ended, measure, numbered, question_of, replying, start, write_lines
from tests.support.needs import eventually, shared
from tests.support.openai_wire import error_of
from tests.support.provider import HANG, Reply, whole


def hanging_at(question):
    """Return a reply that hangs the first time that it gets the question, and an event that is set when it does."""
    reached = threading.Event()

    def answer(model, asked):
        if asked != question or reached.is_set():
            return asked
        reached.set()
        return Reply([HANG])

    return replying(answer), reached


def asked_twice(provider):
    return [question for question, times in Counter(map(question_of, provider.requests)).items() if times > 1]


def read_shared_rows(path):
    return [json.loads(line) for line in shared(path).read_text("utf-8").splitlines()]


def test_a_report_has_the_figures_and_each_result(gateway, provider):
    replies = {
        "Say 0": "0 or 2? FINAL ANSWER: 0",
        "Say 1": "0 or 2? FINAL ANSWER: 1",
        "Say 2": "0 or 2? FINAL ANSWER: 7",
        "Say 3": whole({}, 400),
    }
    provider.answer(replying(lambda _, question: replies[question]))
    address = start(gateway, "/evaluations", model="lab:m", samples=numbered(4), score_mode="exact")
    job = ended(gateway, address)
    assert (job["status"], job["total"], job["correct"], job["accuracy"]) == ("succeeded", 4, 2, 0.5)
    assert [one["correct"] for one in job["results"]] == [True, True, False, False]
    assert job["errors"] == {"invalid_input": 1}
    assert gateway.http.get(f"{address}/report.json").json() == job
    assert "2 of 4 right" in gateway.http.get(f"{address}/report.md").text
    assert '"succeeded"' in gateway.http.get(f"{address}/events").text
    assert gateway.http.get("/evaluations").json()["data"][0]["id"] == job["id"]
    for elsewhere in ("/bakeoffs", "/agent/runs"):
        assert gateway.http.get(f"{elsewhere}/{job['id']}").status_code == 404
    assert gateway.http.delete(address).json()["deleted"]
    assert error_of(gateway.http.get(address)) == (404, "file_not_found")


def test_cancel_keeps_what_is_done_and_resume_does_the_rest(gateway, provider):
    reply, reached = hanging_at("Say 3")
    provider.answer(reply)
    address = start(gateway, "/evaluations", model="lab:m", samples=numbered(6), concurrency=1)
    assert reached.wait(30)
    assert [gateway.http.delete(address).status_code, gateway.http.post(f"{address}/resume").status_code] == [409, 409]
    job = gateway.http.post(f"{address}/cancel").json()
    assert (job["status"], job["done"], job["correct"], provider.caller_left.wait(30)) == ("cancelled", 3, 3, True)
    assert gateway.http.post(f"{address}/resume").status_code == 202
    assert (ended(gateway, address)["correct"], asked_twice(provider)) == (6, ["Say 3"])


def test_a_job_outlives_its_server(start_gateway, provider, lab):
    reply, reached = hanging_at("Say 7")
    provider.answer(reply)
    server = start_gateway(config=lab)
    address = start(server, "/evaluations", model="lab:m", samples=numbered(12), concurrency=1)
    assert reached.wait(30)
    server.process.kill()
    job = ended(start_gateway(), address)
    assert (job["status"], job["correct"], asked_twice(provider)) == ("succeeded", 12, ["Say 7"])


def test_a_killed_command_resumes(tmp_path, provider, lab):
    reply, reached = hanging_at("Say 7")
    provider.answer(reply)
    write_config(tmp_path, lab)
    write_lines(tmp_path / "rows.jsonl", numbered(12))
    words = [
        "eval",
        "--dataset",
        "rows.jsonl",
        "-m",
        "lab:m",
        "--concurrency",
        "1",
        "--save-every",
        "2",
        "--output",
        "out.json",
    ]
    with subprocess.Popen([*HOBGATE, *words], cwd=tmp_path, env=environment(tmp_path)) as process:
        try:
            assert reached.wait(60)
            eventually(lambda: len(json.loads((tmp_path / "out.json").read_text())["results"]) >= 2)
        finally:
            process.kill()
    report = json.loads(run_command(tmp_path, *words, "--resume", "--json").stdout)
    assert (report["total"], report["correct"], asked_twice(provider)) == (12, 12, ["Say 7"])


def test_a_model_that_is_down_stops_the_job_until_it_is_back(gateway, provider):
    provider.answer(ECHO, whole({}, 404))
    address = start(gateway, "/evaluations", model="lab:down", samples=numbered(30), concurrency=1)
    job = ended(gateway, address)
    assert (job["status"], job["error"]["code"], len(provider.requests)) == ("failed", "unavailable_model", 6)
    provider.answer(ECHO)
    gateway.http.post(f"{address}/resume")
    job = ended(gateway, address)
    assert (job["correct"], job["error"], job["errors"]) == (30, None, {})


def test_shards_merge_into_one_report(gateway, provider, tmp_path):
    provider.answer(replying(lambda _, question: question.replace("4", "")))
    words = ("eval", "--dataset", write_lines(tmp_path / "rows.jsonl", numbered(6)), "-m", "lab:m", "--output")
    shards = [tmp_path / "a.json", tmp_path / "b.json"]
    assert command(gateway, *words, shards[0], "--end-index", 4).returncode == 0
    assert command(gateway, *words, shards[1], "--start-index", 3, "--fail-under", 0.9).returncode == 1
    merged = json.loads(
        command(gateway, "eval", "--merge", *shards, "--output", tmp_path / "all.json", "--json").stdout
    )
    assert (merged["total"], merged["correct"], [one["index"] for one in merged["results"]]) == (6, 5, [*range(6)])
    refused = command(gateway, *words, shards[0], "--end-index", 4, "--resume", "--temperature", 1)
    assert "was made with the temperature 0" in refused.stderr


def test_the_agent_answers_with_the_attached_file_and_no_one_to_ask(gateway, provider):
    (gateway.folder / "word.txt").write_text("marmalade")
    row = {"task_id": "t", "Question": "Which word?", "Level": 1, "Final answer": "Marmalade", "file_name": "word.txt"}
    write_lines(gateway.folder / "gaia.jsonl", [row])
    reading = call("read_code_file", path="artifact:word.txt")
    writing = call("run_shell_command", command="touch x")
    provider.answer(turn(reading), turn("FINAL ANSWER: marmalade."))
    job = measure(gateway, "/evaluations", model="lab:m", dataset="gaia.jsonl", agent=True)
    assert (job["correct"], job["categories"]) == (1, {"level 1": {"total": 1, "correct": 1}}), job
    assert "marmalade" in question_of(provider.requests[1])
    assert gateway.http.get(f"/agent/runs/{job['results'][0]['run_id']}").json()["status"] == "succeeded"
    provider.answer(turn(writing), turn("FINAL ANSWER: none"))
    assert measure(gateway, "/evaluations", model="lab:m", dataset="gaia.jsonl", agent=True)["status"] == "succeeded"
    assert not (gateway.folder / "x").exists()
    provider.answer(ECHO)
    assert (
        "marmalade" in measure(gateway, "/evaluations", model="lab:m", dataset="gaia.jsonl")["results"][0]["response"]
    )


def test_humaneval_passes_every_reference_solution_and_no_wrong_one(gateway):
    rows = read_shared_rows("data/humaneval/HumanEval.jsonl")
    right = [row | {"response": row["canonical_solution"]} for row in rows]
    right[0]["response"] = f"Here it is:\n```python\n{rows[0]['prompt']}{rows[0]['canonical_solution']}```\nDone."
    job = measure(gateway, "/evaluations", samples=right, solver="given")
    assert (job["total"], job["correct"]) == (164, 164)
    replies = [
        "    return None",
        "    import os; os._exit(0)",
        "import sys; sys.exit(0)",
        "I cannot do that.",
        "    pass",
    ]
    wrong = [row | {"response": reply} for row, reply in zip(rows, replies * 2, strict=False)]
    job = measure(gateway, "/evaluations", samples=wrong, solver="given")
    assert (job["total"], job["correct"], job["unscored"]) == (10, 0, 0)


def test_a_models_code_cannot_write_outside_its_folder(gateway, tmp_path):
    row = {"prompt": "Write", "response": f"open({str(tmp_path / 'x')!r}, 'w')", "checks": [{"python": "import os"}]}
    assert measure(gateway, "/evaluations", samples=[row], solver="given")["status"] == "succeeded"
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize("name", ["parallel", "irrelevance"])
def test_bfcl_scores_the_calls(gateway, provider, name):
    rows = read_shared_rows(f"data/bfcl/{name}.jsonl")[:4]

    def reply(asked):
        row = next(row for row in rows if row["messages"][-1]["content"] == question_of(asked))
        due = [next(iter(one.items())) for one in row["accepted"]]
        calls = [(tool, {key: values[0] for key, values in given.items() if "" not in values}) for tool, given in due]
        if row is rows[0]:  # The first reply leaves out a call, if any is due.
            calls = calls[1:]
        return turn("None fits.", *calls)(asked)

    provider.answer(reply)
    job = measure(gateway, "/evaluations", model="lab:m", samples=rows)
    assert [one["correct"] for one in job["results"]] == [name == "irrelevance", True, True, True]
