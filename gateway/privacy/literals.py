"""This module searches a text for many known words or values at once, in one pass for each group of them."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import re2

MAX_PATTERN_CHARACTERS = 32_000
"""Compiling holds the interpreter's lock, and RE2 refuses a huge pattern, so a long list is divided among several."""
# A term's words may be joined as in an identifier, or stand on two lines, even those of a JSON string.
_BETWEEN_WORDS = r"(?:[\s\p{Z}_-]|\\[nrt]){0,16}"
_SCRIPTS_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")


class LiteralSearch:
    """This class finds any of a list of alternatives. With `whole_words`, it passes over a part of a longer word."""

    def __init__(self, alternatives: list[str], checkpoint: Callable[[], None], *, whole_words: bool) -> None:
        """Each alternative is a pattern for RE2. `for_values` and `for_terms` write them."""
        options = re2.Options()
        options.longest_match = True
        options.log_errors = False  # RE2 would print the pattern, and so the values in it.
        self._whole_words = whole_words
        self._patterns = []
        for group in _group(alternatives):
            checkpoint()
            self._patterns.append(re2.compile("|".join(group).encode(), options))
            re2.purge()  # The library's cache would keep the values, and megabytes for each pattern, after the request.

    @classmethod
    def for_values(cls, values: Iterable[str], checkpoint: Callable[[], None], *, whole_words: bool) -> "LiteralSearch":
        """Return a search for exactly these values."""
        return cls([re2.escape(value) for value in sorted(values)], checkpoint, whole_words=whole_words)

    @classmethod
    def for_terms(cls, terms: Iterable[str], checkpoint: Callable[[], None]) -> "LiteralSearch":
        """Return a search for these terms as whole words, in any case, spacing and form of Unicode."""
        spellings = {unicodedata.normalize(form, term) for term in terms for form in ("NFC", "NFD")}
        alternatives = [_BETWEEN_WORDS.join(map(re2.escape, spelling.split())) for spelling in sorted(spellings)]
        return cls([f"(?i:{alternative})" for alternative in alternatives], checkpoint, whole_words=True)

    def occurs_in(self, data: bytes) -> bool:
        """Return whether any alternative stands anywhere in some UTF-8, as a whole word or not."""
        return any(pattern.search(data) for pattern in self._patterns)

    def find(self, text: str, checkpoint: Callable[[], None]) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each match. They may overlap, and are in no particular order."""
        if self._patterns:
            data = text.encode()
            for pattern in self._patterns:
                checkpoint()
                yield from self._find_pattern(pattern, text, data, checkpoint)

    def _find_pattern(
        self, pattern: Any, text: str, data: bytes, checkpoint: Callable[[], None]
    ) -> Iterator[tuple[int, int]]:
        """Search the text's bytes, since RE2 would encode a string again for every match."""
        start = 0
        start_byte = 0
        match = pattern.search(data)
        while match:
            checkpoint()
            start += len(data[start_byte : match.start()].decode())
            start_byte = match.start()
            value = self._choose_value(pattern, match[0], text, start)
            if value:
                yield start, start + len(value)
            passed_over = value or text[start]
            match = pattern.search(data, start_byte + len(passed_over.encode()))

    def _choose_value(self, pattern: Any, longest: bytes, text: str, start: int) -> str | None:
        """Return the longest alternative at `start` that is acceptable, such as `Ann` where `Ann Lee` ends in `ds`."""
        value = longest.decode()
        if not self._whole_words:
            return value
        if not _is_word_boundary(text, start):
            return None
        while not _is_word_boundary(text, start + len(value)):
            shorter = pattern.match(value[:-1].encode())
            if not shorter:
                return None
            value = shorter[0].decode()
        return value


def _group(alternatives: list[str]) -> list[list[str]]:
    """Divide the alternatives into groups that are each small enough for one pattern."""
    groups: list[list[str]] = []
    room = 0
    for alternative in alternatives:
        if not groups or len(alternative) > room:
            groups.append([])
            room = MAX_PATTERN_CHARACTERS
        groups[-1].append(alternative)
        room -= len(alternative)
    return groups


def _is_word_boundary(text: str, index: int) -> bool:
    """Return whether a word may begin or end before `text[index]`. That includes the words of `camelCase2`."""
    if index in (0, len(text)):
        return True
    before = text[index - 1]
    after = text[index]
    if before.isdigit() and after.isdigit():
        return text[max(index - 3, 0)] == "%"  # In an address, `%20` stands for a space.
    if not (before.isalpha() and after.isalpha()):
        return True
    if before.islower() and after.isupper():
        return True
    if before.isupper() and after.isupper() and text[index + 1 : index + 2].islower():
        return True
    if text[max(index - 2, 0) : index] in ("\\n", "\\r", "\\t"):
        return True
    return any(unicodedata.name(letter, "").startswith(_SCRIPTS_WITHOUT_SPACES) for letter in (before, after))
