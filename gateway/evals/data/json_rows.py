"""This module reads rows from JSON and JSONL. Its readers yield each row with its line, or raise `ValueError`."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from adapters import jsontext
from gateway.evals.data.column_names import ROW_LIST_KEYS, STRAY_CHARACTERS, normalize_key

_IGNORED_LINE = re.compile(r"\s*+(```\w*+|#.*+|//.*+)?\s*+")
_SEPARATORS = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder()


def is_ignored_line(line: str) -> bool:
    """Return whether the line is blank, a comment or a Markdown code fence."""
    return bool(_IGNORED_LINE.fullmatch(line))


def jsonl_rows(lines: Iterator[str], question_keys: Collection[str]) -> Iterator[tuple[int, Any]]:
    """Read a file in which each line is a row, or an object that wraps a list of rows."""
    for line_number, line in enumerate(lines, 1):
        if is_ignored_line(line):
            continue
        try:
            value = jsontext.decode(line.strip(STRAY_CHARACTERS).removesuffix(","))
        except ValueError as error:
            raise ValueError(f"line {line_number}: it is not valid JSON ({getattr(error, 'msg', error)})") from None
        list_key = _find_row_list_key(value, question_keys)
        rows = value[list_key] if list_key else [value]
        for row in rows:
            yield line_number, row


def json_rows(text: str, question_keys: Collection[str]) -> Iterator[tuple[int, Any]]:
    """Read a document that is an array of rows, an object that wraps such an array, or rows one after another."""
    line_number = 1
    counted_to = 0
    try:
        for start, end in _find_row_spans(text, question_keys):
            line_number += text.count("\n", counted_to, start)
            counted_to = start
            yield line_number, jsontext.decode(text[start:end])
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: it is not valid JSON ({error.msg})") from None


def _find_row_spans(text: str, question_keys: Collection[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each row in the text. The text is walked by hand, so that each row's line is known."""
    position = _skip_separators(text, 0)
    list_key = None
    if text[position] == "{":
        first_value, _ = _DECODER.raw_decode(text, position)
        list_key = _find_row_list_key(first_value, question_keys)
    if list_key:
        position = _find_array_member(text, position, list_key)

    is_array = text[position] == "["
    if is_array:
        position = _skip_separators(text, position + 1)
    terminator = "]" if is_array else ""  # A slice past the end of the text is empty.
    while text[position : position + 1] != terminator:
        _, end = _DECODER.raw_decode(text, position)
        yield position, end
        position = _skip_separators(text, end)

    if is_array and not list_key:
        position = _skip_separators(text, position + 1)
        if position < len(text):
            raise json.JSONDecodeError("More follows the array", text, position)


def _find_array_member(text: str, object_start: int, wanted_key: str) -> int:
    """Return the position of the array that the object at `object_start` holds under `wanted_key`."""
    position = _skip_separators(text, object_start + 1)
    while True:
        key, key_end = _DECODER.raw_decode(text, position)
        if key == wanted_key:
            return text.index("[", key_end)
        value_start = _skip_separators(text, text.index(":", key_end) + 1)
        _, value_end = _DECODER.raw_decode(text, value_start)
        position = _skip_separators(text, value_end)


def _skip_separators(text: str, position: int) -> int:
    """Return the next position that holds neither white space nor a comma."""
    match = _SEPARATORS.match(text, position)
    return match.end() if match else position


def _find_row_list_key(value: Any, question_keys: Collection[str]) -> str | None:
    """Return the key of the list of rows, if `value` is an object that wraps the rows and is not a row itself."""
    if not isinstance(value, dict):
        return None
    is_row = any(normalize_key(key) in question_keys for key in value)
    if is_row:
        return None
    for key, member in value.items():
        if normalize_key(key) in ROW_LIST_KEYS and isinstance(member, list):
            return str(key)
    return None
