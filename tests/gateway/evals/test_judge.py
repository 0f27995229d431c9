"""The judge scores answers by a rubric, and rubrics and prompts are stored in versions."""

import json

import pytest

from tests.support.agent import turn
from tests.support.measuring import ECHO, command, measure, numbered, question_of, replying, write_lines
from tests.support.openai_wire import error_of

NAMES = ("Completeness", "Correctness", "Quality", "Specificity", "Alignment")


def verdict(*scores):
    return json.dumps({name: {"reason": "Because.", "score": n} for name, n in zip(NAMES, scores, strict=False)})


def post_to_judge(server, **more):
    return server.http.post("/judge", json={"question": "Why?", "answer": "So.", "model": "lab:m"} | more)


def test_the_score_is_weighted_and_has_reasons(gateway, provider):
    provider.answer(turn(verdict(10, 8, 6, 4, 2)))
    found = post_to_judge(gateway, gold="Thus.").json()
    assert (found["score"], found["criteria"][1]) == (
        6.9,
        {"name": "Correctness", "weight": 0.35, "score": 8, "reason": "Because."},
    )
    assert json.loads(question_of(provider.requests[0])) == {"task": "Why?", "gold_answer": "Thus.", "answer": "So."}


@pytest.mark.parametrize("reply", ["It is fine.", verdict(9, 9), verdict(9, 9, 9, 9, 11), verdict(9, 9, 9, 9, None)])
def test_a_reply_that_cannot_be_read_is_no_zero(gateway, provider, reply):
    provider.answer(turn(reply))
    assert error_of(post_to_judge(gateway)) == (502, "parse_error")


def test_a_batch_is_summed_up_without_what_could_not_be_read(gateway, provider, tmp_path):
    replies = {"good": verdict(*[9] * 5), "bad": verdict(*[3] * 5), "odd": "Hmm."}
    provider.answer(replying(lambda _, case: replies[json.loads(case)["answer"]]))
    rows = write_lines(tmp_path / "answers.jsonl", [{"question": "Why?", "response": name} for name in replies])
    report = json.loads(command(gateway, "judge", rows, "-m", "lab:m", "--json").stdout)
    assert (report["judge"]["mean"], report["accuracy"], report["errors"]) == (6, 0.5, {"parse_error": 1})
    assert report["results"][2]["quality"] is None


def test_rubrics_prompts_and_evaluations_have_versions(gateway, provider):
    for criteria in ([{"name": "Wit"}], [{"name": "Wit"}], [{"name": "Wit"}, {"name": "Tact", "weight": 3}]):
        gateway.http.post("/rubrics", json={"name": "tone", "criteria": criteria})
    assert [one["version"] for one in gateway.http.get("/rubrics/tone/versions").json()["data"]] == [2, 1]
    provider.answer(turn('```json\n{"wit": "8/10", "tact": {"score": 4}}\n```'))
    assert [post_to_judge(gateway, rubric=name).json()["score"] for name in ("tone", "tone@1")] == [5, 8]
    assert gateway.http.delete("/rubrics/tone").is_success
    assert error_of(post_to_judge(gateway, rubric="tone")) == (404, "file_not_found")

    provider.answer(ECHO)
    for version, text in enumerate(("Please: {question} {as it is}", "Be brief."), 1):
        gateway.http.post("/prompts", json={"name": "ask", "text": text})
        job = measure(gateway, "/evaluations", model="lab:m", samples=numbered(1), prompt="ask", name="manners")
        assert (job["prompt"], job["version"]) == (f"ask@{version}", version)
    sent = [[message["content"] for message in asked.json["messages"]] for asked in provider.requests[-2:]]
    assert sent == [["Please: Say 0 {as it is}"], ["Be brief.", "Say 0"]]


def test_three_roles_generate_review_and_refine(start_gateway, provider, lab):
    server = start_gateway(config=lab, env={"GEN_MODEL": "lab:g", "REV_MODEL": "lab:v", "REF_MODEL": "lab:f"})
    provider.answer(replying(lambda model, _: {"g": "It is 5", "v": "Too high", "f": "It is 0"}[model]))
    (result,) = measure(server, "/evaluations", samples=numbered(1), solver="refine")["results"]
    phases = [(one["phase"], one["model"], one["response"]) for one in result["phases"]]
    assert phases == [("generate", "lab:g", "It is 5"), ("review", "lab:v", "Too high"), ("refine", "lab:f", "It is 0")]
    assert result["correct"]
    assert all(text in question_of(provider.requests[2]) for text in ("Say 0", "It is 5", "Too high"))
    server.chat("generator")
    server.chat("refiner", temperature=1)
    assert [asked.json["temperature"] for asked in provider.requests] == [0.7, 0, 0.5, 0.7, 1]
