"""This module checks that a further call comes from the request. A small model would go on making up variations."""

import re
from collections.abc import Iterator
from typing import Any

from bridges.protocol import Invocation

_NUMBER = re.compile(r"(?<![\d.])-?\d+(?:\.\d+)?")


def is_grounded(call: Invocation, earlier: list[Invocation], request: str) -> bool:
    """Return whether at least half of the values that set a call apart from earlier ones are in the request.

    Only earlier calls of the same tool count, so the first call of a tool is always grounded.
    """
    siblings = [other for other in earlier if other.name == call.name]
    if not siblings:
        return True
    known = [pair for other in siblings for pair in _iter_values(other.arguments)]
    new_values = [value for key, value in _iter_values(call.arguments) if (key, value) not in known]
    text = request.casefold()
    numbers = _find_numbers(text)

    def is_in_request(value: str | float) -> bool:
        return value.casefold() in text if isinstance(value, str) else value in numbers

    grounded = list(filter(is_in_request, new_values))
    return bool(grounded) and len(grounded) >= len(new_values) / 2


def _find_numbers(text: str) -> set[float]:
    """Return a text's numbers, read with and without thousands marks. With a percent sign, 20 also stands for 0.2."""
    numbers = {float(number) for number in _NUMBER.findall(text) + _NUMBER.findall(text.replace(",", ""))}
    if "%" in text:
        numbers |= {round(number / 100, 10) for number in numbers}
    return numbers


def _iter_values(value: Any, key: str = "") -> Iterator[tuple[str, str | float]]:
    """Yield each text and number of a JSON value, with the nearest key above it."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _iter_values(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _iter_values(item, key)
    elif value != "" and type(value) in (str, int, float):
        yield key, value
