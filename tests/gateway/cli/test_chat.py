"""`hobgate chat`, in a real terminal and on a pipe."""

import sys

import pexpect
import pytest

from tests.support.agent import call
from tests.support.gateway import HOBGATE, environment, run_command
from tests.support.needs import eventually
from tests.support.provider import HANG, Reply


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_conversation_in_a_terminal(agent, provider, tmp_path):
    env = environment(tmp_path, {"HOBGATE_URL": agent.server.url, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"})
    command = [*HOBGATE[1:], "chat", "--workspace", str(agent.workspace), "--model", "lab:m"]
    terminal = pexpect.spawn(HOBGATE[0], command, env=env, encoding="utf-8", timeout=30, dimensions=(40, 120))

    def enter(keys, expected, prompt=">"):
        terminal.expect(r"\x1b\[\?2004h")  # The prompt has taken the terminal.
        terminal.expect_exact(prompt)
        terminal.send(f"{keys}\r")
        terminal.expect_exact(expected)

    agent.script(
        call("write_file", path="new.txt", content="Hello\x1b[2J"), "It is **done**.", Reply([HANG]), "**Raw**"
    )
    try:
        enter("/tools", "read_code_file (low risk)")
        enter("Make a file", r"+Hello\x1b[2J")
        enter("y", "\x1b[1mdone", "Allow it?")
        assert (agent.workspace / "new.txt").exists()
        terminal.expect("The answer is (not )?checked")
        enter("/right", "marked as correct")
        enter("/wrong", "marked as wrong")
        assert agent.http.get("/agent/runs").json()["data"][0]["verdict"] == "wrong"
        enter("Hang", "Hang")
        eventually(lambda: len(provider.requests) == 3)
        terminal.sendintr()
        terminal.expect_exact("Cancelled.")
        assert provider.caller_left.wait(10)
        enter("/right", "There is no answer")
        enter("/raw on", "Raw output is on")
        enter("\x1b[A\x1b[A\x1b[A", "**Raw**")
        answer, cancelled_task, note, task = (message["content"] for message in provider.sent["messages"][-4:])
        assert (answer, cancelled_task, task) == ("It is **done**.", "Hang", "Hang")
        assert "cancelled this run" in note
        enter("/exit", "--session")
        terminal.expect(pexpect.EOF)
    finally:
        terminal.close(force=True)
    assert terminal.exitstatus == 0


def test_a_server_with_another_workspace_is_not_used(agent, tmp_path):
    (tmp_path / "mine.txt").write_text("Mine")
    lines = "/help\n/model none\nwalk through this workspace\n"
    result = run_command(tmp_path, "chat", "--no-pull", env={"HOBGATE_URL": agent.server.url}, input=lines)
    assert (result.returncode, "mine.txt" in result.stdout, "notes.txt" in result.stdout) == (0, True, False)
    assert "/raw" in result.stdout and result.stderr == ""
