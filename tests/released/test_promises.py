"""What was written against a release, or stored by one, keeps working. Never edit a release's folder."""

import json
import shutil
from pathlib import Path

import pytest

from tests.released.interface import accepts_every_call, describe, describe_interface, is_enum_constructor
from tests.support.agent import Agent
from tests.support.state import STORED_WORKSPACE, assert_holds, move_workspace

each_release = pytest.mark.parametrize(
    "release",
    [file.parent for file in sorted(Path(__file__).parent.glob("*/openapi.json"))],
    ids=lambda path: path.name,
)
_PROSE = ("description", "summary", "title", "example", "examples", "operationId", "tags", "info", "required")


def with_references_resolved(description):
    """Put each schema in the place of its `$ref`. A schema's name is not on the wire, so it may change."""
    schemas = description["components"]["schemas"]

    def resolve(node, within):
        if isinstance(node, list):
            return [resolve(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        resolved = {name: resolve(value, within) for name, value in node.items() if name != "$ref"}
        name = node.get("$ref", "").removeprefix("#/components/schemas/")
        if name and name not in within:
            return resolve(schemas[name], (*within, name)) | resolved
        return resolved

    return resolve(description | {"components": description["components"] | {"schemas": {}}}, ())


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
    old = with_references_resolved(json.loads((release / "openapi.json").read_bytes()))
    new = with_references_resolved(gateway.http.get("/openapi.json").json())
    assert set(facts_of(old)) - set(facts_of(new)) == set()
    before = set(demands_of(old))
    assert [one for one in demands_of(new) if (*one[:2], None) in before and one not in before] == []


@each_release
def test_the_python_interface_keeps_its_paths_names_and_arguments(release):
    released = json.loads((release / "interface.json").read_bytes())
    assert released["entry_points"].items() <= describe_interface()["entry_points"].items()
    broken = []
    for name, old_members in released["names"].items():
        new_members = describe(name)
        for member, old_parameters in old_members.items():
            if member not in new_members:
                broken.append(f"{name}.{member} is gone")
            elif is_enum_constructor(name, member) or old_parameters is None:
                continue
            elif not accepts_every_call(new_members[member], old_parameters):
                broken.append(f"{name}.{member} took {old_parameters}, and takes {new_members[member]}")
    assert broken == []


@each_release
def test_a_state_folder_opens_whole_and_its_waiting_run_goes_on(release, tmp_path, provider, request):
    shutil.copytree(release / "home", tmp_path / "home")
    move_workspace(tmp_path / "home", STORED_WORKSPACE, (tmp_path / "work").resolve())
    request.addfinalizer((agent := Agent(tmp_path, provider)).server.stop)
    assert_holds(agent, json.loads((release / "stored.json").read_bytes()), runs_go_on=True)
