"""This module reads a task's words: which of them say what is wanted, and which only name a file or a column."""

import re
from collections import Counter
from functools import partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from agent.loop.task import MARK, MAX_READ_CHARACTERS
from agent.loop.task.answer_format import find_answer_format
from agent.loop.task.derived_columns import mark_formula, mark_period, only_defines
from agent.loop.task.inputs import Inputs
from agent.loop.task.outline import Column, Outline
from agent.text import FILE_NAME_PATTERN, URL_PATTERN, split_sentences, suffixes_in, without_prohibitions
from bridges.text.words import extract_terms, split_words

MIN_QUESTION_WORDS = 3
_FIRST_MARK = 0xE000
_START_OF_SCOPE = re.compile(r"(?<=\W)(?:per|across|by|over|each|in an?|during|among)\b", re.IGNORECASE)
_REMARK = re.compile(r"\s*(I|we|my|our|some|the|this|these|there|it)\b[^?]*$", re.IGNORECASE)
_OTHER_STATISTIC = r"average|mean|median|(?:high|low|larg|small|bigg|cheap)est|most|least|m(?:ax|in)imum|vary|differ"
_HOW_MUCH = re.compile(
    rf"\bhow much (?:\w+ )?(?=did|do|have|has|was|were)(?![^?]{{0,200}}\b(?:{_OTHER_STATISTIC})\b)"
    r"|\b(altogether|add up)\b",
    re.IGNORECASE,
)
_UNIT = re.compile(r" ?[(\[].*[)\]]$")
_THE_MOST = re.compile(r"(?i)\b(?:the|our|my) (most|fewest)\b(?! common| frequent| missing| recent)(?= (\w+)|)")
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_ADJECTIVE_ENDINGS = ("ive", "able", "ous", "ful", "ular")
_MANY_DIFFERENT = re.compile(r"\b(many|number of) different\b", re.IGNORECASE)


class Wording:
    """This class holds a request's prose, which lacks the names of files and columns, and whatever it forbids."""

    def __init__(self, request: str, inputs: Inputs) -> None:
        self.request = request
        self.inputs = inputs
        self.suffixes = {PurePosixPath(name).suffix.lower() for name in inputs.files + inputs.asked_files}
        self.columns_by_mark: dict[str, Column] = {}
        self.table = inputs.table
        """The table's own columns, and those that the request derives from them."""
        self._formula_mark = ""
        text = request[:MAX_READ_CHARACTERS]
        if inputs.table:
            text = _without_answer_format(text)
        text = re.sub(MARK, " ", URL_PATTERN.sub(r"\1", text))
        for name in inputs.files:
            text = text.replace(name, " ")
        if inputs.table:
            text = self._mark_columns(text, inputs.table.columns)
            text = self._mark_derived_columns(text, inputs.table)
            # "Most" is too common a word to be a term.
            text = _THE_MOST.sub(partial(_reword_superlative, inputs.table), text)
            text = _HOW_MUCH.sub("sum ", text)
            text = _MANY_DIFFERENT.sub("distinct", text)
        else:
            self.suffixes |= suffixes_in(request)
        self.prose = without_prohibitions(FILE_NAME_PATTERN.sub(" ", text))
        self.terms = extract_terms(self.prose)
        sentences = split_sentences(self.prose)
        if self.formula:
            sentences = [one for one in sentences if not only_defines(one, self._formula_mark)]
        self.question = _find_question(sentences) or self.prose
        """The start of the prose. A task begins with what it wants, and goes on with details."""
        self.question_terms = extract_terms(self.question)
        self.subject = _START_OF_SCOPE.split(self.question)[0]
        """The question up to any words that only say which rows it covers, such as "per year"."""

    @property
    def is_about_one_table(self) -> bool:
        """Return whether the request names a table whose columns are known, and no other file."""
        return self.inputs.table is not None and len(self.inputs.files + self.inputs.asked_files) == 1

    @property
    def formula(self) -> Column | None:
        """Return the column that the request computes from two others, if it has one."""
        return self.columns_by_mark.get(self._formula_mark)

    @property
    def totalling_terms(self) -> set[str]:
        """Return "total" if the question names a column with that word, which may be all that asks for a sum."""
        names = " ".join(column.name for column in self.list_named_columns(self.question))
        return extract_terms(names) & {"total"}

    @property
    def asks_for_single_row(self) -> bool:
        """Return whether a ranking is of the table's own rows, and not of a column's values that several rows share."""
        rows = self.inputs.table.rows if self.inputs.table else 0
        has_repeats = any(column.distinct < rows for column in self.list_ranked_columns())
        return "single" in self.question_terms or not has_repeats

    @property
    def place_in_ranking(self) -> int:
        """Return 2 for a question about "the second highest", and so on, and otherwise 1."""
        ordinal = re.search(rf"\b({'|'.join(_ORDINALS)})[ -](\w+est|most|least)\b", self.question.lower())
        return _ORDINALS.index(ordinal[1]) + 1 if ordinal else 1

    def list_ranked_columns(self) -> list[Column]:
        """Return the columns whose values a ranking is to name, as in "which region" and "the top 5 customers"."""
        return self.list_columns_after("which", "what", r"top \d+", r"bottom \d+")

    def list_named_columns(self, text: str) -> list[Column]:
        """Return the columns that a part of the prose names in full, in its order."""
        return [self.columns_by_mark[mark] for mark in dict.fromkeys(re.findall(MARK, text))]

    def list_quoted_columns(self) -> list[Column]:
        """Return the columns that the request names beyond doubt: in quotation marks, as "x column" or by a formula."""
        quoted = re.findall(rf"""["'`“]{MARK}|{MARK}(?=\W+column)""", self.prose)
        return self.list_named_columns(self._formula_mark + "".join(quoted))

    def list_columns_after(self, *words: str) -> list[Column]:
        """Return the columns that the question names just after one of the words, as in "for each region".

        A name's main word is enough, so "which region" names "WHO Region". "Which order" names "order_id".
        """
        pattern = rf"""\b(?:{"|".join(words)}) (?:the )?((?:["'`“(]*(?:{MARK}|\w+)["'`”)]* ?){{1,3}})"""
        columns = []
        identifiers = [column for column in self.columns_by_mark.values() if column.is_identifier]
        for phrase in re.findall(pattern, self.question, re.IGNORECASE):
            noun_phrase = re.split(r"\b(?:has|have|had|is|are|was|were|in|of|with|and|for|by)\b", phrase)[0]
            terms = tuple(term for term in extract_terms(noun_phrase) if len(term) > 3)
            columns += self.list_named_columns(noun_phrase)
            columns += [one for one in self.columns_by_mark.values() if one.name.lower().rstrip("s").endswith(terms)]
            last_word = "".join(noun_phrase.split()[-1:])
            columns += [one for one in identifiers if one.shares_a_word(last_word)]
        return columns

    def _mark_columns(self, text: str, columns: list[Column]) -> str:
        """Replace each column's name with a mark, so that "Total Sales" does not ask for a total."""
        short_names = Counter(_without_unit(column.name).lower() for column in columns)
        for column in sorted(columns, key=lambda column: -len(column.name)):
            mark = self._next_mark
            self.columns_by_mark[mark] = column
            needs_unit = short_names[_without_unit(column.name).lower()] > 1
            text = _compile_name(column, needs_unit).sub(mark, text)
        return text

    def _mark_derived_columns(self, text: str, table: Outline) -> str:
        """Give a mark to the text's formula and to its period, and add their columns to `table`."""
        text, formula = mark_formula(text, self.columns_by_mark, self._next_mark)
        if formula:
            self._formula_mark = self._next_mark
            self.columns_by_mark[self._formula_mark] = formula
        text, period = mark_period(text, self.columns_by_mark, self._next_mark)
        if period:
            self.columns_by_mark[self._next_mark] = period
        derived = [column for column in (formula, period) if column]
        self.table = replace(table, columns=table.columns + derived)
        return text

    @property
    def _next_mark(self) -> str:
        return chr(_FIRST_MARK + len(self.columns_by_mark))


