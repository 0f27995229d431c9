"""A run that waits goes on, whatever has changed in the settings meanwhile."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.agent import call
from tests.support.agent_fixtures import PLUGINS
from tests.support.state import STORED_WORKSPACE, assert_holds, move_workspace

RELEASE = Path(__file__).parents[2] / "released" / "0.1.0"


def skills(setting):
    return f'[agent]\nskills = "{setting}"'


@pytest.mark.parametrize(("before", "after"), [("use", "off"), ("off", "use")])
def test_a_run_goes_on_after_skills_are_switched(start_agent, provider, before, after):
    agent = start_agent(skills(before))
    run = agent.run(call("ask_user", question="Which?"), "Done")
    agent.server.stop()
    run = start_agent(skills(after)).act(run, "reply", text="This")
    assert (run["status"], run["answer"], len(provider.requests)) == ("succeeded", "Done", 2)


@pytest.mark.parametrize("setting", ["use", "off"])
@pytest.mark.parametrize("has_skills_step", [True, False])
def test_a_run_of_the_first_release_goes_on_under_either_setting(start_agent, tmp_path, has_skills_step, setting):
    shutil.copytree(RELEASE / "home", tmp_path / "home")
    move_workspace(tmp_path / "home", STORED_WORKSPACE, (tmp_path / "work").resolve())
    if not has_skills_step:
        (file,) = (tmp_path / "home" / "jobs").glob("*.db")
        with closing(sqlite3.connect(file, isolation_level=None)) as database:
            assert database.execute("DELETE FROM operation_outputs WHERE function_name = 'skills'").rowcount
            # The steps move up in two statements, so that no two share a number on the way.
            database.execute("UPDATE operation_outputs SET function_id = -function_id")
            database.execute("UPDATE operation_outputs SET function_id = -function_id - 1")
    assert_holds(start_agent(skills(setting)), json.loads((RELEASE / "stored.json").read_bytes()), runs_go_on=True)


def test_a_run_goes_on_after_a_server_of_its_tools_is_removed(start_agent, provider):
    """Calls that only read run together, so all three are made before the first failure is counted."""
    command = f"command = {json.dumps(sys.executable)}\nargs = [{json.dumps(str(PLUGINS / 'mcp_server.py'))}]"
    agent = start_agent(f"[mcp.own]\n{command}\ntrusted = true")
    run = agent.run([call("own__divide", a=1, b=0)] * 3, "Done")
    assert run["status"] == "needs_input"
    agent.server.stop()
    run = start_agent().act(run, "reply", text="Stop")
    assert (run["status"], run["answer"], len(provider.requests)) == ("succeeded", "Done", 2)
