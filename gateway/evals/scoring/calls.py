"""This module checks tool calls by the rules of the Berkeley Function Calling Leaderboard (BFCL)."""

import re
from typing import Any

Calls = list[tuple[str, Any]]
"""The calls that a model made are pairs of a tool's name and the arguments."""
AcceptedArguments = dict[str, list[Any]]
"""This maps each argument to its accepted values. The value `""` lets the argument be left out."""
AcceptedCalls = list[dict[str, AcceptedArguments]]
"""Each expected call is a dictionary with one key, which is the tool's name."""


def calls_match(calls: Calls, accepted: AcceptedCalls) -> bool:
    """Return whether the calls are the expected ones, in any order."""
    expected_calls = [next(iter(call.items())) for call in accepted]
    if len(calls) != len(expected_calls):
        return False
    candidates = []
    for name, arguments in calls:
        matching_indexes = [
            index
            for index, (expected_name, accepted_arguments) in enumerate(expected_calls)
            if name == expected_name and _arguments_match(arguments, accepted_arguments)
        ]
        candidates.append(matching_indexes)
    return _has_perfect_matching(candidates)


def _has_perfect_matching(candidates: list[list[int]]) -> bool:
    """Return whether each call can be paired with an expected call of its own.

    `candidates[n]` lists the expected calls that call `n` satisfies. This is bipartite matching by augmenting paths:
    a call may take an expected call from another, if that other can be paired elsewhere.
    """
    call_by_expected: dict[int, int] = {}

    def assign(call: int, visited: set[int]) -> bool:
        for expected in candidates[call]:
            if expected in visited:
                continue
            visited.add(expected)
            if expected not in call_by_expected or assign(call_by_expected[expected], visited):
                call_by_expected[expected] = call
                return True
        return False

    return all(assign(call, set()) for call in range(len(candidates)))


def _arguments_match(arguments: Any, accepted: AcceptedArguments) -> bool:
    """Return whether every argument has an accepted value, and no required one is missing."""
    if not isinstance(arguments, dict) or arguments.keys() - accepted.keys():
        return False
    for name, accepted_values in accepted.items():
        if name in arguments:
            is_accepted = any(_values_match(arguments[name], value) for value in accepted_values)
        else:
            is_accepted = "" in accepted_values
        if not is_accepted:
            return False
    return True


def _values_match(actual: Any, expected: Any) -> bool:
    """Compare two JSON values. Strings ignore letter case, spaces and some punctuation."""
    if isinstance(expected, dict):
        accepted = {key: value if isinstance(value, list) else [value] for key, value in expected.items()}
        return _arguments_match(actual, accepted)
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(_values_match, actual, expected))
    if isinstance(expected, str):
        return isinstance(actual, str) and _normalize_text(actual) == _normalize_text(expected)
    if isinstance(actual, bool) != isinstance(expected, bool):  # Python takes True to equal 1.
        return False
    return bool(actual == expected)


def _normalize_text(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower()
