"""A list in YAML, read so that `no`, `010` and `1.10` stay as they were written."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import yaml

_MOST_VALUES = 1_000_000
MAX_CHARACTERS = 50_000_000


def yaml_rows(text: str, lists: Collection[str]) -> Iterator[tuple[int, Any]]:
    """Each with its line. Raises `ValueError`."""
    seen = count()
    characters = 0

    def text_of(node: yaml.Node) -> str:
        nonlocal characters
        line = node.start_mark.line + 1
        if not isinstance(node, yaml.ScalarNode):
            raise ValueError(f"line {line}: a key must be text")
        characters += len(node.value)
        if characters > MAX_CHARACTERS:
            raise ValueError(f"line {line}: with its aliases, it has over {MAX_CHARACTERS:,} characters")
        return str(node.value)

    def plain(node: yaml.Node) -> Any:
        if next(seen) > _MOST_VALUES:
            raise ValueError(f"line {node.start_mark.line + 1}: with its aliases, it has over {_MOST_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            return list(map(plain, node.value))
        if isinstance(node, yaml.MappingNode):
            fields, merged = {}, {}
            for key, value in node.value:
                if (name := text_of(key)) in fields:
                    raise ValueError(f"line {key.start_mark.line + 1}: '{name[:50]}' comes twice")
                if name == "<<" and isinstance(value, yaml.MappingNode):
                    merged = plain(value)
                else:
                    fields[name] = plain(value)
            return merged | fields
        return text_of(node) if getattr(node, "style", None) else _scalar(text_of(node))

    try:
        for top in yaml.compose_all(text, yaml.SafeLoader):
            if isinstance(top, yaml.MappingNode):
                held = [value for key, value in top.value if text_of(key).casefold() in lists]
                if len(held) > 1:
                    raise ValueError(f"line {held[1].start_mark.line + 1}: there is a second list of tasks")
                top = held[0] if held else top
            for node in top.value if isinstance(top, yaml.SequenceNode) else [top] * bool(top.value):
                yield node.start_mark.line + 1, plain(node)
    except yaml.YAMLError as error:
        line = (
            mark.line + 1
            if (mark := getattr(error, "problem_mark", None))
            else text.count("\n", 0, getattr(error, "position", 0)) + 1
        )
        raise ValueError(f"line {line}: it is not valid YAML ({getattr(error, 'problem', None) or error})") from None


def _scalar(text: str) -> Any:
    """A number or a truth value only if JSON would write it the same."""
    with suppress(ValueError):
        if json.dumps(value := json.loads(text), allow_nan=False) == text:
            return value
    return None if text in ("", "~") else text
