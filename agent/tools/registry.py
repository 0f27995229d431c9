"""The tools that packages bring."""

import re
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType

from agent.tools.tool import Tool

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def load_tools() -> tuple[dict[str, Tool], dict[str, str]]:
    """The tools by name, and what is wrong with each entry point that is broken. It imports them, so it blocks."""
    tools: dict[str, Tool] = {}
    problems = {}
    for point in sorted(entry_points(group="hobgate.tools"), key=lambda point: _owner(point) != "hobgate"):
        try:
            found = _tools_in(point.load())
            if bad := [tool.name for tool in found if tool.name in tools or not NAME.fullmatch(tool.name)]:
                raise ValueError(f"the name '{bad[0]}' is taken, or is not one that models accept")
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            problems[point.name] = f"The tools '{point.name}' of the package {_owner(point)} are broken ({cause})."
        else:
            tools |= {tool.name: replace(tool, owner=tool.owner or _owner(point)) for tool in found}
    return tools, problems


def _tools_in(given: object) -> list[Tool]:
    members = vars(given).values() if isinstance(given, ModuleType) else given if isinstance(given, list) else [given]
    if not (found := [member for member in members if isinstance(member, Tool)]):
        raise TypeError("it must name a function with @tool, a list of them, or a module that has some")
    return found


def _owner(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module
