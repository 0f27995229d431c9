"""Checks a request body against a vendor SDK's `TypedDict`."""

from collections.abc import Iterator
from functools import cache

from pydantic import TypeAdapter

_adapter = cache(TypeAdapter)


def _consumed(value):
    """pydantic checks an `Iterable` field only as it is read."""
    if isinstance(value, dict):
        return {key: _consumed(item) for key, item in value.items()}
    return [_consumed(item) for item in value] if isinstance(value, list | Iterator) else value


def _unknown_keys(given, kept, path=""):
    if isinstance(given, dict):
        for key, item in given.items():
            if key in kept:
                yield from _unknown_keys(item, kept[key], f"{path}.{key}")
            elif item not in (None, []):
                yield f"{path}.{key}"
    elif isinstance(given, list):
        for index, pair in enumerate(zip(given, kept, strict=True)):
            yield from _unknown_keys(*pair, f"{path}[{index}]")


def assert_fits_type(body, kind):
    """pydantic leaves out the keys that it does not know, so those are found by comparing."""
    assert list(_unknown_keys(body, _consumed(_adapter(kind).validate_python(body)))) == []
