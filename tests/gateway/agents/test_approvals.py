"""This module tests that an approval covers only what was shown, and that a run remembers it."""

from tests.support.agent import call

WRITE = {"path": "notes.txt", "content": "New.\n"}


def test_a_direct_write_is_refused_if_the_file_has_changed_since_its_preview(agent):
    def write(**fields):
        return agent.post("tools/write_file", **{"arguments": WRITE} | fields)

    shown = write()
    file = agent.write("notes.txt", "Typed meanwhile.\n")
    refused = write(approve=True, approval_id=shown["approval_id"])
    assert "has changed" in refused["message"]
    assert "-Typed meanwhile." in refused["approval"]["preview"]
    current = refused["approval_id"]
    assert not write(approval_id=current)["ok"]
    assert not write(approve=True, approval_id="")["ok"]
    assert not write(approve=True, approval_id=current, arguments=WRITE | {"content": "Other."})["ok"]
    assert file.read_text() == "Typed meanwhile.\n"

    reordered = dict(reversed(WRITE.items()))
    assert write(approve=True, approval_id=current, arguments=reordered)["ok"]
    assert file.read_text() == "New.\n"
    assert write(approve=True, arguments=WRITE | {"content": "With no preview."})["ok"]


def test_a_run_lists_what_was_approved_and_denied_beside_its_steps(agent):
    calls = [call("list_files"), call("write_file", **WRITE), call("write_file", path="b.txt", content="B")]
    run = agent.run(calls, "Done.")
    assert run["approvals"] == []
    agent.act(run, "approve", approve=True)
    run = agent.act(run, "approve", approve=False)
    answers = [(run["steps"][one["step"]]["arguments"]["path"], one["approved"]) for one in run["approvals"]]
    assert answers == [("notes.txt", True), ("b.txt", False)]
    assert "-The word is marmalade." in run["approvals"][0]["preview"]
