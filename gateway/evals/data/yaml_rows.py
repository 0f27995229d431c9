"""This module reads rows from YAML, so that values such as `no`, `010` and `1.10` stay as they were written."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import yaml

# An alias repeats its anchor's value, so a small file can expand without end. These limits stop that.
MAX_VALUES = 1_000_000
MAX_CHARACTERS = 50_000_000


def yaml_rows(text: str, list_keys: Collection[str]) -> Iterator[tuple[int, Any]]:
    """Yield each row with the number of its line. Raise `ValueError` for a mistake.

    A document is a list of rows, a mapping with that list under one of `list_keys`, or a single row.
    """
    reader = _NodeReader()
    try:
        for document in yaml.compose_all(text, yaml.SafeLoader):
            for node in reader.find_row_nodes(document, list_keys):
                yield _line_number(node), reader.read_value(node)
    except yaml.YAMLError as error:
        problem = getattr(error, "problem", None) or error
        raise ValueError(f"line {_error_line_number(error, text)}: it is not valid YAML ({problem})") from None


class _NodeReader:
    """This class converts YAML nodes to Python values, and counts them against the limits."""

    def __init__(self) -> None:
        self._value_count = 0
        self._character_count = 0

    def find_row_nodes(self, document: yaml.Node, list_keys: Collection[str]) -> list[yaml.Node]:
        node = document
        if isinstance(document, yaml.MappingNode):
            row_lists = [value for key, value in document.value if self._read_text(key).casefold() in list_keys]
            if len(row_lists) > 1:
                raise ValueError(f"line {_line_number(row_lists[1])}: there is a second list of tasks")
            if row_lists:
                node = row_lists[0]
        if isinstance(node, yaml.SequenceNode):
            return list(node.value)
        return [node] if node.value else []

    def read_value(self, node: yaml.Node) -> Any:
        if self._value_count > MAX_VALUES:
            raise ValueError(f"line {_line_number(node)}: with its aliases, it has over {MAX_VALUES:,} values")
        self._value_count += 1
        if isinstance(node, yaml.SequenceNode):
            return [self.read_value(item) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._read_mapping(node)
        text = self._read_text(node)
        is_quoted_or_block = bool(getattr(node, "style", None))
        return text if is_quoted_or_block else _parse_plain_scalar(text)

    def _read_mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, value in node.value:
            name = self._read_text(key)
            if name in fields:
                raise ValueError(f"line {_line_number(key)}: '{name[:50]}' comes twice")
            if name == "<<" and isinstance(value, yaml.MappingNode):  # This is YAML's merge key.
                inherited = self.read_value(value)
            else:
                fields[name] = self.read_value(value)
        return inherited | fields

    def _read_text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise ValueError(f"line {_line_number(node)}: a key must be text")
        self._character_count += len(node.value)
        if self._character_count > MAX_CHARACTERS:
            raise ValueError(f"line {_line_number(node)}: with its aliases, it has over {MAX_CHARACTERS:,} characters")
        return str(node.value)


def _parse_plain_scalar(text: str) -> Any:
    """Return an unquoted value as a number, a boolean or None only if JSON would write that value the same way.

    An answer such as 010 or no thus stays text. YAML's own two spellings of null, nothing and ~, are None too.
    """
    if text in ("", "~"):
        return None
    with suppress(ValueError):
        value = json.loads(text)
        if json.dumps(value, allow_nan=False) == text:
            return value
    return text


def _line_number(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _error_line_number(error: yaml.YAMLError, text: str) -> int:
    """Return the line of a syntax error. PyYAML gives a line for most errors, and an offset for a bad character."""
    mark = getattr(error, "problem_mark", None)
    if mark:
        return int(mark.line) + 1
    return text.count("\n", 0, getattr(error, "position", 0)) + 1
