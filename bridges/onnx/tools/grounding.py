"""Whether a further call comes from the request. Left alone, a small model goes on making up variations."""

import re
from collections.abc import Iterator
from typing import Any

from bridges.protocol import Invocation

_NUMBER = re.compile(r"(?<![\d.])-?\d+(?:\.\d+)?")


def is_grounded(call: Invocation, earlier: list[Invocation], request: str) -> bool:
    """Of the values that set it apart from earlier calls to the tool, at least half are in the request."""
    siblings = [other for other in earlier if other.name == call.name]
    known = [pair for other in siblings for pair in _values(other.arguments)]
    fresh = [value for key, value in _values(call.arguments) if (key, value) not in known]
    text = request.casefold()
    numbers = {float(number) for form in (text, text.replace(",", "")) for number in _NUMBER.findall(form)}
    numbers |= {round(number / 100, 10) for number in numbers if "%" in text}
    found = [value.casefold() in text if isinstance(value, str) else value in numbers for value in fresh]
    return not siblings or 2 * sum(found) >= max(len(found), 1)


def _values(value: Any, key: str = "") -> Iterator[tuple[str, str | float]]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from _values(item, name)
    elif value != "" and type(value) in (str, int, float):
        yield key, value
