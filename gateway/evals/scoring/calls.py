"""BFCL's rules for right tool calls."""

import re
from typing import Any

Calls = list[tuple[str, Any]]
Accepted = list[dict[str, dict[str, list[Any]]]]
"""For each call that is due, its name, and each argument's accepted values. `""` lets an argument be left out."""


def calls_match(calls: Calls, accepted: Accepted) -> bool:
    """In any order."""
    wanted = [next(iter(call.items())) for call in accepted]
    if len(calls) != len(wanted):
        return False
    fitting = [
        [n for n, (right, options) in enumerate(wanted) if name == right and _fits(given, options)]
        for name, given in calls
    ]
    taken_by: dict[int, int] = {}

    def place(call: int, tried: set[int]) -> bool:
        for option in fitting[call]:
            if option not in tried:
                tried.add(option)
                if option not in taken_by or place(taken_by[option], tried):
                    taken_by[option] = call
                    return True
        return False

    return all(place(call, set()) for call in range(len(calls)))


def _fits(given: Any, options: dict[str, list[Any]]) -> bool:
    if not isinstance(given, dict) or given.keys() - options.keys():
        return False
    return all(
        any(_same(given[name], value) for value in values) if name in given else "" in values
        for name, values in options.items()
    )


def _same(given: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return _fits(given, {key: value if isinstance(value, list) else [value] for key, value in wanted.items()})
    if isinstance(wanted, list):
        return isinstance(given, list) and len(given) == len(wanted) and all(map(_same, given, wanted))
    if isinstance(wanted, str):
        return isinstance(given, str) and _plain(given) == _plain(wanted)
    return bool(given == wanted) and isinstance(given, bool) == isinstance(wanted, bool)


def _plain(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower()
