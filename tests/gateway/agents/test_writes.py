"""Code that can write only in the workspace can change only the settings files that are reached through it."""

import sys
import time

import pytest

from gateway.agents.writes import AgentWrites


@pytest.mark.skipif(sys.platform == "win32", reason="Windows needs a privilege for links")
def test_a_file_counts_if_any_link_to_it_is_in_the_workspace_and_only_while_code_runs(tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    (tmp_path / "outside").mkdir()
    (work / "way").symlink_to(tmp_path / "outside")
    (tmp_path / "linked.toml").symlink_to(work / "way" / "a.toml")
    (tmp_path / "circle").symlink_to(tmp_path / "circle")
    paths = [work / "a.toml", tmp_path / "linked.toml", tmp_path / "outside" / "a.toml", tmp_path / "circle"]
    writes = AgentWrites(work)
    before = time.monotonic()
    assert not writes.may_have_changed(paths[0], before)

    with writes.in_workspace.during():
        assert [writes.may_have_changed(path, before) for path in paths] == [True, True, False, False]

    assert writes.may_have_changed(paths[0], before)
    assert not writes.may_have_changed(paths[0], time.monotonic() + 1)
