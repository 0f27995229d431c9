"""The measurements that the first release stored still load and resume."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from gateway.evals.stored_requests import StoredBakeoff, StoredEvaluation, StoredSelftest
from tests.support.agent import Agent
from tests.support.measuring import ECHO, ended, question_of
from tests.support.state import STORED_WORKSPACE, move_workspace

RELEASE = Path(__file__).parents[2] / "released" / "0.1.0"


def released_job(kind):
    """Return the id and the request of the release's stored job of that kind."""
    uri = f"{(RELEASE / 'home' / 'hobgate.db').as_uri()}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        job_id, request = database.execute("SELECT id, request FROM jobs WHERE kind = ?", [kind]).fetchone()
    return job_id, json.loads(request)


@pytest.mark.parametrize(("kind", "struct"), [("bakeoff", StoredBakeoff), ("evaluation", StoredEvaluation)])
def test_a_released_request_is_written_back_with_the_same_fields(kind, struct):
    _, request = released_job(kind)
    assert msgspec.to_builtins(msgspec.convert(request, struct)) == request


def test_a_selftests_request_loads_beside_the_fields_that_an_adoption_adds():
    request = {
        "is_run": True,
        "tools": [{"type": "function", "function": {"name": "add"}}],
        "model": "lab:m",
        "strategy": "use_all",
        "concurrency": 1,
        "max_cost": None,
        "restart": True,
        "caller": "",
    }
    adopted_request = request | {"adoptions": 1, "adopted_steps": {}}
    assert msgspec.to_builtins(msgspec.convert(adopted_request, StoredSelftest)) == request


@pytest.mark.parametrize(("kind", "expected_questions"), [("bakeoff", ["Say OK.", "Say 1"]), ("evaluation", ["Say 1"])])
def test_a_released_job_resumes_with_its_failed_sample(kind, expected_questions, tmp_path, provider, request):
    job_id, _ = released_job(kind)
    home = shutil.copytree(RELEASE / "home", tmp_path / "home")
    move_workspace(home, STORED_WORKSPACE, (tmp_path / "work").resolve())
    with closing(sqlite3.connect(home / "hobgate.db", isolation_level=None)) as database:
        database.execute("UPDATE jobs SET status = 'failed' WHERE id = ?", [job_id])
        database.execute("UPDATE samples SET failed = 1 WHERE batch_id = ? AND number = 1", [job_id])
    agent = Agent(tmp_path, provider)
    request.addfinalizer(agent.server.stop)
    agent.http.headers["x-api-key"] = json.loads((RELEASE / "stored.json").read_bytes())["key"]
    provider.answer(ECHO)

    address = f"/{kind}s/{job_id}"
    assert agent.http.post(f"{address}/resume").status_code == 202
    job = ended(agent.server, address)

    assert job["status"] == "succeeded"
    assert [result["correct"] for result in job["results"]] == [True] * job["total"]
    assert [question_of(sent) for sent in provider.requests] == expected_questions
