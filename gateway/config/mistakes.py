"""This module words a mistake in the settings for others than the files' owner: for a server's log and its clients."""

import re
from collections.abc import Iterable
from pathlib import Path

from gateway.config.redaction import Redactor, looks_like_token

MAX_MISTAKE_CHARACTERS = 1000
MAX_SYNTAX_CHARACTERS = 2
"""A quoted text of this length is the syntax that a parser expected, such as `=` or `]]`."""

_QUOTED = re.compile(r"""(?<!\w)(?P<quote>['"])(?P<text>.+?)(?P=quote)(?!\w)""", re.DOTALL)
_NAME = re.compile(r"(?!sk-)[a-z][a-z0-9_.:*-]{0,39}")
"""A misspelt prefix, model or strategy has this form. A part of it that looks like a token is still hidden."""
_SUGGESTION = re.compile(r" Did you mean .*?\?(?= |$)")
_WORD = re.compile(r"(?<![\w/\\-])[\w-]++(?![/\\])")
"""This matches a word that is no part of a path."""


def without_values(message: str, redact: Redactor) -> str:
    """Return a `ConfigError`'s message with no quoted value but plain names, since a key may be pasted anywhere."""
    message = redact(message)
    without_suggestion = _SUGGESTION.sub("", message)
    hidden = _QUOTED.sub(_hide_quoted_value, without_suggestion)
    if hidden != without_suggestion:
        message = hidden  # The suggestion goes too, since it may repeat the value.
    return _WORD.sub(_hide_token, message)[:MAX_MISTAKE_CHARACTERS]


def without_folders(message: str, files: Iterable[Path]) -> str:
    """Return the message with each file's name in place of its path."""
    for path in sorted(files, key=lambda path: len(str(path)), reverse=True):
        message = message.replace(str(path), path.name)
    return message


def _hide_quoted_value(match: re.Match[str]) -> str:
    text = match["text"]
    return match[0] if len(text) <= MAX_SYNTAX_CHARACTERS or _NAME.fullmatch(text) else "[value]"


def _hide_token(match: re.Match[str]) -> str:
    """Hide a key that stands where a setting's name should. A variable's name, which is in capitals, stays."""
    word = match[0]
    is_variable = word.isupper() and "_" in word
    return "[value]" if looks_like_token(word) and not is_variable else word
