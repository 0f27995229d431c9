"""This module describes a table's columns, and tells which of them a text hints at."""

import re
from pathlib import PurePosixPath

from msgspec import Struct

from bridges.text.words import extract_terms, split_words
from bridges.work.statistics import MAX_GROUPS

MIN_STEM_CHARACTERS = 3
_ABBREVIATIONS = {"qty": "quantit", "amt": "amount"}
_CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])")


class Column(Struct, frozen=True):
    """This class describes one column of a table."""

    name: str
    type: str
    example: str
    distinct: int
    """The number of different values."""
    mentioned: list[str]
    """The column's values that the task names."""
    true_value: str = ""
    """The value for yes, such as Y or 1, if the column only says yes or no."""

    @property
    def words(self) -> list[str]:
        """Return the words of the name, in lower case. `unitPrice` has two."""
        return split_words(_CAMEL_CASE_BREAK.sub(" ", self.name))

    @property
    def is_identifier(self) -> bool:
        """Return whether the name ends in a word such as "ID", so that its numbers are no amounts."""
        return "".join(self.words[-1:]) in ("id", "no", "ref")

    @property
    def is_numeric(self) -> bool:
        """Return whether statistics such as a mean can be computed from the column."""
        return self.type in ("integer", "number", "boolean")

    @property
    def kind(self) -> str:
        """Return the type, with all types of number as one, and with identifiers apart."""
        if self.is_identifier:
            return "identifier"
        return "number" if self.is_numeric else self.type

    @property
    def can_group(self) -> bool:
        """Return whether the column has few enough values to split the rows into groups."""
        return 1 < self.distinct <= MAX_GROUPS

    def shares_a_word(self, text: str) -> bool:
        """Return whether the text has a word of the name. "Units" does not mean the column "unit price"."""
        same_words = set(self.words) & set(split_words(text))
        main_words = self.words[-2:-1] if self.is_identifier else self.words[-1:]
        shared = extract_terms(" ".join([*same_words, *main_words])) & extract_terms(text)
        return any(len(term) > 1 for term in shared)

    def shares_a_stem(self, text: str) -> bool:
        """Return whether a word of the name is the start of one in the text, as "temp" is of "temperature"."""
        stems = tuple(_ABBREVIATIONS.get(word, word) for word in self.words if len(word) >= MIN_STEM_CHARACTERS)
        return any(term.startswith(stems) and term not in stems for term in extract_terms(text))


def find_hinted_columns(columns: list[Column], text: str, needed: int = 1) -> list[Column]:
    """Return the columns that share a word with the text. If they are too few, sharing a stem is enough."""
    hinted = [column for column in columns if column.shares_a_word(text)]
    if len(hinted) >= needed:
        return hinted
    return [column for column in columns if column in hinted or column.shares_a_stem(text)]


class Outline(Struct, frozen=True):
    """This class describes a table."""

    path: str
    rows: int
    columns: list[Column]

    @property
    def row_nouns(self) -> set[str]:
        """Return the words that may say what a row is: those of the file's name, and "ticket" for `Ticket ID`."""
        identifiers = [column.name for column in self.columns if column.is_identifier and column.distinct == self.rows]
        return extract_terms(" ".join([PurePosixPath(self.path).stem, *identifiers]))
