"""This module reads Ollama's `keep_alive`, which says how long a model stays in memory after a request."""

import math
import re

from adapters.errors import invalid_input
from adapters.request import Native

MAX_DURATION_CHARS = 100
_SECONDS_BY_UNIT = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_TERM = re.compile(f"({_NUMBER})({'|'.join(_SECONDS_BY_UNIT)})")
_DURATION = re.compile(f"[-+]?(?:{_TERM.pattern})+")
_MAX_FINITE_SECONDS = 9e9
"""Go's durations end here, at about 290 years."""


def read_keep_alive(native: Native) -> float | None:
    """Return a request's `keep_alive` in seconds, or None if it has none. A negative duration means for ever.

    The field is a number of seconds, or a duration as Go writes it, such as `1h30m`.
    """
    value = native.get("ollama", {}).get("keep_alive")
    if value is None:
        return None
    seconds = _parse_duration(value) if isinstance(value, str) else value
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise invalid_input("`keep_alive` must be a number of seconds, or a duration such as '5m'.", "keep_alive")
    return seconds if 0 <= seconds < _MAX_FINITE_SECONDS else math.inf


def _parse_duration(text: str) -> float | None:
    if len(text) > MAX_DURATION_CHARS:
        return None
    if re.fullmatch(f"[-+]?{_NUMBER}", text):
        return float(text)
    if not _DURATION.fullmatch(text):
        return None
    seconds = sum(float(number) * _SECONDS_BY_UNIT[unit] for number, unit in _TERM.findall(text))
    return -seconds if text.startswith("-") else seconds
