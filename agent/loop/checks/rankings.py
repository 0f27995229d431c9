"""This module looks for the ways in which a small model misreads a question about the highest or the lowest."""

import re

from adapters import jsontext
from adapters.request import Json
from agent.loop.task.wording import Wording
from agent.trace import Step

_SUPERLATIVE = re.compile(r"\b(?:(?:high|low|larg|small|bigg|great)est(?: m\w+mum)?|maximum|minimum)\b", re.IGNORECASE)
_LATER_PLACE = re.compile(r"\b(second|third|fourth|fifth|runner.up)\b(?! quart)", re.IGNORECASE)
_ASKS_FOR_A_NAME = re.compile(r"\b(which|who)\b", re.IGNORECASE)


def check_rankings(wording: Wording, calls: list[Step], answer: str) -> list[str]:
    """Return a sentence for each choice that the model made itself, where a ranking should have made it."""
    rankings = [step for step in calls if step.tool == "rank_rows"]
    has_groups = any("group_by" in (step.arguments or {}) for step in calls)
    if not rankings:
        return ["The model itself chose among the groups."] if has_groups and wording.list_ranked_columns() else []
    gaps = []
    if not (wording.asks_for_single_row or has_groups):
        gaps.append("The ranking compares single rows, and the question may mean their totals.")
    if _LATER_PLACE.search(wording.prose):
        gaps.append("The model itself chose the place in the ranking.")
    if len(_SUPERLATIVE.findall(wording.question)) > len(rankings):
        gaps.append("The question has more rankings than the calls made.")
    if any(len(_list_places(step)) > (step.arguments or {}).get("count", 1) for step in rankings):
        gaps.append("The ranking has a tie, which the model itself settled.")
    if _ASKS_FOR_A_NAME.search(wording.question) and not any(_is_named(step, answer) for step in rankings):
        gaps.append("The answer does not name what the ranking put first.")
    return gaps


def _list_places(ranking: Step) -> list[Json]:
    """Return the rows or groups of a ranking's result. Each ends with the value that it was ranked by."""
    result = jsontext.decode_object(ranking.observation) or {}
    return list(result.get((ranking.arguments or {})["order"], []))


def _is_named(ranking: Step, answer: str) -> bool:
    labels = [str(label) for place in _list_places(ranking) for label in list(place.values())[:-1]]
    return any(label.casefold() in answer.casefold() for label in labels)
