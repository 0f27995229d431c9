"""This module joins the words that the model takes for parts of names into whole names."""

from typing import NamedTuple

import regex

MIN_PART_PROBABILITY = 0.2
"""A word that is this likely to be part of a name joins its neighbours."""
MIN_NAME_PROBABILITY = 0.7
"""A name needs one word that is this likely."""

_SPACE = r"\p{Zs}{1,2}"
_INITIAL = r"\p{Lu}\p{M}?"
# Between two parts of a name stands a hyphen, an apostrophe, the full stop of an initial, or a space and any initials.
_GAP = regex.compile(
    r"[\-\u2010\u2011'\u2019]?"
    rf"|(?<=\b{_INITIAL})\."
    rf"|(?:(?<=\b\p{{L}}\p{{M}}?)\.)?{_SPACE}(?:{_INITIAL}\.?{_SPACE}){{0,3}}"
)
_INITIALS_BEFORE = regex.compile(rf"(?r)(?<![\w.\\])(?:{_INITIAL}\.\p{{Zs}}?){{1,3}}")
_HYPHENATED_BEFORE = regex.compile(r"(?r)(?<![\w\\])\p{Lu}[\p{Ll}\p{M}]{0,30}-")
_HYPHENATED_AFTER = regex.compile(r"-\p{Lu}[\p{Ll}\p{M}]{1,30}\b")
_REST_OF_MAILBOX = regex.compile(r"[\w.+-]{0,64}@\w")


class Part(NamedTuple):
    start: int
    end: int
    probability: float


def join_parts(text: str, parts: list[Part]) -> list[tuple[int, int]]:
    """Return the offsets of the names that the parts form. The parts must be in the order of the text."""
    names: list[Part] = []
    for part in parts:
        if _REST_OF_MAILBOX.match(text, part.end):
            continue  # An email address is hidden whole, as a kind of its own.
        if names and _GAP.fullmatch(text, names[-1].end, part.start):
            earlier = names.pop()
            names.append(Part(earlier.start, part.end, max(earlier.probability, part.probability)))
        else:
            names.append(part)
    spans: list[tuple[int, int]] = []
    for name in names:
        if name.probability >= MIN_NAME_PROBABILITY and name.end - name.start > 1:
            start, end = _widen(text, name.start, name.end)
            if spans and start <= spans[-1][1]:
                start = spans.pop()[0]
            spans.append((start, end))
    return spans


def _widen(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the span with the initials and the halves of double names that the model left out."""
    for pattern in (_HYPHENATED_BEFORE, _INITIALS_BEFORE):
        before = pattern.match(text, 0, start)
        if before:
            start = before.start()
    after = _HYPHENATED_AFTER.match(text, end)
    return start, after.end() if after else end
