"""A project's own files."""

import os
from collections.abc import Iterator
from pathlib import Path

from adapters.limited import LimitExceeded, run_limited_blocking
from agent.ignore_rules import Rules, find_ignored
from agent.policy import GENERATED_FOLDERS, Policy
from agent.trace import Failure, ToolError
from bridges.text.decoding import decode_text

MAX_RULES_BYTES = 1_000_000
MAX_PATHS_PER_CALL = 200
"""Names are matched in batches, so that an honest folder of any size stays within the worker's limit of time."""


def project_files(policy: Policy, root: Path) -> Iterator[Path]:
    """Those beneath `root` that Git would not ignore, and that policy allows. Links are not followed."""
    rules = _read_rules(policy.workspace, ".git/info/exclude")
    for folder in reversed(root.parents):
        if folder.is_relative_to(policy.workspace):
            rules += _read_rules(folder)
    waiting = [(root, rules)]
    while waiting:
        path, rules = waiting.pop()
        if not _is_allowed(policy, path):
            continue
        try:
            if path.is_file():
                yield path
            elif path == root or path.name not in GENERATED_FOLDERS:
                inner = rules + _read_rules(path)
                entries = [path / name for name in sorted(os.listdir(path), reverse=True)]  # noqa: PTH208
                waiting += [(entry, inner) for entry in _without_ignored(entries, inner)]
        except OSError:
            continue


def _is_allowed(policy: Policy, path: Path) -> bool:
    try:
        return policy.path(str(path).encode().decode()) == path
    except (ToolError, OSError, UnicodeError):
        return False


def _read_rules(folder: Path, name: str = ".gitignore") -> list[Rules]:
    file = folder / name
    if not file.is_file():
        return []
    if file.stat().st_size > MAX_RULES_BYTES:
        message = f"The {name} in {folder.name} is over {MAX_RULES_BYTES // 10**6} MB."
        raise ToolError(Failure.PARSE_ERROR, message, "Shorten it.")
    return [Rules(folder.as_posix().removesuffix("/") + "/", decode_text(file.read_bytes()))]


def _without_ignored(entries: list[Path], rules: list[Rules]) -> list[Path]:
    if not rules:
        return entries
    names = [entry.as_posix() + ("/" if os.path.isdir(entry) else "") for entry in entries]  # noqa: PTH112
    ignored: set[str] = set()
    try:
        for start in range(0, len(names), MAX_PATHS_PER_CALL):
            ignored |= run_limited_blocking(find_ignored, names[start : start + MAX_PATHS_PER_CALL], rules)
    except LimitExceeded as error:
        message = f"Matching the .gitignore patterns against the folder {entries[0].parent.name} {error}."
        raise ToolError(Failure.PARSE_ERROR, message, "Simplify the pattern that has many wildcards.") from None
    return [entry for entry, name in zip(entries, names, strict=True) if name not in ignored]
