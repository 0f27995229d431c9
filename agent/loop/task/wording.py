"""This module reads a task's words: which of them say what is wanted, and which only name a file or a column."""

import re
from functools import partial
from pathlib import PurePosixPath

from agent.loop.task import MAX_READ_CHARACTERS
from agent.loop.task.answer_format import find_answer_format
from agent.loop.task.inputs import Column, Inputs
from agent.text import FILE_NAME_PATTERN, URL_PATTERN, split_sentences, suffixes_in, without_prohibitions
from bridges.text.words import extract_terms, split_words

MIN_QUESTION_WORDS = 3
MARK = "[\ue000-\uf8ff]"
"""In the prose, a character of Unicode's private use area stands for each column that is named. This matches one."""
_FIRST_MARK = 0xE000
_START_OF_SCOPE = re.compile(r"(?<=\W)(?:per|across|by|over|each|in an?|during|among)\b", re.IGNORECASE)
_THE_MOST = re.compile(r"\bthe (most|fewest)\b(?! common| frequent| missing| recent)(?= (\w+)|)", re.IGNORECASE)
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
        text = request[:MAX_READ_CHARACTERS]
        if inputs.table:
            text = _without_answer_format(text)
        text = re.sub(MARK, " ", URL_PATTERN.sub(r"\1", text))
        for name in inputs.files:
            text = text.replace(name, " ")
        if inputs.table:
            text = self._mark_columns(text, inputs.table.columns)
            # "Most" is too common a word to be a term.
            text = _THE_MOST.sub(partial(_reword_superlative, inputs.table.path), text)
            text = _MANY_DIFFERENT.sub("distinct", text)
        else:
            self.suffixes |= suffixes_in(request)
        self.prose = without_prohibitions(FILE_NAME_PATTERN.sub(" ", text))
        self.terms = extract_terms(self.prose)
        sentences = split_sentences(self.prose)
        self.question = next((one for one in sentences if len(split_words(one)) >= MIN_QUESTION_WORDS), self.prose)
        """The first sentence of the prose. A task begins with what it wants, and goes on with details."""
        self.question_terms = extract_terms(self.question)
        self.subject = _START_OF_SCOPE.split(self.question)[0]
        """The question up to any words that only say which rows it covers, such as "per year"."""

    @property
    def is_about_one_table(self) -> bool:
        """Return whether the request names a table whose columns are known, and no other file."""
        return self.inputs.table is not None and len(self.inputs.files + self.inputs.asked_files) == 1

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
        """Return the columns that the request names beyond doubt: in quotation marks, or before the word "column"."""
        quoted = re.findall(rf"""["'`“]{MARK}|{MARK}(?=\W+column)""", self.prose)
        return self.list_named_columns("".join(quoted))

    def list_columns_after(self, *words: str) -> list[Column]:
        """Return the columns that the question names just after one of the words, as in "for each region".

        The last word of a column's name is enough, so "which region" names the column "WHO Region".
        """
        pattern = rf"""\b(?:{"|".join(words)}) (?:the )?((?:["'`“(]?(?:{MARK}|\w+)["'`”)]? ?){{1,3}})"""
        columns = []
        for phrase in re.findall(pattern, self.question, re.IGNORECASE):
            noun_phrase = re.split(r"\b(?:has|have|had|is|are|was|were|in|of|with|and|for|by)\b", phrase)[0]
            terms = tuple(term for term in extract_terms(noun_phrase) if len(term) > 3)
            columns += self.list_named_columns(noun_phrase)
            columns += [one for one in self.columns_by_mark.values() if one.name.lower().rstrip("s").endswith(terms)]
        return columns

    def _mark_columns(self, text: str, columns: list[Column]) -> str:
        """Replace each column's name with a mark, so that "Total Sales" does not ask for a total."""
        for column in sorted(columns, key=lambda column: -len(column.name)):
            mark = chr(_FIRST_MARK + len(self.columns_by_mark))
            self.columns_by_mark[mark] = column
            text = _compile_name(column.name).sub(mark, text)
        return text


def _reword_superlative(path: str, match: re.Match[str]) -> str:
    """Return a ranking's words for "the most". In orders.csv, "the most orders" counts, and "the most units" adds."""
    order = "highest" if match[1].lower() == "most" else "lowest"
    word = (match[2] or "").lower()
    if word.endswith(_ADJECTIVE_ENDINGS):
        return f"the {order}"
    counts_rows = word in ("rows", "records", "entries", PurePosixPath(path).stem.lower())
    return f"the {order} count" if counts_rows else f"the {order} sum"


def _without_answer_format(request: str) -> str:
    """Return the request up to a format that follows its question, since a placeholder can look like a column."""
    answer_format = find_answer_format(request)
    if answer_format and len(split_sentences(request[: answer_format.start].strip())) > 1:
        return request[: answer_format.start]
    return request


def _compile_name(name: str) -> re.Pattern[str]:
    """Return a pattern for a column's name as people write it: in any case, and with spaces for underscores."""
    words = split_words(name)
    if len("".join(words)) < 2:
        return re.compile(rf"(?<!\w)(?<!\w['\u2019]){re.escape(name)}(?!\w)")
    spoken = r"[\W_]{1,3}".join(map(re.escape, words))
    return re.compile(rf"(?<!\w)({re.escape(name)}|{spoken}s?)(?!\w)", re.IGNORECASE)
