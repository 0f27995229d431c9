"""This module reads how a task wants its figures rounded."""

import re

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_PRECISION = re.compile(
    rf"\b(?P<places>\d|{'|'.join(_NUMBER_WORDS)})[ -](decimals?|dp|d\.p)\b"
    r"|\b(nearest|an?)( positive| non-negative)? (integer|whole number)\b",
    re.IGNORECASE,
)


def find_decimal_places(text: str) -> list[int]:
    """Return each number of decimal places that the text asks for, in its order. A whole number has none."""
    found = []
    for match in _PRECISION.finditer(text):
        places = (match["places"] or "0").lower()
        found.append(int(places) if places.isdigit() else _NUMBER_WORDS.index(places))
    return found
