"""A bakeoff ranks models on a suite, recommends two, and keeps to its limit on cost."""

import json
from collections import Counter
from xml.etree import ElementTree

import pytest

from gateway.evals.bakeoff import BUILT_IN_SUITE, read_tasks, recommend, recommended_routes
from gateway.evals.data.rows import read_rows
from tests.support.agent import turn
from tests.support.gateway import run_command, write_config
from tests.support.measuring import ECHO, command, ended, measure, numbered, question_of, replying, start, write_lines
from tests.support.openai_wire import error_of, message_of
from tests.support.provider import whole


def reply_by_skill(asked):
    """Reply as four models: `best` is always right, `quick` mostly and sooner, `poor` seldom, and `dead` fails."""
    model = asked.json["model"]
    question = question_of(asked)
    if model == "dead":
        return whole({"error": {"message": "Gone <for> good"}}, 404)
    number = int(question[4:]) if question[4:].isdigit() else 0
    is_right = {"best": True, "quick": number > 1, "poor": number < 2}[model]
    delay_seconds = 0.04 if model == "best" else 0
    return turn(question if is_right else "No")(asked).after(delay_seconds)


def test_a_bakeoff_ranks_the_listed_models_and_auto_follows_it(start_gateway, provider, lab):
    provider.listing = whole({"data": [{"id": name} for name in ("poor", "dead", "quick", "best", "text-embed")]})
    provider.answer(reply_by_skill)
    server = start_gateway(config=f'{lab}[aliases]\ndefault = "lab:poor"')

    def model_that_answers(alias):
        return server.chat(alias, headers={"cache-control": "no-store"}).headers["x-hobgate-model"]

    assert model_that_answers("auto:heavy") == model_that_answers("auto:small") == "lab:poor"
    result = command(server, "bakeoff", "--suite", write_lines(server.folder / "suite.jsonl", numbered(12)))
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith("DEEP_RESEARCH_SMALL_MODEL=lab:quick\nDEEP_RESEARCH_HEAVY_MODEL=lab:best\n")

    reports = server.folder / "reports" / "model-bakeoff"
    report = json.loads((reports / "report.json").read_text())
    assert [(one["model"], round(one["quality"]), one["errors"]) for one in report["ranking"]] == [
        ("lab:best", 100, 0), ("lab:quick", 83, 0), ("lab:poor", 17, 0), ("lab:dead", 0, 12)
    ]  # fmt: skip
    assert (report["ties"], len(report["results"])) == ([["lab:best", "lab:quick"]], 48)
    best = report["ranking"][0]
    assert best["quality_interval"] == pytest.approx([75.75, 100], abs=0.06)
    assert min(best["first_token_s"], best["load_s"]) >= 0.04
    assert all(one["score"] == round(100 - 0.15 * one["elapsed_s"], 2) for one in report["results"] if one["correct"])
    text = (reports / "report.md").read_text()
    assert "cannot be told apart" in text
    assert "<for>" not in text
    assert "lab:quick" in "".join(ElementTree.parse(reports / "plot.svg").getroot().itertext())

    assert (model_that_answers("auto:heavy"), model_that_answers("auto:small")) == ("lab:best", "lab:quick")
    assert "auto:heavy" in [model.id for model in server.sdk.models.list()]
    provider.answer(lambda asked: whole({}, 503) if asked.json["model"] == "best" else reply_by_skill(asked))
    assert model_that_answers("auto:heavy") == "lab:quick"

    provider.requests.clear()
    measure(server, "/bakeoffs", models=["lab:poor"], suite=numbered(12), recommend=False)
    assert len(provider.requests) == 13, "none came from the cache"
    assert model_that_answers("auto:small") == "lab:quick"


def test_it_is_a_gate_for_ci_with_no_server(tmp_path, provider, lab):
    write_config(tmp_path, lab)
    (tmp_path / "suite.yaml").write_text("- prompt: Say yes\n  checks: [{contains: yes, weight: 3}, {max_words: 1}]\n")
    common = ("bakeoff", "lab:m", "--suite", "suite.yaml")
    provider.answer(turn("yes"))
    assert run_command(tmp_path, *common, "--fail-under", 90, "--out-dir", "old").returncode == 0
    provider.answer(turn("yes indeed"))
    result = run_command(tmp_path, *common, "--fail-under", 90, "--baseline", "old/report.json", "--json")
    assert (result.returncode, json.loads(result.stdout)["ranking"][0]["quality"]) == (1, 75)
    assert "is under 90" in result.stderr
    assert "the baseline's was 100" in result.stderr


