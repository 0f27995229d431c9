"""This module walks a project's own files, as Git would see them."""

import os
from collections.abc import Iterator
from pathlib import Path

from adapters.limited import LimitExceeded, run_limited_blocking
from agent.ignore_rules import IgnoreFile, find_ignored
from agent.policy import GENERATED_FOLDERS, Policy
from agent.trace import Failure, ToolError
from bridges.text.decoding import decode_text

MAX_IGNORE_FILE_BYTES = 1_000_000
MAX_PATHS_PER_CALL = 200
"""Names are matched in batches, so that an ordinary folder of any size stays within the worker's limit of time."""


def iter_project_files(policy: Policy, root: Path) -> Iterator[Path]:
    """Yield the files beneath `root` that Git would not ignore and that policy allows. Links are not followed."""
    stack = [(root, _read_ignore_files_above(root, policy.workspace))]
    while stack:
        path, outer_ignore_files = stack.pop()
        if not _is_allowed(policy, path):
            continue
        try:
            if path.is_file():
                yield path
            elif path == root or path.name not in GENERATED_FOLDERS:
                ignore_files = outer_ignore_files + _read_ignore_file(path)
                # The names are pushed in reverse, so that they leave the stack in alphabetical order.
                entries = [path / name for name in sorted(os.listdir(path), reverse=True)]  # noqa: PTH208
                stack += [(entry, ignore_files) for entry in _drop_ignored(entries, ignore_files)]
        except OSError:
            continue


def _is_allowed(policy: Policy, path: Path) -> bool:
    """Return whether policy allows the path, it is not a link, and its name is valid Unicode."""
    try:
        # Encoding raises for a name that holds undecodable bytes, which could be neither stored nor sent.
        return policy.path(str(path).encode().decode()) == path
    except (ToolError, OSError, UnicodeError):
        return False


def _read_ignore_files_above(root: Path, workspace: Path) -> list[IgnoreFile]:
    """Return the ignore files that apply to `root` from the folders above it, the outermost first."""
    ignore_files = _read_ignore_file(workspace, ".git/info/exclude")
    for folder in reversed(root.parents):
        if folder.is_relative_to(workspace):
            ignore_files += _read_ignore_file(folder)
    return ignore_files


def _read_ignore_file(folder: Path, name: str = ".gitignore") -> list[IgnoreFile]:
    """Return a list that holds the folder's ignore file, or an empty list if it has none."""
    file = folder / name
    if not file.is_file():
        return []
    if file.stat().st_size > MAX_IGNORE_FILE_BYTES:
        message = f"The {name} in {folder.name} is over {MAX_IGNORE_FILE_BYTES // 10**6} MB."
        raise ToolError(Failure.PARSE_ERROR, message, "Shorten it.")
    prefix = folder.as_posix().removesuffix("/") + "/"
    return [IgnoreFile(prefix, decode_text(file.read_bytes()))]


def _drop_ignored(entries: list[Path], ignore_files: list[IgnoreFile]) -> list[Path]:
    """Return the entries of one folder that Git would not ignore."""
    if not ignore_files:
        return entries
    names = [_format_for_matching(entry) for entry in entries]
    ignored: set[str] = set()
    try:
        for start in range(0, len(names), MAX_PATHS_PER_CALL):
            ignored |= run_limited_blocking(find_ignored, names[start : start + MAX_PATHS_PER_CALL], ignore_files)
    except LimitExceeded as error:
        message = f"Matching the .gitignore patterns against the folder {entries[0].parent.name} {error}."
        raise ToolError(Failure.PARSE_ERROR, message, "Simplify the pattern that has many wildcards.") from None
    return [entry for entry, name in zip(entries, names, strict=True) if name not in ignored]


def _format_for_matching(path: Path) -> str:
    """Return the path with forward slashes, and with one at its end if it is a folder."""
    if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir can raise)
        return f"{path.as_posix()}/"
    return path.as_posix()
