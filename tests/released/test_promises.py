"""What was written against a release, or stored by one, keeps working. Never edit a release's folder."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.agent import Agent
from tests.support.state import STORED_WORKSPACE, assert_holds, move_workspace

each_release = pytest.mark.parametrize(
    "release",
    [file.parent for file in sorted(Path(__file__).parent.glob("*/openapi.json"))],
    ids=lambda path: path.name,
)
_PROSE = ("description", "summary", "title", "example", "examples", "operationId", "tags", "info", "required")


def facts_of(node, path=()):
    """Every route, parameter, field, type and limit, as a path. The order of a list does not count."""
    if isinstance(node, dict):
        for name, value in node.items():
            if name not in _PROSE or path[-1:] == ("properties",):
                yield from facts_of(value, (*path, name))
    elif isinstance(node, list):
        for item in node:
            yield from facts_of(item, (*path, item.get("name", "") if isinstance(item, dict) else ""))
    else:
        yield *path, node
    if path and not isinstance(node, list):
        yield path


def demands_of(description):
    """What a request must hold."""
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            yield path, method, None
            yield from ((path, method, one["name"]) for one in operation.get("parameters", ()) if one.get("required"))
            for body in operation.get("requestBody", {}).get("content", {}).values():
                yield from ((path, method, name) for name in body.get("schema", {}).get("required", ()))


@each_release
def test_the_api_has_lost_nothing_and_demands_nothing_new(gateway, release):
    old, new = json.loads((release / "openapi.json").read_bytes()), gateway.http.get("/openapi.json").json()
    assert set(facts_of(old)) - set(facts_of(new)) == set()
    before = set(demands_of(old))
    assert [one for one in demands_of(new) if (*one[:2], None) in before and one not in before] == []


@each_release
def test_a_state_folder_opens_whole_and_its_waiting_run_goes_on(release, tmp_path, provider, request):
    shutil.copytree(release / "home", tmp_path / "home")
    move_workspace(tmp_path / "home", STORED_WORKSPACE, (tmp_path / "work").resolve())
    request.addfinalizer((agent := Agent(tmp_path, provider)).server.stop)
    assert_holds(agent, json.loads((release / "stored.json").read_bytes()), runs_go_on=True)
