"""This module finds the conditions that a task sets on a table's rows, such as "older than 30" or "in Spain"."""

import re
from typing import NamedTuple

from agent.loop.task import MARK
from agent.loop.task.outline import Column, find_hinted_columns
from agent.loop.task.wording import Wording
from bridges.text.words import extract_terms

_WORDS_BY_OPERATOR = {
    ">=": "at least|since|greater than or equal to|>=",
    "<=": "at most|less than or equal to|<=",
    ">": "over|above|after|exceeds?|exceeding|(?:greater|more|higher|larger|older) than|>",
    "<": "under|below|before|(?:less|fewer|lower|smaller|younger) than|<",
    "=": "equal to|equals|==?|",
}
_LINK = r"""["') ]+(?:column |value )?(?:is |of |was )?(?:exactly )?"""
_OPEN_ENDS = {">=": "over|more|above|older|later|higher|greater", "<=": "under|less|fewer|below|younger|earlier|lower"}
_NUMBER = r" ?[$€£]?(-?\d+(?:,\d{3})*(?:\.\d+)?)\b(?![-/.]\d)"
_NEGATION = (
    r"(?:\b(?:not|non|never|except|without|outside|other than|(?:apart|aside) from|besides|leav\w+ out"
    r"|(?:exclud|ignor)\w*)|n['\u2019]t)"
    r"""[- ](?:(?:in|from|for|an?|the|any|been|include|count) )*["']?"""
)
_TERMS_FOR_BOTH_SIDES = extract_terms(
    "versus vs compare compared differ difference test correlation correlated rate status distinct missing column"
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
            conditions.append(Condition(column, "!=" if _is_negated(value, wording) else "=", value))
        elif 1 < len(column.mentioned) < column.distinct and not _is_negated(column.mentioned[0], wording):
            conditions.append(Condition(column, "is one of", " | ".join(column.mentioned)))
    prose = _put_operators_first(wording.prose)
    for operator, words in _WORDS_BY_OPERATOR.items():
        for mark, number in re.findall(rf"({MARK}){_LINK}(?:{words}){_NUMBER}", prose, re.IGNORECASE):
            column = wording.columns_by_mark[mark]
            condition = Condition(column, operator, number.replace(",", ""))
            if column.is_numeric and condition not in conditions:
                conditions.append(condition)
    decided = [condition.column for condition in conditions]
    return conditions + [one for one in _find_conditions_without_values(wording) if one.column not in decided]


def _find_conditions_without_values(wording: Wording) -> list[Condition]:
    """Return the conditions that name only a column, as in "cancelled flights" and "loans with no return date"."""
    conditions = []
    for mark, column in wording.columns_by_mark.items():
        is_negated = re.search(_NEGATION + mark, wording.question, re.IGNORECASE)
        if column.true_value and _is_adjective(mark, wording):
            conditions.append(Condition(column, "!=" if is_negated else "=", column.true_value))
        elif not column.true_value and re.search(rf"\b(with|have|has|had) no {mark}", wording.question):
            conditions.append(Condition(column, "is", "missing"))
    return conditions


def _is_adjective(mark: str, wording: Wording) -> bool:
    """Return whether a column of yes or no says which rows are meant, and is neither a group nor the value wanted."""
    if wording.question.count(mark) != 1 or wording.terms & _TERMS_FOR_BOTH_SIDES:
        return False
    return not re.search(rf"""(\b(by|per|each|mean|average|sum|of the|of)|["'`“]) ?{mark}(?! \w)""", wording.question)


def _is_negated(value: str, wording: Wording) -> bool:
    return bool(re.search(_NEGATION + re.escape(value), wording.request, re.IGNORECASE))


def _put_operators_first(text: str) -> str:
    """Rewrite each comparison such as "65 or over" as ">= 65"."""
    for operator, words in _OPEN_ENDS.items():
        text = re.sub(rf"{_NUMBER} (?:or|and) (?:{words})\b", rf" {operator} \1", text, flags=re.IGNORECASE)
    return text


def list_possible_conditions(wording: Wording) -> list[Condition]:
    """Return a comparison that names no column, such as "older than 30", with each column that it could mean."""
    known_values = {condition.value for condition in find_conditions(wording)}
    columns = list(wording.columns_by_mark.values())
    question = _put_operators_first(wording.question)
    conditions = []
    for operator, words in _WORDS_BY_OPERATOR.items():
        if operator == "=":
            continue
        for text in re.findall(rf"(?<!\w)(?:{words}){_NUMBER}", question, re.IGNORECASE):
            number = text.replace(",", "")
            possible = _list_comparable_columns(columns, text)
            likely = find_hinted_columns(possible, wording.question)
            if number not in known_values:
                conditions += [Condition(column, operator, number) for column in likely or possible]
    return conditions


def joins_conditions_with_or(wording: Wording) -> bool:
    """Return whether the question may want the rows that meet either of two conditions, which `where` cannot say."""
    has_alternative = re.search(r"\bor\b(?! equal| not)", _put_operators_first(wording.question), re.IGNORECASE)
    return bool(has_alternative) and len(find_conditions(wording)) > 1


def _list_comparable_columns(columns: list[Column], number: str) -> list[Column]:
    """Return the columns that a number could be compared with. One that looks like a year may mean a date too."""
    types = ("integer", "number", "date") if _YEAR.fullmatch(number) else ("integer", "number")
    return [column for column in columns if column.type in types and not column.is_identifier]
