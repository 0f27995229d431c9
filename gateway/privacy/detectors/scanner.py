"""This module walks through a text in short steps, so that no text can hold up a thread for long."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import re2

MAX_STEP_CHARACTERS = 16_384
MAX_ANCHOR_CHARACTERS = 512
"""Steps overlap by this much, so an anchor of this length is found wherever it stands."""

# These end in a letter or a digit but are no part of the next word: JSON's and URLs' escapes, and a terminal's colours.
_ESCAPE = r"\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9][0-9A-F]|(?:\x1b|\\u001[bB])\[[0-9;]{0,12}[mK]"
_ENDS_WITH_ESCAPE = re.compile(rf"(?:{_ESCAPE})\Z")
_MAX_ESCAPE_CHARACTERS = 20
_UNICODE_ESCAPE = re.compile(rb"\\u[0-9a-fA-F]{4}")
_BLANK_ESCAPE = b"??????"
_BLANKS = {"\\n": "\n\n", "\\r": "\r\r", "\\t": "\v\t"}
_FULL_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\[nrtbf]|\x1b\[[0-9;]{0,12}[mK]")


class Anchor:
    """An anchor is an RE2 pattern that marks where a value may be.

    It sees `?` for each character beyond ASCII, and for each of the six characters of JSON's escape for one.
    """

    def __init__(self, pattern: str) -> None:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.never_capture = True
        options.log_errors = False
        self.search: Callable[[bytes, int], Any] = re2.compile(pattern.encode("ascii"), options).search


class Scanner:
    """A scanner holds one text during one scan. Detectors use it one after another."""

    def __init__(self, text: str, checkpoint: Callable[[], None]) -> None:
        self.text = text
        self.checkpoint = checkpoint
        self._position = 0
        self._first_step = self._encode_step(0)

    def _encode_step(self, start: int) -> bytes:
        """Returns a step with one byte for each character, so that RE2's offsets are the text's."""
        lead = min(start, len(_BLANK_ESCAPE))
        step = self.text[start - lead : start + MAX_STEP_CHARACTERS + MAX_ANCHOR_CHARACTERS]
        data = step.encode("ascii", "replace")
        if "\\" in step:
            data = _UNICODE_ESCAPE.sub(_BLANK_ESCAPE, data)
        return data[lead:]

    def find_anchors(self, anchor: Anchor) -> Iterator[tuple[int, int]]:
        """Yields the start and the end of each match."""
        self._position = 0
        while self._position < len(self.text):
            base = self._position
            data = self._first_step if base == 0 else self._encode_step(base)
            while self._position < base + MAX_STEP_CHARACTERS:
                self.checkpoint()
                match = anchor.search(data, self._position - base)
                if match is None:
                    break
                start, end = match.span()
                if start >= MAX_STEP_CHARACTERS:
                    break
                self._position = base + end
                yield base + start, base + end
            self._position = max(self._position, base + MAX_STEP_CHARACTERS)

    def resume_at(self, position: int) -> None:
        """Makes the search for anchors go on from here, which must be after the last anchor's start."""
        self._position = position

    def read_run(self, pattern: re.Pattern[str], start: int) -> int:
        """Returns where a run of any length ends. The pattern repeats a short unit, as `[a-z]*` does."""
        while True:
            limit = start + MAX_STEP_CHARACTERS
            match = pattern.match(self.text, start, limit)
            end = match.end() if match else start
            if end < limit - _MAX_ESCAPE_CHARACTERS:
                return end
            self.checkpoint()
            start = end


def starts_word(text: str, position: int) -> bool:
    """Says whether a word can start here: not inside another word, and not inside an escape."""
    if position == 0:
        return True
    previous = text[position - 1]
    if previous == "\\":
        return text[position] not in "nrtbfu" or text[position - 2 : position] == "\\\\"
    if not (previous.isascii() and previous.isalnum()):
        return True
    return _ENDS_WITH_ESCAPE.search(text, max(0, position - _MAX_ESCAPE_CHARACTERS), position) is not None


def blank_escapes(text: str) -> str:
    """Replaces JSON's escapes and a terminal's colours with white space of the same length."""
    return _FULL_ESCAPE.sub(lambda escape: _BLANKS.get(escape[0], "\v" * len(escape[0])), text)


def read_before(text: str, position: int, characters: int) -> str:
    """Returns what stands before a position, with its escapes blanked."""
    return blank_escapes(text[max(0, position - characters) : position])
