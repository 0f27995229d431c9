import json
import subprocess

import pytest

from agent.skills.format import read_skill
from tests.support.agent import call, turn
from tests.support.measuring import measure

STEPS = call("search_files", query="hunter2"), call("read_code_file", path="notes.txt"), "Found."
TASK = "Find the key swordfish and password hunter2 in notes.txt and explain its contents"


@pytest.fixture
def agent(start_agent):
    (agent := start_agent()).write("notes.txt", "hunter2")
    return agent


def listed(agent, what):
    return agent.http.get(f"/agent/{what}").json()["data"]


def confirm(agent, run):
    return agent.act(run, "verdict", correct=True)


def test_a_good_run_is_distilled_once_and_a_skill_that_harms_is_retired(agent):
    confirm(agent, agent.run("Read.", task=TASK))
    confirm(agent, agent.run(*STEPS, task="Go"))
    confirm(agent, agent.run(*STEPS, task=TASK))
    again = confirm(agent, agent.run(*STEPS, task="Find the key colour in other.txt and explain its contents"))
    (skill,) = listed(agent, "skills")
    folder = agent.server.home / "skills"
    decisions = [
        entry["distill_decision"] for entry in json.loads((folder / "experience_catalog.json").read_bytes())["entries"]
    ]
    assert [one["distill"] for one in decisions] == [False, False, True, False]
    assert all(
        word in one["reason"]
        for word, one in zip(["tool_depth", "clear_intent", "new", "duplicate"], decisions, strict=True)
    )
    text = (folder / "distilled" / skill["name"] / "SKILL.md").read_text()
    assert read_skill(text.encode()).name == skill["name"]
    assert not any(
        word in text + (folder / "skills_manifest.json").read_text() for word in ("hunter2", "swordfish", "notes")
    )
    assert (skill["repo_url"], skill["uses"], skill["successes"], again["skills"]) == (
        "local_distilled",
        1,
        1,
        [skill["name"]],
    )
    assert "1. Call `search_files` with `query`." in agent.provider.sent["messages"][0]["content"]
    assert agent.run("Hello.", task="What is the date tomorrow?")["skills"] == []
    assert agent.run("Hello.", task=TASK, skills=False)["skills"] == []
    loaded = [bool(agent.run(STEPS[0], task=TASK, max_steps=1)["skills"]) for _ in range(5)]
    assert (loaded[0], loaded[-1], listed(agent, "skills")[0]["status"]) == (True, False, "retired")


def test_a_verdict_can_be_changed_and_outlasts_a_restart(agent):
    run = agent.run(*STEPS, task=TASK)
    assert (run["verdict"], confirm(agent, run)["verdict"]) == (None, "correct")
    (skill,) = listed(agent, "skills")
    agent.crash_and_restart()
    assert listed(agent, "runs")[0]["verdict"] == "correct"
    assert agent.act(run, "verdict", correct=False)["verdict"] == "wrong"
    assert (listed(agent, "skills"), listed(agent, "experience")[0]["verdict"]) == ([], "wrong")
    assert not (agent.server.home / "skills" / skill["path"]).exists()

    failed = agent.run(STEPS[0], max_steps=1)
    waiting = agent.run(call("ask_user", question="Which?"))
    for run_id, body, status in (
        (failed["id"], {"correct": True}, 409),
        (waiting["id"], {"correct": True}, 409),
        (run["id"], {"correct": "yes"}, 400),
        (run["id"], {}, 400),
        ("run_unknown", {"correct": True}, 404),
    ):
        assert agent.http.post(f"/agent/runs/{run_id}/verdict", json=body).status_code == status


def test_an_evaluation_teaches_only_when_asked_and_only_at_its_end(agent):
    def reply(asked):
        has_read = asked.json["messages"][-1]["role"] == "tool"
        return turn("hunter2" if has_read else STEPS[1])(asked)

    agent.script(reply)
    samples = [{"question": TASK, "answer": "hunter2"}, {"question": f"{TASK}.", "answer": "other"}]
    body = {"model": "lab:m", "samples": samples, "concurrency": 1}
    assert agent.http.post("/evaluations", json=body | {"learn": True}).status_code == 400
    measure(agent.server, "/evaluations", **body, agent=True)
    assert listed(agent, "experience") == []
    assert measure(agent.server, "/evaluations", **body, agent=True, learn=True)["status"] == "succeeded"
    wrong, correct = listed(agent, "experience")
    assert [(entry["score"], entry["skills"]) for entry in (correct, wrong)] == [("correct", []), ("wrong", [])]
    assert [skill["distilled_from"] for skill in listed(agent, "skills")] == [correct["run_id"]]
    agent.act({"id": correct["run_id"]}, "verdict", correct=False)
    assert listed(agent, "skills") == []


def test_a_damaged_manifest_is_left_alone_and_runs_go_on(agent):
    (manifest := agent.server.home / "skills" / "skills_manifest.json").parent.mkdir()
    manifest.write_text("{")
    run = agent.run(*STEPS, task=TASK)
    assert run["status"] == "succeeded"
    assert "The verdict is stored" in agent.http.post(f"/agent/runs/{run['id']}/verdict", json={"correct": True}).text
    assert (manifest.read_text(), "damaged" in agent.http.get("/agent/skills").json()["error"]["message"]) == (
        "{",
        True,
    )


def test_installing_copies_files_runs_nothing_and_grants_nothing(agent, tmp_path):
    (home := tmp_path / "repo" / "skills" / "release-notes").mkdir(parents=True)
    front = "---\r\nname: release-notes\r\ndescription: Write release notes.\r\nallowed-tools: write_file\r\n---\r\n"
    (home / "SKILL.md").write_bytes(f"\ufeff{front}See style.md.".encode())
    (home / "style.md").write_text("Be brief.")
    (home / "link").symlink_to(tmp_path / "home" / "hobgate.toml")
    (home.parent / "bad").mkdir()
    (home.parent / "bad" / "SKILL.md").write_text("No front matter")
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@localhost commit -qm 1", "tag v1"):
        subprocess.run(["git", *command.split()], cwd=tmp_path / "repo", check=True)
    installed = agent.post("skills", repo_url=(tmp_path / "repo").as_uri(), ref="v1")
    assert ([skill["name"] for skill in installed["data"]], list(installed["problems"])) == (
        ["release-notes"],
        ["skills/bad/SKILL.md"],
    )
    assert agent.result("read_skill_resource", skill="release-notes", name="style.md") == "Be brief."
    for name in ("link", "../../../hobgate.toml"):
        assert not agent.tool("read_skill_resource", skill="release-notes", name=name)["ok"]
    run = agent.run(call("write_file", path="a.md", content="x"), task="Write the release notes")
    assert (run["skills"], run["status"]) == (["release-notes"], "waiting_approval")
    assert (
        agent.post("skills", repo_url=str(tmp_path / "repo"), alias="mine")["data"][0]["name"] == "mine-release-notes"
    )
    for wrong in (
        {"repo_url": "ext::sh -c true"},
        {"repo_url": "--help"},
        {"alias": "../x"},
        {"ref": "-x"},
        {"ref": "v9"},
    ):
        assert agent.http.post("/agent/skills", json={"repo_url": str(tmp_path / "repo")} | wrong).status_code == 400
    assert agent.http.delete("/agent/skills/release-notes").is_success
    assert [skill["name"] for skill in listed(agent, "skills")] == ["mine-release-notes"]
