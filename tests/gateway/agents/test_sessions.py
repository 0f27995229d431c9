"""This module tests the list of sessions, and what a session remembers of a cancelled run."""

import json
import sqlite3
from contextlib import closing

from gateway.storage.sql.database import Database
from tests.support.agent import call
from tests.support.measuring import measure, numbered


def list_sessions(agent, **query):
    return agent.http.get("/agent/sessions", params=query).json()


def test_the_next_run_is_told_of_a_cancelled_run_and_the_files_that_it_wrote(agent, provider):
    writes = [call("write_file", path=name, content="Text") for name in ("written.txt", "never.txt")]
    run = agent.run(call("ask_user", question="Which names?"), writes, task="Write two files")
    agent.act(run, "reply", text="Any")
    agent.act(run, "approve", approve=True)
    agent.act(run, "cancel")
    for task in ("What happened?", "And then?"):
        agent.run("I see.", task=task, session_id=run["session_id"])
    _, task, question, reply, written, result, note, *later = provider.sent["messages"]
    assert [message["content"] for message in (task, question, reply)] == ["Write two files", "Which names?", "Any"]
    assert written["tool_calls"][0]["function"]["name"] == "write_file"
    assert json.loads(result["content"])["path"] == "written.txt"
    assert "cancelled" in note["content"]
    assert [message["content"] for message in later] == ["What happened?", "I see.", "And then?"]

    agent.http.delete(f"/agent/sessions/{run['session_id']}")
    agent.run("Hello.", task="Start again", session_id=run["session_id"])
    assert len(provider.sent["messages"]) == 2


def test_sessions_are_paged_and_searched_and_leave_out_those_of_evaluations(agent):
    first = agent.run("Yes.", task="Feed the wombat")["session_id"]
    agent.run("Yes.", task="Paint it 100% ÉCRU\0", session_id=first)
    second = agent.run("Yes.", task="Wash the wombat")["session_id"]
    evaluation = measure(agent.server, "/evaluations", samples=numbered(1), model="lab:m", agent=True)
    assert evaluation["results"][0]["run_id"]
    assert [session["id"] for session in list_sessions(agent, limit=2)["data"]] == [second, first]

    pages = [list_sessions(agent, search="WOMBAT", limit=1, offset=offset) for offset in (0, 1)]
    found = [(page["data"][0]["title"], page["data"][0]["status"], page["has_more"]) for page in pages]
    assert found == [("Wash the wombat", "succeeded", True), ("Feed the wombat", "succeeded", False)]
    for search in ("100% écru", first):
        assert [session["id"] for session in list_sessions(agent, search=search)["data"]] == [first]
    assert list_sessions(agent, search="w_mbat")["data"] == []
    runs = agent.http.get(f"/agent/sessions/{first}/runs").json()["data"]
    assert [run["task"][:5] for run in runs] == ["Paint", "Feed "]


def test_the_sessions_of_the_first_release_get_their_titles_and_runs(tmp_path, pytestconfig):
    file = tmp_path / "hobgate.db"
    file.write_bytes((pytestconfig.rootpath / "tests/released/0.1.0/home/hobgate.db").read_bytes())
    Database(file).close()
    with closing(sqlite3.connect(file)) as db:
        runs = db.execute("SELECT id, state FROM jobs WHERE kind = 'run' ORDER BY created_at").fetchall()
        titles = dict(db.execute("SELECT id, title FROM sessions WHERE NOT is_evaluation"))
        listed = dict(db.execute("SELECT job_id, session_id FROM session_runs"))
    states = {run_id: json.loads(state) for run_id, state in runs}
    assert listed == {run_id: state["session_id"] for run_id, state in states.items()}
    assert titles["s"] == next(state["task"] for state in states.values() if state["session_id"] == "s")
