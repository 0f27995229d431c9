"""This module loads the tools that installed packages register under the entry point `hobgate.tools`."""

import re
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType

from agent.tools.tool import Tool

_TOOL_NAME_PATTERN = re.compile(r"[A-Za-z0-9_-]{1,64}")


def load_tools() -> tuple[dict[str, Tool], dict[str, str]]:
    """Return the tools by name, and the problem with each entry point that is broken.

    This function blocks, since it imports the tools' modules.
    """
    tools: dict[str, Tool] = {}
    problems = {}
    # Hobgate's own tools load first, so that no other package can take one of their names.
    points = sorted(entry_points(group="hobgate.tools"), key=lambda point: _get_package_name(point) != "hobgate")
    for point in points:
        package = _get_package_name(point)
        try:
            new_tools = _collect_tools(point.load())
            _check_names(new_tools, tools)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            problems[point.name] = f"The tools '{point.name}' of the package {package} are broken ({cause})."
            continue
        for tool in new_tools:
            tools[tool.name] = replace(tool, owner=tool.owner or package)
    return tools, problems


def _collect_tools(target: object) -> list[Tool]:
    """Return the tools in an entry point's target, which is a module, a list or one tool."""
    if isinstance(target, ModuleType):
        members = list(vars(target).values())
    elif isinstance(target, list):
        members = target
    else:
        members = [target]
    tools = [member for member in members if isinstance(member, Tool)]
    if not tools:
        raise TypeError("it must name a function with @tool, a list of them, or a module that has some")
    return tools


def _check_names(new_tools: list[Tool], loaded_tools: dict[str, Tool]) -> None:
    for tool in new_tools:
        if tool.name in loaded_tools or not _TOOL_NAME_PATTERN.fullmatch(tool.name):
            raise ValueError(f"the name '{tool.name}' is taken, or is not one that models accept")


def _get_package_name(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module
