"""Offers a small model only the few tools that fit the task and the state."""

import re
from collections.abc import Collection

from agent.tools import Tool
from agent.tools.tool import FEW_TOOLS
from agent.trace import Step
from bridges.work.words import terms_of, words_of

_ADDRESS = re.compile(r"(https?)://\S+")
_FILE_NAME = re.compile(r"\b[\w./-]*\w(\.[A-Za-z]\w{0,6})\b")
_VAGUE = {"file", "text", "get", "data"}


def suffixes_in(text: str) -> set[str]:
    return {suffix.lower() for suffix in _FILE_NAME.findall(_ADDRESS.sub(" ", text))}


def select(tools: list[Tool], request: str, steps: list[Step], most: int, favoured: Collection[str] = ()) -> list[Tool]:
    """In the order of `tools`, so that the prompt changes as little as it can. Few are offered only if they fit."""
    if len(tools) <= most and most > FEW_TOOLS:
        return tools
    suffixes, prose = suffixes_in(request), _FILE_NAME.sub(" ", _ADDRESS.sub(r"\1", request))
    wanted, last = terms_of(prose) - _VAGUE, next((step for step in reversed(steps) if step.tool), None)
    advice = last.verdict.suggested_fix if last and last.verdict else ""
    # A file that the task names, or that a listing or a search has shown, is there to be read.
    has_text = bool(suffixes - {suffix for tool in tools for suffix in tool.suffixes})
    has_text |= bool(last and last.tool in ("list_files", "search_files"))

    def score(tool: Tool) -> float:
        points = (
            2 * len(wanted & terms_of(f"{tool.name} {tool.keywords}")) + len(wanted & terms_of(tool.description)) / 2
        )
        if tool.suffixes:
            points = points + 3 if suffixes & set(tool.suffixes) else points / (4 if suffixes else 2)
        points += 6 * (tool.name in request or tool.name in advice) + 3 * (tool.name in favoured)
        points += 3 * bool(last and last.failure and last.tool == tool.name)
        return points + 3 * bool(has_text and tool.name == "read_code_file")

    scores = {tool.name: score(tool) for tool in tools}
    best = sorted(scores, key=lambda name: -scores[name])[:most]
    if most > FEW_TOOLS:
        return [tool for tool in tools if tool.name in best]
    least = 0 if len(tools) <= most else max(2, scores[best[0]] / 3)
    fitting = [name for name in best if scores[name] >= least] or best
    named = set(re.findall(r"\w+", advice + "".join(re.findall("`.+?`", last.observation if last else "")))) | {
        *words_of(prose)
    }
    return [tool.without(set(tool.rare) - named) for tool in tools if tool.name in fitting]
