"""This module finds the columns that a task derives from a table's own, as in "price times units" and "each month".

It reads a text in which a mark stands for each column. A derived column's name is a formula that the tools accept.
"""

import re

from agent.loop.task import MARK
from agent.loop.task.outline import Column
from agent.text import split_sentences

_COLUMN = rf"""(?:the )?["'`“]?({MARK})["'`”]?(?: columns?| values?)?"""
_PHRASES_BY_OPERATOR = {
    "*": (r"{0} (?:times|multiplied by|[*x\xd7]) {0}", "(?:product of|multiplying) {0} (?:and|by) {0}"),
    "/": ("{0} (?:divided by|/) {0}", "ratio of {0} to {0}", "dividing {0} by {0}"),
    "-": ("{0} (?:minus|-) {0}", "(?<!significant )(?<!a )difference between {0} and {0}"),
    "+": (r"{0} (?:plus|\+) {0}", "(?:summing|adding|(?:that is|which is|as) the sum of) {0} (?:and|to) {0}"),
}
_ARITHMETIC = re.compile(rf"""{MARK}["'`”)]* (?:[+*/\xd7] |times|plus|minus|multiplied|divided)""", re.IGNORECASE)
_BEFORE_A_PAIR = re.compile(r"(?i)\b(?:correlation|relationship|scatter(?: ?plot)?)(?: between| of)? $")
"""In "the correlation between price - units", the sign only joins the two names."""
_BEFORE_A_TOTAL = re.compile(r"(?i)\b(?:total|sum of) $")
"""The words "total price divided by units" divide two sums, and not each row's values."""
_START_OF_DEFINITION = r"(?:define )?(?!wh|how)(\w+(?: \w+){0,2}?) (?:is|=|means|equals|as)"
_GIVEN_NAME = re.compile(r"""\b(?:called|named|new (?:column|feature|variable)) ["'`“]([^"'`”\n]{1,60})""")
_DEFINITION = re.compile(rf"(?i)(?:(?:create|generate|add|make)\b.*\bnew\b|{_START_OF_DEFINITION} )[^?]*$")
_PERIOD = re.compile(
    r"\b(?:each|every|by|which|what|per(?! day\b(?! of)| hour)) (?:calendar )?"
    r"(year|quarter|month|weekday|day of (?:the )?week|day|hour)\b(?! of (?:the )?(?:month|year))",
    re.IGNORECASE,
)
_USUAL_PERIODS = 12
"""This stands for the number of periods, which is not known. The rules only ask whether it is small."""


def mark_formula(text: str, columns: dict[str, Column], mark: str) -> tuple[str, Column | None]:
    """Put `mark` in place of the text's one operation on two columns, and of its name. Return the new column too."""
    found = []
    for operator, phrases in _PHRASES_BY_OPERATOR.items():
        for phrase in phrases:
            found += [(match, operator) for match in re.finditer(phrase.format(_COLUMN), text, re.IGNORECASE)]
    formulas = {(match[1], operator, match[2]) for match, operator in found}
    if len(formulas) != 1:
        return text, None
    left, operator, right = formulas.pop()
    if not (columns[left].is_numeric and columns[right].is_numeric):
        return text, None
    before = text[: found[0][0].start()]
    if _BEFORE_A_PAIR.search(before) or (operator == "/" and _BEFORE_A_TOTAL.search(before)):
        return text, None

    marked = text
    for match, _ in found:
        marked = marked.replace(match[0], mark)
    marked = _mark_given_names(marked, mark)
    # In "price times units, less the discount", the operation is only a part of the formula.
    definitions = "".join(sentence for sentence in split_sentences(marked) if only_defines(sentence, mark))
    if has_arithmetic(marked) or set(re.findall(MARK, definitions)) - {mark}:
        return text, None
    name = f"{columns[left].name} {operator} {columns[right].name}"
    return marked, Column(name, "number", "", max(columns[left].distinct, columns[right].distinct), [])


def mark_period(text: str, columns: dict[str, Column], mark: str) -> tuple[str, Column | None]:
    """Put `mark` after the period by which the text groups a column of dates, and return the new column too."""
    period = _PERIOD.search(text)
    dates = {own_mark: column for own_mark, column in columns.items() if column.type == "date"}
    named = [column for own_mark, column in dates.items() if own_mark in text]
    candidates = named or list(dates.values())
    if not period or len(candidates) != 1:
        return text, None
    column = candidates[0]
    unit = "weekday" if "week" in period[1].lower() else period[1].lower()
    text = f"{text[: period.start(1)]}{unit} {mark}{text[period.end() :]}"
    periods = column.distinct if unit == "day" else min(column.distinct, _USUAL_PERIODS)
    return text, Column(f"{unit} of {column.name}", "text", "", periods, [])


def has_arithmetic(text: str) -> bool:
    """Return whether the text does arithmetic on a column."""
    return bool(_ARITHMETIC.search(text))


def only_defines(sentence: str, mark: str) -> bool:
    """Return whether the sentence says what the column with this mark is, and asks nothing about it."""
    return mark in sentence and bool(_DEFINITION.match(sentence.replace(mark, "column")))


def _mark_given_names(text: str, mark: str) -> str:
    """Put the mark in place of each name that the text gives its column, as in "Revenue is" or "called 'size'"."""
    definition = rf"(?im)(?:^|(?<=[.?!] )){_START_OF_DEFINITION}(?: \w+ as)? {mark}"
    for name in _GIVEN_NAME.findall(text) + re.findall(definition, text):
        text = re.sub(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", mark, text)
    return text
