"""This module compares the columns that a question names with those that a small model's calls used."""

import re

from adapters import jsontext
from agent.loop.task.outline import Column, Outline, find_hinted_columns
from agent.loop.task.wording import Wording
from agent.tools import statistics
from agent.trace import Step

_PREFIX_CHARACTERS = 5
_STATISTICS_TOOLS = {tool.name for tool in statistics.TOOLS}


def check_columns(wording: Wording, table: Outline, calls: list[Step]) -> list[str]:
    """Return a sentence for each column that the calls left out, and for each that the model guessed at."""
    used = [column for column in table.columns if any(_is_used(column, call) for call in calls)]
    gaps = [f"No call used the column '{column.name}'." for column in _find_left_out(wording, table, used)]
    guessed = _find_guessed(wording, table, calls)
    return gaps + [f"The model itself chose the column '{column.name}'." for column in guessed]


def _is_used(column: Column, call: Step) -> bool:
    name = jsontext.to_text(column.name).strip('"')
    is_argument = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", jsontext.to_text(call.arguments))
    return bool(is_argument) or f'"{column.name}":' in call.observation


def _find_left_out(wording: Wording, table: Outline, used: list[Column]) -> list[Column]:
    """Return the unused columns that the task names, in full or by a word that no used column explains."""
    explained = " ".join([table.path, *(column.name for column in used)]).lower()
    stems = {term[:_PREFIX_CHARACTERS] for term in wording.question_terms if len(term) >= _PREFIX_CHARACTERS}
    stems = {stem for stem in stems if stem not in explained}
    named = wording.list_named_columns(wording.subject) + wording.list_quoted_columns()
    named += [column for column in wording.list_named_columns(wording.prose) if column.type == "number"]
    left_out = []
    for column in table.columns:
        could_choose_rows = column.can_group and any(stem in column.name.lower() for stem in stems)
        if column not in used and (column in named or column.mentioned or could_choose_rows):
            left_out.append(column)
    return left_out


def _find_guessed(wording: Wording, table: Outline, calls: list[Step]) -> list[Column]:
    """Return the columns that a statistic was computed from, and that the task does not single out from their like."""
    names = [name for call in calls if call.tool in _STATISTICS_TOOLS for name in _list_column_arguments(call)]
    named = wording.list_named_columns(wording.prose)
    unnamed = [column for column in table.columns if column not in named and not column.mentioned]
    chosen = [column for column in unnamed if column.name in names]
    guessed = []
    for column in chosen:
        alike = [other for other in unnamed if other.kind == column.kind]
        chosen_alike = [other for other in chosen if other in alike]
        hinted = find_hinted_columns(alike, wording.question, len(chosen_alike))
        if chosen_alike != (hinted or find_hinted_columns(alike, wording.prose)):
            guessed.append(column)
    return guessed


def _list_column_arguments(call: Step) -> list[str]:
    """Return the names of the columns that a statistics tool was given, also in its comparisons."""
    arguments = call.arguments or {}
    compared = [re.split(r" [<>]=? ", condition)[0] for condition in arguments.get("where", [])]
    return [arguments.get("column", ""), arguments.get("group_by", ""), *arguments.get("columns", []), *compared]
