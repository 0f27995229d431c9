"""A run recovers by the cause of a failure, and a step that version 0.1.0 stored replays to the same recovery."""

import msgspec
import pytest

from adapters.request import ToolCall
from agent.loop.acting import ToolEffects, ToolExecutor
from agent.tools.registry import load_tools
from tests.support.agent import call


class ReplayingJournal:
    """This journal returns stored outcomes, as a run's does after a restart."""

    def __init__(self, *outcomes):
        self.outcomes = list(outcomes)

    async def step(self, name, work, kind):
        return msgspec.convert(self.outcomes.pop(0), kind)

    async def record(self, kind, data):
        pass


@pytest.mark.parametrize(
    ("message", "cause", "tools_called"),
    [
        ("note.txt does not exist.", {}, ["read_code_file", "list_files"]),
        ("notes is not a file.", {}, ["read_code_file"]),
        ("There is no note.txt.", {"is_missing_path": True}, ["read_code_file", "list_files"]),
        ("That customer does not exist.", {"is_missing_path": False}, ["read_code_file"]),
    ],
)
async def test_a_stored_failure_is_followed_by_a_listing_only_for_a_missing_path(message, cause, tools_called):
    failed = {"failure": "missing_input", "verdict": {"ok": False, "message": message}, **cause}
    journal = ReplayingJournal(failed, {"result": ["notes.txt"]})
    tools, _ = load_tools()
    executor = ToolExecutor(tools, None, journal, str, attended=False, effects=ToolEffects.of(tools))
    await executor.run_calls([ToolCall("call_1", "read_code_file", '{"path": "note.txt"}')])
    assert [step.tool for step in executor.steps] == tools_called


def test_missing_lines_of_a_file_that_exists_are_not_followed_by_a_listing(agent):
    run = agent.run(call("read_code_span", path="notes.txt", start_line=5, end_line=6), "Done")
    first, answer = run["steps"]
    assert (first["failure"], first["recovery"]["action"], answer["mode"]) == ("missing_input", "replan", "FINAL")
