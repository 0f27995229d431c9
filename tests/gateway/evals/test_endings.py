"""A job that measured nothing has failed, and a bakeoff that did not finish names no winner."""

import threading

import pytest

from tests.support.agent import turn
from tests.support.measuring import ECHO, command, ended, measure, numbered, question_of, replying, start, write_lines
from tests.support.provider import HANG, Reply, whole

NO_WINNER = {"small": None, "heavy": None}


def refusal(status):
    return whole({"error": {"message": "It is gone"}}, status)


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("/evaluations", {"model": "lab:m", "samples": numbered(2)}, 404),
        ("/evaluations", {"model": "lab:m", "samples": numbered(8)}, 400),
        ("/bakeoffs", {"models": ["lab:a", "lab:b"], "suite": numbered(8), "recommend": False}, 404),
    ],
)
def test_a_job_whose_calls_all_fail_has_failed_and_can_be_resumed(gateway, provider, route, body, status):
    provider.answer(refusal(status))
    address = start(gateway, route, **body)
    job = ended(gateway, address)
    assert (job["status"], job["error"]["code"]) == ("failed", job["results"][0]["error"]["code"])
    assert "It is gone" in job["error"]["message"]
    assert (job.get("accuracy"), job.get("recommendation", NO_WINNER)) == (None, NO_WINNER)
    assert "It is failed" in gateway.http.get(f"{address}/report.md").text
    provider.answer(ECHO)
    assert gateway.http.post(f"{address}/resume").status_code == 202
    job = ended(gateway, address)
    assert (job["status"], job["error"]) == ("succeeded", None)
    assert [result["correct"] for result in job["results"]] == [True] * job["total"]


def test_an_evaluation_whose_judge_always_fails_has_failed(gateway, provider):
    provider.answer(replying(lambda model, question: refusal(404) if model == "judge" else question))
    body = {"model": "lab:m", "samples": numbered(2), "score_mode": "judge", "judge_model": "lab:judge"}
    job = measure(gateway, "/evaluations", **body)
    assert (job["status"], job["unscored"], "It is gone" in job["error"]["message"]) == ("failed", 2, True)


def test_the_commands_exit_with_the_cause_and_resume(gateway, provider, tmp_path):
    rows = write_lines(tmp_path / "rows.jsonl", numbered(2))
    evaluate = ("eval", "--dataset", rows, "-m", "lab:m", "--output", tmp_path / "out.json")
    bakeoff = ("bakeoff", "lab:m", "--suite", rows, "--no-recommend", "--out-dir", tmp_path)
    for words, resume in ((evaluate, ["--resume"]), (bakeoff, ["--resume", "last"])):
        provider.answer(refusal(404))
        result = command(gateway, *words)
        assert (result.returncode, "It is gone" in result.stderr, "0.0%" in result.stdout) == (1, True, False)
        provider.answer(ECHO)
        assert command(gateway, *words, *resume).returncode == 0


def test_a_cancelled_bakeoff_names_no_winner_and_moves_no_alias_until_it_is_finished(start_gateway, provider, lab):
    server = start_gateway(config=f'{lab}[aliases]\ndefault = "lab:old"')
    reached = threading.Event()

    def hang_once(asked):
        if (asked.json["model"], question_of(asked)) == ("b", "Say 1") and not reached.is_set():
            reached.set()
            return Reply([HANG])
        return ECHO(asked) if asked.json["model"] == "a" else turn("No")(asked)

    def chosen_models():
        replies = [server.chat(alias, headers={"cache-control": "no-store"}) for alias in ("auto:heavy", "auto:small")]
        return {reply.headers["x-hobgate-model"] for reply in replies}

    provider.answer(hang_once)
    address = start(server, "/bakeoffs", models=["lab:a", "lab:b"], suite=numbered(3))
    assert reached.wait(30)
    job = server.http.post(f"{address}/cancel").json()
    assert (job["status"], job["recommendation"], chosen_models()) == ("cancelled", NO_WINNER, {"lab:old"})
    report = server.http.get(f"{address}/report.md").text
    assert ("There is no winner" in report, "DEEP_RESEARCH" in report) == (True, False)
    server.http.post(f"{address}/resume")
    assert (ended(server, address)["recommendation"]["heavy"], chosen_models()) == ("lab:a", {"lab:a"})
