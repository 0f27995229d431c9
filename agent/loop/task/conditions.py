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
_NUMBER = r" ?[$€£]?(-?\d{1,30}(?:,\d{3}){0,9}(?:\.\d+)?)\b(?![-/.]\d)"
_NEGATION = (
    r"(?:\b(?:not|non|never|except|without|outside|other than|(?:apart|aside) from|besides|leav\w+ out"
    r"|(?:exclud|ignor)\w*)|n['\u2019]t)"
    r"""[- ](?:(?:in|from|for|an?|the|any|been|include|count) )*["']?"""
)
_TERMS_FOR_BOTH_SIDES = extract_terms(
    "versus vs compare compared differ difference test correlation correlated rate status distinct missing column"
)
_BEFORE_BOTH_SIDES = r"\b(?:by|per|each|every|which|including|or not) "
_BEFORE_A_VALUE = r"""(?:\b(?:mean|average|sum|of the|of|in) |["'`“])"""
_AFTER_BOTH_SIDES = r" (?:values?|or not|and (?:other|non|not))\b"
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
        is_negated = any(_is_negated(value, wording) for value in column.mentioned)
        if len(column.mentioned) == 1:
            conditions.append(Condition(column, "!=" if is_negated else "=", column.mentioned[0]))
        elif 1 < len(column.mentioned) < column.distinct and not is_negated:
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
        # For a column of numbers, "with no discount" may mean a zero as well as an empty cell.
        means_empty = not (column.true_value or column.is_numeric)
        if column.true_value and _is_adjective(mark, wording):
            denial = rf"(?:{_NEGATION}|\bno ){mark}|{mark}\W+(?:(?:is|was|equals) \W?)?(?:false|no|not)\b"
            is_negated = re.search(denial, wording.question, re.IGNORECASE)
            conditions.append(Condition(column, "!=" if is_negated else "=", column.true_value))
        elif means_empty and re.search(rf"\b(with|have|has|had) no {mark}", wording.question):
            conditions.append(Condition(column, "is", "missing"))
    return conditions


def _is_adjective(mark: str, wording: Wording) -> bool:
    """Return whether a column of yes or no says which rows are meant, and is neither a group nor the value wanted."""
    if wording.question.count(mark) != 1 or wording.terms & _TERMS_FOR_BOTH_SIDES:
        return False
    other_uses = rf"{_BEFORE_BOTH_SIDES}{mark}|{mark}{_AFTER_BOTH_SIDES}|{_BEFORE_A_VALUE}{mark}(?! \w)"
    return not re.search(other_uses, wording.question, re.IGNORECASE)


def _is_negated(value: str, wording: Wording) -> bool:
    return bool(re.search(_NEGATION + re.escape(value), wording.request, re.IGNORECASE))


def _put_operators_first(text: str) -> str:
    """Rewrite each comparison such as "65 or over" as ">= 65". In "over 2 and under 5", a second one begins."""
    for operator, words in _OPEN_ENDS.items():
        open_end = rf"{_NUMBER} (?:or|and) (?:{words})\b(?!{_NUMBER}|(?: \S+)? than\b)"
        text = re.sub(open_end, rf" {operator} \1", text, flags=re.IGNORECASE)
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
        for match in re.finditer(rf"(?<!\w)(?:{words}){_NUMBER}", question, re.IGNORECASE):
            number = match[1].replace(",", "")
            possible = _list_comparable_columns(columns, match[1])
            # In "the mean fare of people over 30" and "the mean fare after 2020", the fare is not what is compared.
            neighbours = question[: match.start()].split()[-2:] + question[match.end() :].split()[:2]
            likely = [] if _YEAR.fullmatch(match[1]) else find_hinted_columns(possible, " ".join(neighbours))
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
