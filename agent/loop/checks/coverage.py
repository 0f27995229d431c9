"""This module finds the words of a question that nothing in a small model's calls accounts for.

The other checks know particular mistakes. This one doubts a question whose wording the rules have not understood.
"""

from adapters import jsontext
from agent.loop.offer.table_arguments import SYNONYMS
from agent.loop.task.outline import Outline
from agent.loop.task.wording import Wording
from agent.tools import statistics
from agent.trace import Step
from bridges.text.words import extract_terms, split_words

MAX_UNEXPLAINED_WORDS = 1
"""One word often only says what a row is, as in "how many passengers"."""
MAX_QUOTED_WORDS = 5
MIN_WORD_CHARACTERS = 3
_GENERAL_WORDS = """
calculate compute find give determine identify check list listed show report perform provided use using analysis
number value column row record entries file table dataset data contain first preview overall across among
coefficient distribution follow method test decimal place two round rounded
"""
_KNOWN_TERMS = extract_terms(
    " ".join([_GENERAL_WORDS, *(tool.topic for tool in statistics.TOOLS), *map(" ".join, SYNONYMS.values())])
)


def check_coverage(wording: Wording, table: Outline, calls: list[Step]) -> list[str]:
    """Return a sentence that names the question's unexplained words, if there are too many."""
    if wording.inputs.asks_for_output:  # Such a task is checked by its files.
        return []
    arguments = " ".join(jsontext.to_text(call.arguments) for call in calls)
    used = [column for column in table.columns if column.name in arguments]
    explained = _KNOWN_TERMS | table.row_nouns | extract_terms(arguments)
    unexplained = []
    for word in dict.fromkeys(split_words(wording.question)):
        names_a_column = any(column.shares_a_word(word) or column.shares_a_stem(word) for column in used)
        is_content = word.isalpha() and len(word) >= MIN_WORD_CHARACTERS
        if is_content and extract_terms(word) - explained and not names_a_column:
            unexplained.append(word)
    if len(unexplained) <= MAX_UNEXPLAINED_WORDS:
        return []
    return [f"No call accounts for these words of the question: {', '.join(unexplained[:MAX_QUOTED_WORDS])}."]
