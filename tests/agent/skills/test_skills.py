import json
import subprocess

import pytest

from agent.skills.format import read_skill
from tests.support.agent import call

STEPS = call("search_files", query="hunter2"), call("read_code_file", path="notes.txt"), "Found."
TASK = "Find the key swordfish and password hunter2 in notes.txt and explain its contents"


@pytest.fixture
def agent(start_agent):
    (agent := start_agent()).write("notes.txt", "hunter2")
    return agent


def listed(agent, what):
    return agent.http.get(f"/agent/{what}").json()["data"]


def test_a_good_run_is_distilled_once_and_a_skill_that_harms_is_retired(agent):
    agent.run(STEPS[1], "Read.", task=TASK)
    agent.run(*STEPS, task="Go")
    agent.run(*STEPS, task=TASK)
    again = agent.run(*STEPS, task="Find the key colour in other.txt and explain its contents")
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
    loaded = [bool(agent.run(STEPS[0], task=TASK, max_steps=1)["skills"]) for _ in range(4)]
    assert (loaded[0], loaded[-1], listed(agent, "skills")[0]["status"]) == (True, False, "retired")


def test_a_damaged_manifest_is_left_alone_and_runs_go_on(agent):
    (manifest := agent.server.home / "skills" / "skills_manifest.json").parent.mkdir()
    manifest.write_text("{")
    assert agent.run(*STEPS, task=TASK)["status"] == "succeeded"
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
