"""Offers a small model only the few tools that fit the task and the state."""

import re
from collections.abc import Collection
from dataclasses import replace

from agent.text import FILE_NAME_PATTERN, URL_PATTERN, suffixes_in
from agent.tools import Tool
from agent.tools.tool import FEW_TOOLS
from agent.trace import Step
from bridges.text.words import terms_of, words_of

_PLAIN_PATH = re.compile(r"\w[\w./-]*[,;:?!]?")
_VAGUE = {"file", "text", "get", "data"}
_TEXT_FORMS = {"json", "yaml", "toml", "readme"}
_GENERAL = ("list_files", "search_files", "read_code_file")
"""Offered when nothing else fits."""


def select(tools: list[Tool], request: str, steps: list[Step], most: int, favoured: Collection[str] = ()) -> list[Tool]:
    """In the order of `tools`, so that the prompt changes as little as it can. Few are offered only if they fit."""
    if len(tools) <= most and most > FEW_TOOLS:
        return tools
    suffixes, prose = suffixes_in(request), FILE_NAME_PATTERN.sub(" ", URL_PATTERN.sub(r"\1", request))
    wanted, last = terms_of(prose) - _VAGUE, next((step for step in reversed(steps) if step.tool), None)
    advice = last.verdict.suggested_fix if last and last.verdict else ""
    # A file that the task names, or that a listing or a search has shown, is there to be read.
    has_text = bool(suffixes - {suffix for tool in tools for suffix in tool.suffixes})
    has_text |= bool(last and last.tool in ("list_files", "search_files"))
    has_text |= bool(wanted & _TEXT_FORMS)
    covered: set[str] = set()

    def score(tool: Tool) -> float:
        """What a better tool has covered counts for less, so that each part of a task gets one."""
        own, described = terms_of(f"{tool.name} {tool.keywords}"), terms_of(tool.description)
        points = sum((2 * (term in own) + (term in described) / 2) / (1 + (term in covered)) for term in wanted)
        if kinds := suffixes & set(tool.suffixes):
            points += 1.5 if kinds <= covered else 3
        elif tool.suffixes:
            points /= 4 if suffixes else 2
        points *= not tool.topic or bool(wanted & terms_of(tool.topic))
        points += 6 * (tool.name in request or tool.name in advice) + 3 * (tool.name in favoured)
        points += 3 * bool(last and last.failure and last.tool == tool.name)
        return points + 3 * bool(has_text and tool.name == "read_code_file") + (tool.name in _GENERAL) / 10

    scores, left = dict[str, float](), list(tools)
    while left and len(scores) < most:
        left.remove(best := max(left, key=score))
        scores[best.name] = score(best)
        covered |= terms_of(f"{best.name} {best.keywords} {best.description}") | set(best.suffixes)
    if most > FEW_TOOLS:
        return [tool for tool in tools if tool.name in scores]
    least = 0 if len(tools) <= most else max(2, max(scores.values(), default=0) / 4)
    fitting = [name for name in scores if scores[name] >= least] or list(scores)
    named = {*re.findall(r"\w+", advice + "".join(re.findall("`.+?`", last.observation if last else "")))}
    named |= {word + ending for word in words_of(prose) for ending in ("", "s")}
    named |= {"path"} if suffixes or "/" in prose or wanted & {"folder", "directory"} else set()
    offered = [tool.without(set(tool.rare) - named) for tool in tools if tool.name in fitting]
    files = [found["name"] for found in FILE_NAME_PATTERN.finditer(URL_PATTERN.sub(" ", request))]
    is_plain = all(_PLAIN_PATH.fullmatch(word) for word in request.split() if FILE_NAME_PATTERN.search(word))
    return [_for_files(tool, files) for tool in offered] if files and is_plain and not last else offered


def _for_files(tool: Tool, files: list[str]) -> Tool:
    """A small model's first call has such things as path/to/README.md unless it is held to the task's names."""
    properties = tool.parameters.get("properties", {})
    if "read" not in tool.permissions or "path" not in properties:
        return tool
    choices = [
        *dict.fromkeys(files),
        *([default] if (default := properties["path"].get("default")) is not None else []),
    ]
    narrowed = properties | {"path": properties["path"] | {"enum": choices}}
    return replace(tool, parameters=tool.parameters | {"properties": narrowed})
