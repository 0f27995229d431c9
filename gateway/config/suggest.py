"""This module suggests what a misspelt name may have been meant as."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_SUGGESTIONS = 3
MIN_SIMILARITY = 0.6


def find_similar(name: str, candidates: Iterable[str]) -> list[str]:
    """Return the candidates that are most like `name` whatever their case, with the closest first."""
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = get_close_matches(name.lower(), by_lower_case, n=MAX_SUGGESTIONS, cutoff=MIN_SIMILARITY)
    return [by_lower_case[match] for match in matches]


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """Return a question that names the closest candidates, after a space, or an empty string if none is close."""
    matches = find_similar(name, (candidate for candidate in candidates if candidate != name))
    if not matches:
        return ""
    choices = " or ".join(repr(match) for match in matches)
    return f" Did you mean {choices}?"
