"""What a project's manifests declare. A file can make its parser slow, so a limited worker calls this module."""

import json
import re
import tomllib
from collections.abc import Callable

Found = tuple[list[str], list[str]]
"""Dependencies and entry points."""


def _pyproject(text: str) -> Found:
    document = tomllib.loads(text)
    project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    lines = [*project.get("dependencies", []), *(name for name in poetry.get("dependencies", {}) if name != "python")]
    scripts = project.get("scripts", {}) | poetry.get("scripts", {})
    return _requirements("\n".join(lines))[0], [f"{name} = {target}" for name, target in scripts.items()]


def _requirements(text: str) -> Found:
    return re.findall(r"^[ \t]*([A-Za-z0-9][\w.-]*+)(?![+:])", text, re.MULTILINE), []


def _package(text: str) -> Found:
    package = json.loads(text)
    programs = package.get("bin", {})
    entries = [package.get("main"), *(programs.values() if isinstance(programs, dict) else [programs])]
    entries += [f"npm run {name}" for name in package.get("scripts", {})]
    return [*package.get("dependencies", {}), *package.get("devDependencies", {})], list(filter(None, entries))


def _matching(pattern: str) -> Callable[[str], Found]:
    return lambda text: (re.findall(pattern, text, re.MULTILINE), [])


MANIFESTS: dict[str, Callable[[str], Found]] = {
    "pyproject.toml": _pyproject,
    "requirements*.txt": _requirements,
    "package.json": _package,
    "Cargo.toml": lambda text: (list(tomllib.loads(text).get("dependencies", {})), []),
    "composer.json": lambda text: (list(json.loads(text).get("require", {})), []),
    "go.mod": _matching(r"^(?:require)?[ \t]+(\S+) v\d"),
    "Gemfile": _matching(r"^[ \t]*gem ['\"]([^'\"]+)"),
    "pom.xml": _matching(r"</groupId>\s*<artifactId>([^<]+)"),
    "build.gradle*": _matching(r"(?:mplementation|api)[ (]['\"]([^:'\"]+:[^:'\"]+)"),
    "*.csproj": _matching(r'PackageReference Include="([^"]+)'),
}


def read_manifest(kind: str, text: str) -> Found:
    """`kind` is a key of `MANIFESTS`."""
    return MANIFESTS[kind](text)
