"""This module looks for the parts of a question about a table that a small model's calls have left out.

Such a model often computes something simpler than it was asked for, and then reports that figure faithfully.
"""

import re

from adapters import jsontext
from agent.loop.checks.columns import check_columns
from agent.loop.checks.coverage import check_coverage
from agent.loop.checks.figures import Numbers, find_figures
from agent.loop.checks.rankings import check_rankings
from agent.loop.offer.table_tools import CODE_TOOL, needs_code
from agent.loop.task import MARK
from agent.loop.task.conditions import joins_conditions_with_or
from agent.loop.task.outline import Outline
from agent.loop.task.wording import Wording
from agent.trace import Step
from bridges.text.words import MONTH_PATTERN

_PART_OF_YEAR = f"{MONTH_PATTERN}|q[1-4]"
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
    "a figure for the period": (
        rf"\b(in|for|during|between) ({_PART_OF_YEAR})\b",
        rf"(?i)\d{{4}}-\d|month|quarter|{_PART_OF_YEAR}",
    ),
    "a rate": (r"\brate\b|proportion|(what|which) percent", "percent|mean|/"),
    "an average": (r"\b(average|mean)\b(?! number of)", "mean|average|correlat|outlier|normal"),
    "a sum": (r"\bsum\b", "sum|[+]"),
    "a percentile": ("percentile", "quantile|percentile|quartile|median"),
    "a count of missing values": (r"\b(missing|blank|empty)\b", "missing|null|isna"),
    "a ratio": (rf"\bper (?!{MARK}|cent|day|week|month|quarter|year)", "/"),
}
"""Each row has a pattern for a question that asks for the statistic, and one for a call that computes it."""


def find_unanswered_parts(wording: Wording, table: Outline, calls: list[Step], answer: str) -> list[str]:
    """Return a sentence for each sign that the successful calls do not answer the question."""
    arguments = "\n".join(f"{step.tool} {jsontext.to_text(step.arguments)}" for step in calls)
    results = "\n".join(step.observation for step in calls)
    gaps = check_columns(wording, table, calls)

    numbers = Numbers([arguments])
    unused_figures = [figure.text for figure in find_figures(wording.question) if not numbers.has(figure)]
    if unused_figures and "decimal" not in wording.question_terms:
        gaps.append(f"No call used the question's number {unused_figures[0]}.")
    for statistic, (asked, computed) in _STATISTIC_STEMS.items():
        if re.search(asked, wording.question, re.IGNORECASE) and not re.search(computed, arguments + results):
            gaps.append(f"No call computed {statistic}.")
    gaps += check_rankings(wording, calls, answer)

    has_run_code = any(step.tool == CODE_TOOL for step in calls)
    if joins_conditions_with_or(wording) and not has_run_code:
        gaps.append("No call chose the rows that meet either of the question's conditions.")
    if needs_code(wording) and not has_run_code:
        gaps.append("The question needs new values, and no code computed them.")
    return gaps or check_coverage(wording, table, calls)
