"""This module chooses the tools that a model is offered, when it cannot be offered them all.

Each tool is scored against the request and the last step, and the best are taken one at a time. A small model gets
only the tools that fit well, with their schemas narrowed to what the request names.
"""

from collections.abc import Collection

from agent.loop.offer.narrowing import narrow
from agent.loop.offer.table_tools import select_table_tools
from agent.loop.task.inputs import Inputs
from agent.loop.task.wording import Wording
from agent.tools import Tool
from agent.tools.tool import FEW_TOOLS
from agent.trace import Step
from bridges.text.words import extract_terms

_VAGUE_TERMS = {"file", "text", "get", "data"}
_TEXT_FORMAT_TERMS = {"json", "yaml", "toml", "readme"}
_FALLBACK_TOOLS = ("list_files", "search_files", "read_code_file")
"""These tools win a tie, so they are offered when nothing else fits."""

_KEYWORD_POINTS = 2
_DESCRIPTION_POINTS = 0.5
_SUFFIX_POINTS = 3
_MENTIONED_POINTS = 6
_FAVOURED_POINTS = 3
_JUST_FAILED_POINTS = 3
_TEXT_READER_POINTS = 3
_FALLBACK_POINTS = 0.1
MIN_FITTING_POINTS = 2
MIN_SHARE_OF_BEST_SCORE = 0.25


def select(
    tools: list[Tool],
    request: str,
    steps: list[Step],
    max_tools: int,
    favoured: Collection[str] = (),
    inputs: Inputs | None = None,
) -> list[Tool]:
    """Return at most `max_tools` tools that fit the request. `favoured` names those that the run's skills call for.

    The result keeps the order of `tools`, so that the prompt changes as little as it can from turn to turn.
    """
    is_small_model = max_tools <= FEW_TOOLS
    if len(tools) <= max_tools and not is_small_model:
        return tools
    wording = Wording(request, inputs or Inputs())
    needs = _Needs(tools, wording, steps, favoured)
    if is_small_model and wording.is_about_one_table:
        table_tools = select_table_tools(tools, wording, steps, max_tools)
        if table_tools:
            return [narrow(tool, wording, needs.last_call) for tool in table_tools]
    scores = _pick_best_tools(tools, needs, max_tools)
    if not is_small_model:
        return [tool for tool in tools if tool.name in scores]

    if len(tools) > max_tools:
        scores = _drop_poor_fits(scores)
    return [narrow(tool, wording, needs.last_call) for tool in tools if tool.name in scores]


class _Needs:
    """This class holds what the request and the last call say about the tools that are needed next."""

    def __init__(self, tools: list[Tool], wording: Wording, steps: list[Step], favoured: Collection[str]) -> None:
        self.last_call = next((step for step in reversed(steps) if step.tool), None)
        self._request = wording.request
        self._favoured = favoured
        self._suffixes = wording.suffixes
        self._terms = wording.terms - _VAGUE_TERMS
        self._suggested_fix = ""
        if self.last_call and self.last_call.verdict:
            self._suggested_fix = self.last_call.verdict.suggested_fix
        self._needs_text_reader = self._has_text_to_read(tools)

    def score(self, tool: Tool, covered: set[str]) -> float:
        """Return how well the tool fits. `covered` holds the terms and suffixes of the tools chosen so far."""
        points = self._score_relevance(tool, covered)
        if tool.name in self._request or tool.name in self._suggested_fix:
            points += _MENTIONED_POINTS
        if tool.name in self._favoured:
            points += _FAVOURED_POINTS
        if self.last_call and self.last_call.failure and self.last_call.tool == tool.name:
            points += _JUST_FAILED_POINTS
        if self._needs_text_reader and tool.name == "read_code_file":
            points += _TEXT_READER_POINTS
        if tool.name in _FALLBACK_TOOLS:
            points += _FALLBACK_POINTS
        return points

    def _score_relevance(self, tool: Tool, covered: set[str]) -> float:
        """Return the points for the terms and file suffixes that the request shares with the tool.

        A term or suffix that a better tool has covered counts half, so that each part of a task gets a tool.
        """
        if tool.topic and not self._terms & extract_terms(tool.topic):
            return 0
        keyword_terms = extract_terms(f"{tool.name} {tool.keywords}")
        description_terms = extract_terms(tool.description)
        points = 0.0
        for term in self._terms:
            weight = 0.5 if term in covered else 1
            if term in keyword_terms:
                points += weight * _KEYWORD_POINTS
            if term in description_terms:
                points += weight * _DESCRIPTION_POINTS
        shared_suffixes = self._suffixes & set(tool.suffixes)
        if shared_suffixes:
            weight = 0.5 if shared_suffixes <= covered else 1
            return points + weight * _SUFFIX_POINTS
        if tool.suffixes:
            # The tool is for a kind of file that the request does not name. It fits even less if another kind is named.
            return points / 4 if self._suffixes else points / 2
        return points

    def _has_text_to_read(self, tools: list[Tool]) -> bool:
        """Return whether the request names a text file, or a listing or a search has just shown some."""
        specialized_suffixes = {suffix for tool in tools for suffix in tool.suffixes}
        if self._suffixes - specialized_suffixes or self._terms & _TEXT_FORMAT_TERMS:
            return True
        return self.last_call is not None and self.last_call.tool in ("list_files", "search_files")


def _pick_best_tools(tools: list[Tool], needs: _Needs, max_tools: int) -> dict[str, float]:
    """Take the best remaining tool until there are `max_tools`, and return the score of each by its name."""
    scores: dict[str, float] = {}
    covered: set[str] = set()
    remaining = list(tools)
    while remaining and len(scores) < max_tools:
        best = max(remaining, key=lambda tool: needs.score(tool, covered))
        remaining.remove(best)
        scores[best.name] = needs.score(best, covered)
        covered.update(extract_terms(f"{best.name} {best.keywords} {best.description}"), best.suffixes)
    return scores


def _drop_poor_fits(scores: dict[str, float]) -> dict[str, float]:
    """Return the scores without those that are low or far behind the best. If all of them are low, all stay."""
    best_score = max(scores.values(), default=0)
    min_score = max(MIN_FITTING_POINTS, best_score * MIN_SHARE_OF_BEST_SCORE)
    good_fits = {name: score for name, score in scores.items() if score >= min_score}
    return good_fits or scores
