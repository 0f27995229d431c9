"""This module holds what the detectors of numbers share."""

import re

from gateway.privacy.detectors.scanner import read_before, starts_word

SPACES = " \u00a0\u202f\u2009"
DASHES = "\u2010\u2011\u2012\u2013-"

_JOINED_AFTER = re.compile(r"[A-Za-z0-9_]|\.[0-9]|-[A-Za-z0-9]")
_JOINED_BEFORE = re.compile(r"(?:[0-9]\.|[A-Za-z0-9]-|_)\Z")
_GREP_PREFIX = re.compile(r"\.\w+-[0-9]+-\Z")


def stands_alone(text: str, start: int, end: int) -> bool:
    """Says whether a number is whole, and no part of a word, a decimal or a longer code such as a UUID."""
    if _JOINED_AFTER.match(text, end) or not starts_word(text, start):
        return False
    before = read_before(text, start, 24)
    return _JOINED_BEFORE.search(before[-2:]) is None or _GREP_PREFIX.search(before) is not None


def keep_digits(number: str) -> str:
    return re.sub("[^0-9]", "", number)
