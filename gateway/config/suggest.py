"""Suggestions for a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(name: str, known: Iterable[str]) -> list[str]:
    by_folded = {candidate.lower(): candidate for candidate in known}
    return [by_folded[match] for match in get_close_matches(name.lower(), by_folded, n=3, cutoff=0.6)]


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`, with a space before it; nothing if none is near."""
    matches = nearest(name, (candidate for candidate in known if candidate != name))
    return f" Did you mean {' or '.join(map(repr, matches))}?" if matches else ""
