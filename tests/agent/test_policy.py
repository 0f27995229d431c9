import os

import pytest

from tests.support.agent import call, modes
from tests.support.agent_fixtures import SECRET
from tests.support.openai_wire import error_of
from tests.support.provider import Reply

WRITE = call("replace_text_in_file", path="notes.txt", old_text="marmalade", new_text="jam")


@pytest.mark.parametrize(
    "path",
    ["../home/hobgate.toml", "out/hobgate.toml", ".env", "app/.ENV.local", "alias", "hard", "keys/id_rsa", "~/x"],
)
def test_paths_stay_in_the_workspace_and_away_from_secrets(agent, path):
    secret = agent.write(".env", "TOKEN=hidden")
    (agent.workspace / "out").symlink_to(agent.server.home)
    (agent.workspace / "alias").symlink_to(secret)
    os.link(secret, agent.workspace / "hard")
    for outcome in (agent.tool("read_code_file", path=path), agent.tool("write_file", True, path=path, content="x")):
        assert (outcome["ok"], outcome["failure"]) == (False, "policy_block")
    assert (agent.tool("list_files")["result"], agent.tool("search_files", query="hidden")["result"]) == (
        ["notes.txt"],
        [],
    )
    assert secret.read_text() == "TOKEN=hidden"


def test_hobgates_own_files_are_closed_even_inside_the_workspace(start_agent, tmp_path):
    (tmp_path / "settings").write_text("LAB=1")
    agent = start_agent(env={"HOBGATE_ENV_FILE": tmp_path / "settings"}, workspace=".")
    assert {agent.tool("read_code_file", path=path)["failure"] for path in ("home/hobgate.db", "settings")} == {
        "policy_block"
    }


def test_a_key_in_an_ordinary_file_is_redacted(agent):
    agent.write("notes.txt", f"key = {SECRET}")
    assert agent.tool("read_code_file", path="notes.txt")["result"] == "key = [redacted]"
    assert not agent.tool("write_file", approve=True, path="notes.txt", content="key = [redacted]\nmore")["ok"]
    assert SECRET in (agent.workspace / "notes.txt").read_text()


def test_each_approval_covers_one_call_and_a_denial_goes_to_the_model(agent, provider):
    run = agent.run([WRITE, call("run_shell_command", command="rm notes.txt")], "Done")
    assert run["status"] == "waiting_approval"
    assert "-The word is marmalade.\n+The word is jam." in run["approval"]["preview"]
    assert "marmalade" in (agent.workspace / "notes.txt").read_text()
    first, run = run["wait"], agent.act(run, "approve", approve=True)
    assert (run["status"], run["approval"]["preview"]) == ("waiting_approval", "rm notes.txt")
    for action, body in (("approve", {"approve": True, "wait": first}), ("reply", {"text": "Yes"})):
        assert error_of(agent.http.post(f"/agent/runs/{run['id']}/{action}", json=body)) == (409, "invalid_input")
    assert modes(agent.act(run, "approve", approve=False)) == ["TOOL", ("CODE", "policy_block"), "FINAL"]
    assert "denied" in provider.sent["messages"][-1]["content"]
    assert (agent.workspace / "notes.txt").read_text() == "The word is jam.\n"


def test_an_approval_does_not_cover_a_diff_that_has_changed(agent):
    run = agent.run(call("write_file", path="notes.txt", content="New"), "Done")
    agent.write("notes.txt", "The user's own edit")
    assert modes(agent.act(run, "approve", approve=True)) == [("TOOL", "tool_error"), "FINAL"]
    assert (agent.workspace / "notes.txt").read_text() == "The user's own edit"


def test_an_unattended_run_does_only_what_is_approved_in_advance(start_agent):
    agent = start_agent('[agent]\napproved_tools = ["write_*"]')
    calls = [call("write_file", path="a/b.txt", content="B"), call("run_shell_command", command="rm -r a")]
    assert modes(agent.run(calls, "Done", unattended=True)) == ["TOOL", ("CODE", "policy_block"), "FINAL"]
    assert (agent.workspace / "a" / "b.txt").read_text() == "B"


def test_a_direct_call_needs_the_same_approval(agent):
    refused = agent.tool("write_file", path="new.txt", content="x")
    assert (refused["failure"], (agent.workspace / "new.txt").exists()) == ("policy_block", False)
    assert agent.tool("write_file", True, path="new.txt", content="x")["ok"]


def test_domains_and_every_redirect_are_checked(agent, second_provider):
    trusted, other = second_provider.url, second_provider.url.replace("127.0.0.1", "localhost")
    second_provider.listing = lambda asked: (
        Reply([b""], 302, headers={"location": f"{other}/page"}) if asked.path == "/away" else Reply([b"Page"])
    )
    assert agent.tool("get_page", url=f"{trusted}/page")["result"] == "Page"
    for url in (f"{other}/page", f"{trusted}/away", "file:///notes.txt"):
        assert agent.tool("get_page", url=url)["failure"] == "policy_block"
    assert [asked.path for asked in second_provider.gets] == ["/page", "/away"]
    assert agent.tool("get_page", True, url=f"{other}/page")["result"] == "Page"


def test_a_request_can_narrow_the_policy_and_never_widen_it(agent, provider, second_provider):
    for url in (second_provider.url, second_provider.url.replace("127.0.0.1", "localhost")):
        run = agent.run(
            call("get_page", url=url), tools=["get_page"], trusted_domains=["localhost"], approved_tools=["*"]
        )
        assert run["status"] == "waiting_approval"
    assert ([tool["function"]["name"] for tool in provider.sent["tools"]], second_provider.gets) == (["get_page"], [])
