"""This module tells a real secret from a word, a reference or an example, by its characters alone."""

import re

MAX_SAMPLE_CHARACTERS = 200
MIN_WORD_SHARE = 0.7

_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{5}|^[^aeiouy]{4,}$|q[^ul]|^[a-f]+$", re.IGNORECASE)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_FILLER = re.compile(r"x{6}|X{6}|\*{3}|\.{3}|…|•{3}")
_EXAMPLE = re.compile(
    r"(?:\b|_)(?:your|example|placeholder|redacted|dummy|fake|sample|change[-_ ]?(?:me|this|it)|replace|insert|todo)"
    r"(?:\b|_|(?=pass|api|key|token|secret))|[-_ ]here$|example(?:key)?$|[-_]x{3,}$",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"""
    \$\{ | \$\([a-zA-Z_]+[ )] | \{\{[ .$a-zA-Z_] .* \}\} | ^\{\{ | ^<%  # These are substitutions and templates.
    | ^\$(?:[A-Z_][A-Z0-9_]* | [a-z_][a-z_]*[0-9]? | [a-z]+(?:[A-Z][a-z]+)+ | [0-9] | env:\w+)$
    | ^\$[a-z_]+(?:->|\[|\.[a-z])
    | ^%\w+%$ | ^%[sdrvq]$ | %\(\w+\)[sdr] | ^[#$]?\{[\w.\[\]'"()!: ]*\}$ | \{[a-z_.]{3,}\} | ^<[^<>]+>$ | ^\[[\w ]+\]+$
    | ^__\w+__$ | ^@\w+@$
    | ^(?:os\.environ|process\.env|env[.:(]|ENC[(\[]|vault:|op://|arn:|file:)
    """,
    re.VERBOSE,
)


def is_stand_in(value: str) -> bool:
    """Says whether the value only stands for a secret, as `${TOKEN}`, `<password>` and `your-key-here` do."""
    value = value[:MAX_SAMPLE_CHARACTERS]
    return bool(is_example(value) or _REFERENCE.search(value))


def is_example(value: str) -> bool:
    """Says whether the value is masked, or is an example from a manual."""
    value = value[:MAX_SAMPLE_CHARACTERS]
    return len(set(value)) < 3 or bool(_FILLER.search(value) or _EXAMPLE.search(value))


def is_made_of_words(value: str) -> bool:
    """Says whether most of the value can be read aloud, as a name in a program can."""
    value = value[:MAX_SAMPLE_CHARACTERS]
    words = [word for word in _WORD.findall(value) if not _UNPRONOUNCEABLE.search(word)]
    in_words = sum(map(len, words))
    if not words or in_words < 4 * len(words):
        return False
    return in_words >= MIN_WORD_SHARE * len(_NOT_ALPHANUMERIC.sub("", value))


def looks_random(value: str) -> bool:
    """Says whether the value looks as if a machine drew it."""
    value = value[:MAX_SAMPLE_CHARACTERS]
    if len(set(value)) < 6 or not any(map(str.isalpha, value)):
        return False
    has_digit = any(map(str.isdigit, value))
    if has_digit and len(value) >= 24 and value.isalnum() and sum(map(str.isdigit, value)) >= 4:
        return True
    has_both_cases = not value.islower() and not value.isupper()
    return (has_digit or has_both_cases) and not is_made_of_words(value)
