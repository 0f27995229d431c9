"""This module normalizes the keys of a data set's rows, which people spell in many ways."""

import re

ROW_LIST_KEYS = ("tasks", "samples", "cases", "data", "rows", "examples", "questions", "items")
"""An object may hold the list of rows under one of these keys."""
STRAY_CHARACTERS = " \t\n\ufeff\0\x1a"
"""Editors leave these around a line: white space, a byte order mark, NUL padding and the DOS end-of-file mark."""
_INVISIBLE_SPACES = "\xa0\u200b"


def normalize_key(name: object) -> str:
    """Return a key in lower case with underscores, so that `Final answer` and `final_answer` are the same."""
    trimmed = str(name).strip(STRAY_CHARACTERS + _INVISIBLE_SPACES)
    return re.sub(r"[\s_-]+", "_", trimmed.casefold())
