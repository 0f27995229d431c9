"""This module splits a text into words that keep their offsets, and groups the words into windows."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import regex
from tokenizers import Tokenizer, models

MAX_WINDOW_TOKENS = 254
CONTEXT_TOKENS = 24
"""A word is judged in a window that shows at least this many tokens on each side of it, if the text has them."""
MAX_WORD_CHARACTERS = 64
MAX_WORD_TOKENS = 12
"""Only a hash or encoded data has more tokens, and the model loses nothing if they are left out."""
MAX_CACHED_WORDS = 50_000

_PLACEHOLDER = "HIDDEN_[A-Z]{1,16}_[0-9a-f]{12}"
_LINE_BREAK = r"[ \t]{0,8}(?:\r?\n|(?:\\r)?\\n)"
_ESCAPED_LETTER = r"\\u0(?i:0[c-f]|[1-7][0-9a-f])[0-9a-fA-F]"
# As in BERT's own tokenizer, each Chinese character and each mark of punctuation is a word. The escapes of JSON count
# as what they stand for, since a tool's result is often JSON inside a text. Double quotes are skipped, because the
# model takes most names in a JSON object for titles if it sees them.
_WORD = regex.compile(
    rf"(?P<placeholder>{_PLACEHOLDER})"
    rf"|(?P<paragraph>(?<=[\p{{L}}\p{{M}}\p{{N}}]){_LINE_BREAK}{_LINE_BREAK})"
    rf"|(?:(?!{_PLACEHOLDER})[[\p{{L}}\p{{M}}\p{{N}}]--\p{{Han}}]|{_ESCAPED_LETTER}){{1,256}}"
    r'|(?P<skipped>\\[nrt"]|\\u[0-9a-fA-F]{4}|")'
    r"|\\\\|[^\s\p{C}]",
    regex.VERSION1,
)
_UNICODE_ESCAPE = regex.compile(r"\\u([0-9a-fA-F]{4})")
_SIGN_OF_CODE = regex.compile(r"[_={}\[\]\\|$`]|\w\(|\s--?\p{L}")
_SHAPE_OF_A_NAME = regex.compile(r"\p{L}[\p{L}\p{M}]*")


class Word(NamedTuple):
    start: int
    end: int
    ids: tuple[int, ...]
    can_be_name: bool


class Window(NamedTuple):
    words: list[Word]
    judged: range
    """The words at these positions take their labels from this window. The others are only their context."""


class WordSplitter:
    """This class gives each word its WordPiece tokens. It finds the words itself, as the library gives no offsets."""

    def __init__(self, vocabulary: Path) -> None:
        self._tokenizer = Tokenizer(models.WordPiece(vocabulary)).compile()
        self._read_word = lru_cache(MAX_CACHED_WORDS)(self._read_new_word)
        names = vocabulary.read_text("utf-8").split("\n")
        self._opening_id = names.index("[CLS]")
        self._closing_id = names.index("[SEP]")
        self._unknown_id = names.index("[UNK]")
        self._full_stop_id = names.index(".")

    def split(self, text: str) -> Iterator[Word]:
        """Yield the words of a text.

        The model knows no white space, so a paragraph that ends in a word is given a full stop. It also finds no name
        without a capital, so each word is given one in prose that has none at all.
        """
        lacks_capitals = " " in text and text.islower() and not _SIGN_OF_CODE.search(text)
        for match in _WORD.finditer(text):
            start, end = match.span()
            if match["placeholder"] or end - start > MAX_WORD_CHARACTERS:
                yield Word(start, end, (self._unknown_id,), can_be_name=False)
            elif match["paragraph"]:
                yield Word(start, end, (self._full_stop_id,), can_be_name=False)
            elif not match["skipped"]:
                yield Word(start, end, *self._read_word(match[0].capitalize() if lacks_capitals else match[0]))

    def sequence_of(self, words: list[Word]) -> list[int]:
        """Return the words' tokens, between the one that opens a sequence and the one that closes it."""
        return [self._opening_id, *(token for word in words for token in word.ids), self._closing_id]

    def _read_new_word(self, word: str) -> tuple[tuple[int, ...], bool]:
        """Return a word's tokens, and whether it has the shape of a name."""
        unescaped = _UNICODE_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), word)
        composed = unicodedata.normalize("NFC", unescaped)
        ids = self._tokenizer.encode(composed).ids or [self._unknown_id]
        return tuple(ids[:MAX_WORD_TOKENS]), bool(_SHAPE_OF_A_NAME.fullmatch(composed))


def split_into_windows(words: Iterable[Word]) -> Iterator[Window]:
    """Yield overlapping windows, such that each word is judged in exactly one."""
    held: list[Word] = []
    token_count = 0
    first_judged = 0
    for word in words:
        if token_count + len(word.ids) > MAX_WINDOW_TOKENS:
            cut = _step_back(held, len(held))
            yield Window(held, range(first_judged, cut))
            next_start = _step_back(held, cut)
            held = held[next_start:]
            first_judged = cut - next_start
            token_count = sum(len(kept.ids) for kept in held)
        held.append(word)
        token_count += len(word.ids)
    if held:
        yield Window(held, range(first_judged, len(held)))


def _step_back(words: list[Word], position: int) -> int:
    """Return the position of the word that begins `CONTEXT_TOKENS` or a little more before `position`."""
    token_count = 0
    while token_count < CONTEXT_TOKENS:
        position -= 1
        token_count += len(words[position].ids)
    return position
