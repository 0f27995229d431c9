"""This module applies Git's rules for ignoring files.

A pattern can backtrack without end, so only a worker with limited time calls this module.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

MAX_CACHED_FILES = 32


class IgnoreFile(NamedTuple):
    """This class holds one file of patterns, such as a `.gitignore`."""

    folder: str
    """The folder that the patterns apply to. It is written with forward slashes, and ends with one."""
    text: str


def find_ignored(paths: list[str], ignore_files: list[IgnoreFile]) -> set[str]:
    """Return the paths that Git would ignore.

    A folder's path must end with a slash. `ignore_files` runs from the outermost folder to the innermost.
    """
    innermost_first = [(file.folder, _compile_patterns(file.text)) for file in reversed(ignore_files)]
    return {path for path in paths if _is_ignored(path, innermost_first)}


def _is_ignored(path: str, specs: list[tuple[str, GitIgnoreSpec]]) -> bool:
    """Return the verdict of the first spec that has a pattern for the path."""
    for folder, spec in specs:
        is_ignored = spec.check_file(path.removeprefix(folder)).include
        if is_ignored is not None:
            return is_ignored
    return False


@lru_cache(maxsize=MAX_CACHED_FILES)
def _compile_patterns(text: str) -> GitIgnoreSpec:
    patterns: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError):  # Git skips a bad pattern too.
            patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
    # pathspec would take RE2 because it is installed, and RE2 refuses a file with very many patterns.
    return GitIgnoreSpec(patterns, backend="simple")
