"""This module finds the words of a text that carry its meaning."""

import re

_STOP_WORDS_TEXT = """
a about after all also am an and any are as at be been before being between both but by can could did do does each for
from had has have he her here him his how i if in into is it its just may me more most my no not of on only or other
our out over please she should so some such tell than that the their them then there these they this those through to
up us was we were what when where which while who whom why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS_TEXT.split())
MONTH_PATTERN = "january|february|march|april|may|june|july|august|september|october|november|december"


def split_words(text: str) -> list[str]:
    """Return the text's runs of letters and digits, in lower case."""
    return re.findall(r"[^\W_]+", text.lower())


def extract_terms(text: str) -> set[str]:
    """Return the text's distinct words, without stop words and plural endings."""
    return {word.removesuffix("s") if len(word) > 3 else word for word in split_words(text) if word not in STOP_WORDS}
