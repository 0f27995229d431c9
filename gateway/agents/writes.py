"""This module notes when the agent runs what can write files unchecked: code, commands and the tools of MCP servers.

A change to a settings file in such a time is not followed, so that the agent cannot open the gate.
"""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_FOLLOWED_LINKS = 40


class _Activity:
    """This class counts the calls of one kind. The jobs' loop changes it, and another thread reads it."""

    def __init__(self) -> None:
        self._open_calls = 0
        self._ended_at = -math.inf

    @contextmanager
    def during(self) -> Iterator[None]:
        self._open_calls += 1
        try:
            yield
        finally:
            self._ended_at = time.monotonic()
            self._open_calls -= 1

    def has_run_since(self, moment: float) -> bool:
        return self._open_calls > 0 or self._ended_at >= moment


class AgentWrites:
    """This class knows when the agent could last write in its workspace, and when with all of the user's rights."""

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace.resolve()
        self.in_workspace = _Activity()
        self.anywhere = _Activity()

    def may_have_changed(self, path: Path, since: float) -> bool:
        """Return whether the agent could have changed what a path leads to since that moment. This reads the disk."""
        if self.anywhere.has_run_since(since):
            return any(map(_is_writable, _follow_links(path)))
        if self.in_workspace.has_run_since(since):
            return any(step.is_relative_to(self.workspace) for step in _follow_links(path))
        return False


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) or os.access(path.parent, os.W_OK)


def _follow_links(path: Path) -> list[Path]:
    """Return the real place of the file, and that of each symbolic link on the way to it."""
    steps = [Path(os.path.realpath(path))]
    unfollowed = [path]
    while unfollowed and len(steps) <= MAX_FOLLOWED_LINKS:
        written = unfollowed.pop()
        for part in (written, *written.parents):
            try:
                target = part.readlink()
            except (OSError, ValueError):
                continue
            link = Path(os.path.realpath(part.parent), part.name)
            if link not in steps:
                steps.append(link)
                unfollowed.append(link.parent / target)
    return steps