def _find_question(sentences: list[str]) -> str:
    """Return the first sentence that asks for something, after any remarks such as "I am checking our sales"."""
    sentences = [sentence for sentence in sentences if len(split_words(sentence)) >= MIN_QUESTION_WORDS]
    for count, sentence in enumerate(sentences, 1):
        if not _REMARK.match(sentence):
            return " ".join(sentences[:count])
    return "".join(sentences[:1])


def _reword_superlative(table: Outline, match: re.Match[str]) -> str:
    """Return a ranking's words for "the most". In orders.csv, "the most orders" counts, and "the most units" adds."""
    order = "highest" if match[1].lower() == "most" else "lowest"
    word = (match[2] or "").lower()
    # "What is the most a customer paid?" asks for one value. A column's mark is no word.
    follows_what_is = match.string[: match.start()].lower().endswith(("what is ", "what was "))
    if word.endswith(_ADJECTIVE_ENDINGS) or (follows_what_is and word in ("", "a", "an", "any")):
        return f"the {order}"
    counts_rows = word in ("rows", "records", "entries") or word.removesuffix("s") in table.row_nouns
    return f"the {order} count" if counts_rows else f"the {order} sum"


def _without_answer_format(request: str) -> str:
    """Return the request up to a format that follows its question, since a placeholder can look like a column."""
    answer_format = find_answer_format(request)
    if answer_format and len(split_sentences(request[: answer_format.start].strip())) > 1:
        return request[: answer_format.start]
    return request


def _without_unit(name: str) -> str:
    return _UNIT.sub("", name) or name


def _compile_name(column: Column, needs_unit: bool) -> re.Pattern[str]:
    """Return a pattern for a column's name as people write it: in any case, and with spaces between its words.

    The unit may be left out, unless it tells columns such as "Sales (2023)" and "Sales (2024)" apart.
    """
    name = column.name
    words = column.words
    if len("".join(words)) < 2:
        return re.compile(rf"(?<!\w)(?<!\w['\u2019]){re.escape(name)}(?!\w)")
    spoken = r"[\W_]{1,3}".join(map(re.escape, words))
    short_name = re.escape(name if needs_unit else _without_unit(name))
    return re.compile(rf"(?<!\w)({re.escape(name)}|{spoken}s?|{short_name})(?!\w)", re.IGNORECASE)
