"""This module holds the searches that the worker runs with patterns that Hobgate did not write."""

import re
from collections.abc import Iterable

import regex


def syntax_error(pattern: str) -> str | None:
    """Return why the pattern does not compile, or None if it does."""
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        return str(error)
    return None


def is_found(pattern: str, text: str) -> bool:
    return regex.search(pattern, text) is not None


def first_span_and_count(pattern: str, text: str) -> tuple[tuple[int, int] | None, int]:
    """Return the start and end of the first match, and the number of matches."""
    matches = re.finditer(pattern, text)
    first = next(matches, None)
    if first is None:
        return None, 0
    return first.span(), 1 + sum(1 for _ in matches)


def first_full_match(patterns: Iterable[str], text: str) -> int | None:
    """Return the index of the first pattern that matches the whole text, or None."""
    return next((index for index, pattern in enumerate(patterns) if re.fullmatch(pattern, text)), None)


def replace_matches(texts: list[str], patterns: Iterable[str], mark: str) -> list[str]:
    """Put `mark` in place of each match that is not empty. A mark that is already in a text is left alone."""

    def replacement(match: re.Match[str]) -> str:
        return mark if match[0] else ""

    def replace(pattern: str, text: str) -> str:
        return mark.join(re.sub(pattern, replacement, piece) for piece in text.split(mark))

    for pattern in patterns:
        texts = [replace(pattern, text) for text in texts]
    return texts
