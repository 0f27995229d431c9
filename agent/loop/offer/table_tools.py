"""This module chooses the tools for a small model's question about the statistics of one table."""

import re

from agent.loop.task.conditions import find_conditions, joins_conditions_with_or
from agent.loop.task.derived_columns import has_arithmetic
from agent.loop.task.wording import Wording
from agent.tools import Tool
from agent.trace import Step
from bridges.text.words import extract_terms

CODE_TOOL = "analyze_tabular_with_python"
ADVICE_TO_USE_CODE = f"Compute exactly what the task asks with {CODE_TOOL}, and print it. Then answer the task again."
_CODE_TERMS = extract_terms("python pandas code script")
_OTHER_WORK = {"train", "predict", "forecast", "model", "sql", "query", "export"}
_NEW_COLUMN = re.compile(r"\b((new|derived) (feature|column|variable)|ratio)", re.IGNORECASE)
_CHANGED_VALUES = re.compile(r"\b(transform|normali[sz]e|standardi[sz]e|impute|replac|fill)", re.IGNORECASE)
_ASKS_WHICH = re.compile(r"\b(which|who|when|where)\b", re.IGNORECASE)


def select_table_tools(tools: list[Tool], wording: Wording, steps: list[Step], max_tools: int) -> list[Tool]:
    """Return the tools for the statistics that the request asks for, or none if it asks for anything else.

    A tool that fits is right more often than a small model's code. So code is offered beside it only if the request
    asks for code, or once something has gone wrong.
    """
    code_tools = [tool for tool in tools if tool.name == CODE_TOOL]
    if any(step.verdict and step.verdict.suggested_fix == ADVICE_TO_USE_CODE for step in steps):
        return code_tools
    if wording.inputs.asks_for_picture or wording.question_terms & _OTHER_WORK:
        return []
    if needs_code(wording) or joins_conditions_with_or(wording):
        return code_tools
    fitting = _find_statistics_tools(tools, wording)
    if not fitting:
        return code_tools if wording.formula else []
    has_failed = any(step.verdict and not step.verdict.ok for step in steps)
    if not (has_failed or wording.question_terms & _CODE_TERMS):
        return fitting[:max_tools]
    return fitting[: max_tools - len(code_tools)] + code_tools


def needs_code(wording: Wording) -> bool:
    """Return whether the question asks for values that neither the table nor a formula of two columns gives."""
    if _NEW_COLUMN.search(wording.question) and not wording.formula:
        return True
    return has_arithmetic(wording.prose) or bool(_CHANGED_VALUES.search(wording.question))


def _find_statistics_tools(tools: list[Tool], wording: Wording) -> list[Tool]:
    """Return the tools that fit the question's own words, or else those that fit its details."""
    for terms in (wording.question_terms, wording.terms, wording.totalling_terms):
        fitting = _find_fitting(tools, wording, terms)
        if fitting:
            return fitting
    if find_conditions(wording):  # "What is Ann's salary?" asks for a row, which count_rows shows.
        return [tool for tool in tools if tool.name == "count_rows"]
    return []


def _find_fitting(tools: list[Tool], wording: Wording, terms: set[str]) -> list[Tool]:
    """Return the statistics tools whose topics have one of the terms, without those that a better fit rules out."""
    fitting = [tool for tool in tools if wording.suffixes <= set(tool.suffixes) and extract_terms(tool.topic) & terms]
    names = {tool.name for tool in fitting}
    if "rank_rows" in names and _ASKS_WHICH.search(wording.question):
        return [tool for tool in fitting if tool.name == "rank_rows"]
    # "How many outliers" and "how many missing values" are not counts of rows.
    if len(fitting) > 1 and not find_conditions(wording):
        return [tool for tool in fitting if tool.name != "count_rows"]
    return fitting
