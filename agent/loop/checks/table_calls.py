"""This module looks for the parts of a question about a table that a small model's calls have left out.

Such a model often computes something simpler than it was asked for, and then reports that figure faithfully.
"""

import re

from adapters import jsontext
from adapters.request import Json
from agent.loop.checks.figures import Numbers, find_figures
from agent.loop.offer.table_tools import CODE_TOOL, needs_code
from agent.loop.task.conditions import joins_conditions_with_or
from agent.loop.task.inputs import Column, Outline
from agent.loop.task.wording import Wording
from agent.trace import Step

MIN_STEM_CHARACTERS = 5
_STATISTIC_STEMS = {
    "a correlation": ("correlat", "corr|pearson|spearman|kendall"),
    "outliers": ("outlier", "outlier|quantile|percentile|zscore|std"),
    "skewness": ("skew", "skew"),
    "a median": ("median", "median"),
    "a standard deviation": ("standard deviation", "standard_deviation|std"),
    "duplicates": ("duplicat", "duplicat|unique|distinct"),
    "a figure for each period": (
        r"\b(per|each|by) (day|week|month|quarter|year)\b",
        "(?i)group|resample|day|month|year",
    ),
    "a rate": (r"\brate\b|proportion", "percent|mean|/"),
}
"""Each row has a pattern for a question that asks for the statistic, and one for a call that computes it."""


def find_unanswered_parts(wording: Wording, table: Outline, calls: list[Step]) -> list[str]:
    """Return a sentence for each sign that the successful calls do not answer the question."""
    arguments = "\n".join(f"{step.tool} {jsontext.to_text(step.arguments)}" for step in calls)
    results = "\n".join(step.observation for step in calls)
    used = [column for column in table.columns if _is_used(column, arguments) or f'"{column.name}":' in results]
    gaps = [f"No call used the column '{column.name}'." for column in _find_left_out(wording, table, used)]

    numbers = Numbers([arguments])
    unused_figures = [figure.text for figure in find_figures(wording.question) if not numbers.has(figure)]
    if unused_figures and "decimal" not in wording.question_terms:
        gaps.append(f"No call used the question's number {unused_figures[0]}.")
    for statistic, (asked, computed) in _STATISTIC_STEMS.items():
        if re.search(asked, wording.question, re.IGNORECASE) and not re.search(computed, arguments + results):
            gaps.append(f"No call computed {statistic}.")
    gaps += _check_rankings(wording, [step.arguments or {} for step in calls if step.tool == "rank_rows"])
    if joins_conditions_with_or(wording) and not any(step.tool == CODE_TOOL for step in calls):
        gaps.append("No call chose the rows that meet either of the question's conditions.")
    if needs_code(wording) and not any(step.tool == CODE_TOOL for step in calls):
        gaps.append("The question needs new values, and no code computed them.")
    return gaps


def _check_rankings(wording: Wording, rankings: list[Json]) -> list[str]:
    """Return a sentence for each way in which the rankings with these arguments may have been misread."""
    gaps = []
    if rankings and not wording.asks_for_single_row and not any("group_by" in ranking for ranking in rankings):
        gaps.append("The ranking compares single rows, and the question may mean their totals.")
    if rankings and wording.place_in_ranking > 1:
        gaps.append("The model itself chose the place in the ranking.")
    return gaps


def _is_used(column: Column, arguments: str) -> bool:
    name = jsontext.to_text(column.name).strip('"')
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", arguments))


def _find_left_out(wording: Wording, table: Outline, used: list[Column]) -> list[Column]:
    """Return the unused columns that the question names, in full or by a word that no used column explains."""
    explained = " ".join([table.path, *(column.name for column in used)]).lower()
    stems = {term[:MIN_STEM_CHARACTERS] for term in wording.question_terms if len(term) >= MIN_STEM_CHARACTERS}
    stems = {stem for stem in stems if stem not in explained}
    named = wording.list_named_columns(wording.subject) + wording.list_quoted_columns()
    left_out = []
    for column in table.columns:
        could_choose_rows = column.can_group and any(stem in column.name.lower() for stem in stems)
        if column not in used and (column in named or column.mentioned or could_choose_rows):
            left_out.append(column)
    return left_out
