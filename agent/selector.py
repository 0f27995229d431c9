"""Offers a small model only the few tools that fit the task and the state."""

import re

from agent.tools import Tool
from agent.trace import Step

_FILE_NAME = re.compile(r"\b[\w./-]*\w\.[A-Za-z]\w{0,4}\b")
_COMMON = {
    "a",
    "an",
    "and",
    "the",
    "of",
    "to",
    "in",
    "it",
    "is",
    "that",
    "with",
    "for",
    "or",
    "what",
    "its",
    "any",
    "text",
}


def select(tools: list[Tool], request: str, steps: list[Step], most: int) -> list[Tool]:
    """In the order of `tools`, so that the prompt changes as little as it can. Few are offered only if they fit."""
    if len(tools) <= most:
        return tools
    wanted, names_a_file = _words(request), bool(_FILE_NAME.search(request))
    last = next((step for step in reversed(steps) if step.tool), None)
    advice = last.verdict.suggested_fix if last and last.verdict else ""

    def score(tool: Tool) -> float:
        points = 2 * len(wanted & _words(f"{tool.name} {tool.keywords}")) + len(wanted & _words(tool.description)) / 2
        points += 4 * (tool.name in request or tool.name in advice) + 3 * bool(
            last and last.failure and last.tool == tool.name
        )
        # A file that the task names, or that a listing or a search has shown, is there to be read.
        has_file = names_a_file or bool(last and last.tool in ("list_files", "search_files"))
        return points + 3 * (has_file and tool.name == "read_code_file")

    scores = {tool.name: score(tool) for tool in tools}
    best = sorted(scores, key=lambda name: -scores[name])[:most]
    fitting = [name for name in best if scores[name] >= 2 or most > 8] or best
    return [tool for tool in tools if tool.name in fitting]


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower()) if word not in _COMMON}
