"""BFCL's rules for a right answer."""

import json
import re
from itertools import permutations
from pathlib import Path
from typing import Any

CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")
Case = dict[str, Any]
Calls = list[tuple[str, Any]]


def cases(folder: Path, category: str, count: int, *, tuning: bool = False) -> list[Case]:
    """Evenly spread over one half of the file. Prompts and thresholds were chosen on the other, `tuning`, half."""
    half = (folder / f"{category}.jsonl").read_bytes().splitlines()[0 if tuning else 1 :: 2]
    count = min(count, len(half))
    return [json.loads(half[number * len(half) // count]) for number in range(count)]


def is_right(calls: Calls, accepted: list[dict[str, Any]]) -> bool:
    wanted = [next(iter(call.items())) for call in accepted]
    return len(calls) == len(wanted) and any(
        all(
            name == right and _fits(given, options)
            for (name, given), (right, options) in zip(order, wanted, strict=True)
        )
        for order in permutations(calls)
    )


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