def test_money_is_estimated_first_and_then_counted(gateway, provider):
    body = {"models": ["openai:gpt-4o"], "suite": numbered(10), "recommend": False}
    estimate = gateway.http.post("/bakeoffs", json=body | {"dry_run": True}).json()["estimate"]["cost"]
    assert estimate == pytest.approx(10 * 300 * 10e-6, rel=0.02)
    assert "over the limit" in message_of(gateway.http.post("/bakeoffs", json=body | {"max_cost": estimate / 2}))
    unpriced = gateway.http.post("/bakeoffs", json=body | {"models": ["openai:unheard-of"], "max_cost": 9})
    assert ("is not known" in message_of(unpriced), provider.requests) == (True, [])

    def wordy(asked):
        reply = ECHO(asked)
        reply.pieces = [
            piece.replace(b'"completion_tokens": 3', b'"completion_tokens": 2000') for piece in reply.pieces
        ]
        return reply

    provider.answer(wordy)
    address = start(gateway, "/bakeoffs", **body, max_cost=0.05)
    job = ended(gateway, address)
    assert (job["status"], job["error"]["code"], job["done"]) == ("failed", "max_cost", 3)
    assert gateway.http.post(f"{address}/resume", json={"max_cost": 1}).status_code == 202
    job = ended(gateway, address)
    assert (job["status"], job["ranking"][0]["cost"]) == ("succeeded", pytest.approx(10 * (2000 * 10e-6 + 7 * 2.5e-6)))


def test_a_gated_model_is_a_result_and_is_sent_nothing(start_every_row, provider):
    provider.answer(ECHO)
    server = start_every_row(only="0")
    job = measure(server, "/bakeoffs", models=["openai:gpt-4o", "lab:m"], suite=numbered(2))
    assert job["recommendation"] == {"small": "lab:m", "heavy": "lab:m"}
    assert job["ranking"][1]["error"]["code"] == "permission_denied"
    assert {asked.json["model"] for asked in provider.requests} == {"m"}
    assert error_of(server.http.post("/evaluations", json={"model": "openai:gpt-4o", "samples": numbered(1)}))[0] == 403


def test_the_built_in_suite_has_each_kind_and_pays_nothing_for_silence(gateway, provider):
    kinds = Counter(task.category for task in read_tasks(read_rows(BUILT_IN_SUITE, ["prompt"]), "suite"))
    assert kinds == dict.fromkeys(("extraction", "instructions", "reasoning", "code", "tools", "summary"), 5)
    provider.answer(replying(lambda *_: " "))
    job = measure(gateway, "/bakeoffs", models=["lab:m"], recommend=False)
    assert [one["id"] for one in job["results"] if one["quality"]] == ["no-call"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"suite": [{"prompt": "Hi", "checks": [{"contians": "x"}]}]}, 400, "Did you mean 'contains'"),
        ({"suite": [{"prompt": "Hi", "checks": [{"regex": "("}]}]}, 400, "`suite[0]`"),
        ({"suite": []}, 400, "no rows"),
        ({"suite": numbered(2001)}, 400, "up to 2,000"),
        ({"suite": "../elsewhere.yaml"}, 403, "workspace"),
        ({"suite": "absent.yaml"}, 404, "absent.yaml"),
        ({"modles": []}, 400, "modles"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(gateway, provider, body, status, cause):
    response = gateway.http.post("/bakeoffs", json={"models": ["lab:m"]} | body)
    assert (response.status_code, provider.requests) == (status, [])
    assert cause in message_of(response)


@pytest.mark.parametrize(("general_quality", "winner"), [(100, "lab:general"), (90, "local:smolvlm-256m")])
def test_the_model_for_images_is_recommended_only_for_its_quality(general_quality, winner):
    answered = {"errors": 0, "tasks": 2}
    ranking = [
        {"model": "local:smolvlm-256m", "quality": 100, "latency_s": 0.1, **answered},
        {"model": "lab:general", "quality": general_quality, "latency_s": 0.5, **answered},
    ]
    small, heavy = recommended_routes({"ranking": ranking, "recommendation": recommend(ranking)})
    assert small[0] == heavy[0] == winner
    assert len(small) == len(heavy) == 2
