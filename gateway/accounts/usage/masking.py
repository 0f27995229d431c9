"""This module takes a client's own text out of Hobgate's messages and of fields' names, so that they can be logged."""

import re

MASK = "…"
MAX_MASKED_CHARACTERS = 2000
# A value may itself hold quotes, so the match runs from the first quote that opens one to the last quote of all.
_QUOTED_VALUES = re.compile(r"""(?<![\w`])['"].*['"]""", re.DOTALL)
_PUNCTUATION = "`,.:;()"
_PLAIN_PART = re.compile(
    r"""
    [A-Z]? [a-z]{1,20} (?: [A-Z][a-z]{1,20} ){0,4}  # A word, or a name in camel case.
    | [A-Z]{1,5} | base64 | \d{1,4}                 # An abbreviation, or a small number.
    """,
    re.VERBOSE,
)
_SEPARATORS = re.compile(r"[_.,/'\[\]-]")
_NUMBERS_IN_A_ROW = re.compile(r"\d[\d. -]{5,}\d")
_LONG_UNBROKEN_RUN = re.compile(r"[A-Za-z0-9]{20,}")


def mask_unknown_model(name: str) -> str:
    """Return a name that reached no provider, unless it may be a key that was pasted into the wrong field."""
    return MASK if _LONG_UNBROKEN_RUN.search(name) else name


def mask_client_text(text: str) -> str:
    """Return the text without its quoted values, and with only ordinary words, small numbers and paths of fields."""
    text = _QUOTED_VALUES.sub(f"'{MASK}'", text)[:MAX_MASKED_CHARACTERS]
    text = _NUMBERS_IN_A_ROW.sub(MASK, text)
    return " ".join(map(_mask_word, text.split()))


def _mask_word(token: str) -> str:
    word = token.strip(_PUNCTUATION)
    parts = filter(None, _SEPARATORS.split(word))
    if word == f"'{MASK}'" or all(map(_PLAIN_PART.fullmatch, parts)):
        return token
    return token.replace(word, MASK)
