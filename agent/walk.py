"""A project's own files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from agent.policy import NOT_THE_USERS, Policy
from agent.trace import ToolError
from bridges.work.text import decode_text

Rules = list[tuple[Path, GitIgnoreSpec]]


def project_files(policy: Policy, root: Path) -> Iterator[Path]:
    """Those beneath `root` that Git would not ignore, and that policy allows. Links are not followed."""
    rules = _rules(policy.workspace, ".git/info/exclude")
    for folder in reversed(root.parents):
        rules += _rules(folder) if folder.is_relative_to(policy.workspace) else []
    waiting = [(root, rules)]
    while waiting:
        path, rules = waiting.pop()
        with suppress(ToolError, OSError, UnicodeError):
            if policy.path(str(path).encode().decode()) != path or (path != root and _is_ignored(path, rules)):
                continue
            if path.is_file():
                yield path
            elif path == root or path.name not in NOT_THE_USERS:
                inner = rules + _rules(path)
                waiting += [(path / name, inner) for name in sorted(os.listdir(path), reverse=True)]  # noqa: PTH208


def _rules(folder: Path, name: str = ".gitignore") -> Rules:
    if not (file := folder / name).is_file():
        return []
    patterns: list[Any] = []
    for line in decode_text(file.read_bytes()).splitlines():
        with suppress(ValueError):  # Git skips a bad pattern too.
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return [(folder, GitIgnoreSpec(patterns))]


def _is_ignored(path: Path, rules: Rules) -> bool:
    """The nearest file that has a say decides."""
    slash = "/" * path.is_dir()
    verdicts = (
        spec.check_file(path.relative_to(folder).as_posix() + slash).include for folder, spec in reversed(rules)
    )
    return next((verdict for verdict in verdicts if verdict is not None), False)
