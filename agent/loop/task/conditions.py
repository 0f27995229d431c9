"""This module finds the conditions that a task sets on a table's rows, such as "older than 30" or "in Spain"."""

import re
from typing import NamedTuple

from agent.loop.task.inputs import Column
from agent.loop.task.wording import MARK, Wording

_WORDS_BY_OPERATOR = {
    ">=": "at least|greater than or equal to|>=",
    "<=": "at most|less than or equal to|<=",
    ">": "over|above|after|exceeds?|exceeding|(?:greater|more|higher|larger|older) than|>",
    "<": "under|below|before|(?:less|fewer|lower|smaller|younger) than|<",
    "=": "equal to|equals|==?|",
}
_LINK = r"""["' ]+(?:column |value )?(?:is |of |was )?(?:exactly )?"""
_NUMBER = r" ?[$€£]?(-?\d+(?:,\d{3})*(?:\.\d+)?)\b(?![-/.]\d)"
_NEGATION = (
    r"(?:\b(?:not|non|never|except|without|outside|other than|(?:exclud|ignor)\w*)|n['\u2019]t)"
    r"""[- ](?:(?:in|from|for|an?|the|any|been|include|count) )*["']?"""
)
_YEAR = re.compile(r"(19|20)\d\d")


class Condition(NamedTuple):
    """This tuple is one condition on the rows."""

    column: Column
    operator: str
    value: str

    def __str__(self) -> str:
        """Return the condition as the parameter `where` takes it."""
        return f"{self.column.name} {self.operator} {self.value}"


def find_conditions(wording: Wording) -> list[Condition]:
    """Return the conditions that name a column's one value, or that compare a column with a number."""
    conditions = []
    for column in wording.columns_by_mark.values():
        if len(column.mentioned) == 1:
            value = column.mentioned[0]
            is_negated = re.search(_NEGATION + re.escape(value), wording.request, re.IGNORECASE)
            conditions.append(Condition(column, "!=" if is_negated else "=", value))
    for operator, words in _WORDS_BY_OPERATOR.items():
        for mark, number in re.findall(rf"({MARK}){_LINK}(?:{words}){_NUMBER}", wording.prose, re.IGNORECASE):
            column = wording.columns_by_mark[mark]
            condition = Condition(column, operator, number.replace(",", ""))
            if column.is_numeric and condition not in conditions:
                conditions.append(condition)
    return conditions


def list_possible_conditions(wording: Wording) -> list[Condition]:
    """Return a comparison that names no column, such as "older than 30", with each column that it could mean."""
    known_values = {condition.value for condition in find_conditions(wording)}
    columns = wording.columns_by_mark.values()
    conditions = []
    for operator, words in _WORDS_BY_OPERATOR.items():
        if operator == "=":
            continue
        for text in re.findall(rf"(?<!\w)(?:{words}){_NUMBER}", wording.question, re.IGNORECASE):
            number = text.replace(",", "")
            types = ("integer", "number", "date") if _YEAR.fullmatch(text) else ("integer", "number")
            if number not in known_values:
                conditions += [Condition(column, operator, number) for column in columns if column.type in types]
    return conditions


def joins_conditions_with_or(wording: Wording) -> bool:
    """Return whether the question may want the rows that meet either of two conditions, which `where` cannot say."""
    has_alternative = re.search(r"\bor\b(?! equal| more| less| not)", wording.question, re.IGNORECASE)
    return bool(has_alternative) and len(find_conditions(wording)) > 1
