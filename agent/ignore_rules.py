"""Git's rules for ignoring files. A pattern can backtrack without end, so a limited worker calls this module."""

from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec


class Rules(NamedTuple):
    """One file of patterns."""

    folder: str
    """The folder that the patterns apply to, with forward slashes, and one at its end."""
    text: str


def find_ignored(paths: list[str], rules: list[Rules]) -> set[str]:
    """A folder's path ends with a slash. The last rules that have a say about a path decide."""
    nearest_first = [(one.folder, _compile(one.text)) for one in reversed(rules)]
    ignored = set()
    for path in paths:
        verdicts = (spec.check_file(path.removeprefix(folder)).include for folder, spec in nearest_first)
        if next((verdict for verdict in verdicts if verdict is not None), False):
            ignored.add(path)
    return ignored


@lru_cache(maxsize=32)
def _compile(text: str) -> GitIgnoreSpec:
    patterns: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError):  # Git skips a bad pattern too.
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)
