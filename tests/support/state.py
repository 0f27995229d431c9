"""Puts something in every store of a server, and checks that another server has it all."""

import hashlib
import os
import sqlite3
from contextlib import closing

from tests.support.agent import call
from tests.support.gateway import run_command
from tests.support.measuring import ECHO, measure, numbered
from tests.support.needs import eventually

PRICED = '[profiles."lab:paid"]\ninput_price = 0.0\noutput_price = 1000.0\n'
STORED_WORKSPACE = "/workspace"
_SAVE = "import os; open(os.environ['ARTIFACTS'] + '/answer.json', 'w').write('42')"
_STEPS = call("search_files", query="otters"), call("run_python", code=_SAVE), "Found."


def fill(agent, env):
    """Gives the key, and what each of some routes answered."""
    made = run_command(agent.server.folder, "keys", "create", "all", "--scope", "admin", "--budget", "5", env=env)
    agent.http.headers["x-api-key"] = key = made.stdout.strip()
    agent.write("otters.md", "Otters hold hands.")
    agent.write("seals.md", "Seals clap. Otters watch.")
    agent.result("knowledge_ingest_workspace_docs")
    run = agent.run(*_STEPS, task="Find the word otters in otters.md and compute the answer", session_id="s")
    agent.act(run, "verdict", correct=True)
    failed = agent.run(call("download_file", url="nowhere"), "No.", session_id="s", unattended=True)
    agent.provider.answer(ECHO)
    agent.http.post("/prompts", json={"name": "brief", "text": "Be brief\0"})
    evaluation = measure(agent.server, "/evaluations", model="lab:paid", samples=numbered(3))
    bakeoff = measure(agent.server, "/bakeoffs", models=["lab:best"], suite=numbered(2))
    response = agent.http.post("/v1/responses", json={"model": "lab:m", "input": "Keep this"}).json()
    waiting = agent.run(call("ask_user", question="Go on?"))
    routes = [
        *(f"/agent/runs/{one['id']}" for one in (run, failed)),
        run["artifacts"][0]["url"],
        *("/agent/sessions/s", "/agent/skills", "/agent/experience", "/prompts/brief", "/usage", "/usage/requests"),
        *(f"/evaluations/{evaluation['id']}", f"/bakeoffs/{bakeoff['id']}", f"/v1/responses/{response['id']}"),
    ]
    answers = {route: agent.http.get(route).json() for route in routes}
    assert (run["answer"], evaluation["correct"], len(answers["/agent/skills"]["data"])) == ("Found.", 3, 1)
    assert answers["/usage"]["totals"]["cost"] == 0.009
    return {"key": key, "waiting": waiting["id"], "answers": answers}


def assert_holds(agent, stored, *, runs_go_on):
    assert agent.http.get("/usage").status_code == 401
    agent.http.headers["x-api-key"] = stored["key"]
    for route, answer in stored["answers"].items():
        assert_within(answer, agent.http.get(route).json(), route)
    assert [found["path"] for found in agent.result("kb_search", query="otter hand")] == ["otters.md", "seals.md"]
    agent.script("Yes.")
    eventually(lambda: agent.server.chat("auto:heavy").headers.get("x-hobgate-model") == "lab:best")
    waiting = {"id": stored["waiting"]}
    if runs_go_on:
        assert agent.act(waiting, "reply", text="Do")["answer"] == "Yes."
    else:
        assert agent.read(waiting)["error"]["code"] == "interrupted"


def assert_within(old, new, place):
    """The new document may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            assert name in new, f"{place} has lost {name}"
            assert_within(value, new[name], f"{place}.{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            assert_within(*pair, f"{place}[{number}]")
    else:
        assert old == new, place


def move_workspace(home, old, new):
    """Make a stopped server's state that of another workspace, and keep its stored responses from expiring."""
    ids = [hashlib.sha256(os.fsencode(path)).hexdigest()[:16] for path in (old, new)]
    for file in [*home.glob(f"*/{ids[0]}*")]:
        file.rename(file.with_name(file.name.replace(*ids)))
    paths = str(old), str(new)
    changes = {
        "hobgate.db": [
            *(
                (f"{name} SET workspace = replace(workspace, ?, ?)", paths)
                for name in ("jobs", "sessions", "session_turns")
            ),
            ("jobs SET executor = replace(executor, ?, ?)", ids),
        ],
        f"jobs/{ids[1]}-0.db": [("workflow_status SET executor_id = replace(executor_id, ?, ?)", ids)],
        "responses/cache.db": [("Cache SET expire_time = NULL", ())],
    }
    for file in home.rglob("*.db"):
        with closing(sqlite3.connect(file, isolation_level=None)) as db:
            for change, values in changes.get(file.relative_to(home).as_posix(), ()):
                db.execute(f"UPDATE {change}", values)
            db.execute("VACUUM")
