"""This module reads what a project's manifests declare, such as `pyproject.toml` and `package.json`.

A file can make its parser slow, so only a worker with limited time calls this module.
"""

import json
import re
import tomllib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

_REQUIREMENT_NAME = r"^[ \t]*([A-Za-z0-9][\w.-]*+)(?![+:])"
"""This matches the package's name at the start of a requirement, unless it is the scheme of a URL."""


class Declarations(NamedTuple):
    """This class holds what one manifest declares."""

    dependencies: list[str]
    entry_points: list[str]


def _read_pyproject(text: str) -> Declarations:
    """Read both the standard `[project]` table and Poetry's own."""
    document = tomllib.loads(text)
    project = document.get("project", {})
    poetry = document.get("tool", {}).get("poetry", {})
    requirements = list(project.get("dependencies", []))
    requirements += [name for name in poetry.get("dependencies", {}) if name != "python"]
    scripts = project.get("scripts", {}) | poetry.get("scripts", {})
    return Declarations(
        dependencies=re.findall(_REQUIREMENT_NAME, "\n".join(requirements), re.MULTILINE),
        entry_points=[f"{name} = {target}" for name, target in scripts.items()],
    )


def _read_package_json(text: str) -> Declarations:
    package = json.loads(text)
    entry_points = [package.get("main")]
    programs = package.get("bin", {})
    if isinstance(programs, dict):
        entry_points += programs.values()
    else:
        entry_points.append(programs)
    entry_points += [f"npm run {name}" for name in package.get("scripts", {})]
    return Declarations(
        dependencies=[*package.get("dependencies", {}), *package.get("devDependencies", {})],
        entry_points=[entry_point for entry_point in entry_points if entry_point],
    )


def _read_cargo_toml(text: str) -> Declarations:
    return Declarations(list(tomllib.loads(text).get("dependencies", {})), [])


def _read_composer_json(text: str) -> Declarations:
    return Declarations(list(json.loads(text).get("require", {})), [])


def _read_by_pattern(pattern: str, text: str) -> Declarations:
    """Take each match of the pattern's one group as a dependency."""
    return Declarations(re.findall(pattern, text, re.MULTILINE), [])


MANIFEST_READERS: dict[str, Callable[[str], Declarations]] = {
    "pyproject.toml": _read_pyproject,
    "requirements*.txt": partial(_read_by_pattern, _REQUIREMENT_NAME),
    "package.json": _read_package_json,
    "Cargo.toml": _read_cargo_toml,
    "composer.json": _read_composer_json,
    "go.mod": partial(_read_by_pattern, r"^(?:require)?[ \t]+(\S+) v\d"),
    "Gemfile": partial(_read_by_pattern, r"^[ \t]*gem ['\"]([^'\"]+)"),
    "pom.xml": partial(_read_by_pattern, r"</groupId>\s*<artifactId>([^<]+)"),
    "build.gradle*": partial(_read_by_pattern, r"(?:mplementation|api)[ (]['\"]([^:'\"]+:[^:'\"]+)"),
    "*.csproj": partial(_read_by_pattern, r'PackageReference Include="([^"]+)'),
}
"""The reader for each kind of manifest, by the glob that its file's name matches."""


def read_manifest(glob: str, text: str) -> Declarations:
    """Return what the manifest declares. `glob` is the key of `MANIFEST_READERS` that its file's name matches."""
    return MANIFEST_READERS[glob](text)
