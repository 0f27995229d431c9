"""This module mends the slips of typing that would cost a model a feature, or give it a false class."""

from typing import Any

import pandas as pd

from bridges.work.tables.columns import Column
from bridges.work.tables.numbers import read_numbers
from bridges.work.tables.options import Options

MIN_NUMBER_SHARE = 0.8
MAX_MISSING_WORDS = 5
MAX_CATEGORY_NUMBERS = 20
"""A column with more distinct numbers than this is one of measurements, however often a word stands in for one."""


def read_mostly_numbers(frame: pd.DataFrame, group: str, decimal: str, notes: list[str]) -> pd.DataFrame:
    """Return the table with each column of numbers and a few words, such as `unknown`, as numbers with gaps."""
    converted = {}
    for name in frame.columns:
        values = frame[name]
        if values.dtype != "str" or name == group:
            continue
        words = _find_words_among_numbers(values.dropna())
        if not words:
            continue
        column = Column(name, values.mask(values.isin(words)), Options())
        numbers = column.convert(decimal, None, [], [])
        if numbers.dtype.kind in "if":
            converted[name] = numbers
            notes[:] = [note for note in notes if not note.startswith(f"'{name}' is left as text")]
            notes.append(f"In '{name}', {' and '.join(map(repr, words))} counts as missing. `as_written` keeps it.")
    return frame.assign(**converted)


def _find_words_among_numbers(values: "pd.Series[Any]") -> list[str]:
    """Return the few texts that are no numbers, or none if the column is one of text or of codes."""
    words = []
    distinct = values.unique()
    for text in distinct:
        readings, _ = read_numbers([text])
        if readings:
            continue
        words.append(text)
        if text.isdigit() or len(words) > MAX_MISSING_WORDS:
            return []
    if len(distinct) - len(words) > MAX_CATEGORY_NUMBERS:
        return words
    if any(character.isdigit() for word in words for character in word):
        return []  # Beside 1 to 4, the text 5+ is one more category.
    return words if 1 - values.isin(words).mean() >= MIN_NUMBER_SHARE else []


def merge_spellings(frame: pd.DataFrame, target: str, notes: list[str]) -> pd.DataFrame:
    """Return the table with the most common spelling of each class whose labels differ only in letter case."""
    if frame[target].dtype != "str":
        return frame
    usual: dict[str, str] = {}
    replacements = {}
    for label in map(str, frame[target].value_counts().index):
        spelling = usual.setdefault(label.casefold(), label)
        if spelling != label:
            replacements[label] = spelling
    if not replacements:
        return frame
    merges = ", ".join(f"'{label}' as '{spelling}'" for label, spelling in list(replacements.items())[:10])
    notes.append(f"Letter case is ignored in '{target}', which reads {merges}. `as_written` keeps them apart.")
    return frame.assign(**{target: frame[target].replace(replacements)})
