"""Checks a JSON value against a `TypedDict`, such as those in OpenAI's and Anthropic's SDKs.

pydantic does not serve here. It skips unknown keys, reads an `Iterable` too late to choose among a union's members,
and takes seconds to build a validator for the Responses API.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

from tests.support.strict.refusal import Refusal, demand

_TAGS = ("type", "role")
_LIST_TYPES = (list, Iterable, Sequence)


class TypeCheck:
    """`is_open` allows unknown fields, types and values. `optional` names fields that only the SDK requires.

    `takes_null` lets any optional field be null. A field or a `type` that begins with one of `future_prefixes` stands
    for one that the vendor knows and no SDK has yet.
    """

    def __init__(self, *, is_open, optional=(), takes_null=True, future_prefixes=()):
        self._takes_null = takes_null
        self._future_prefixes = future_prefixes
        self._is_open = is_open
        self._optional = frozenset(optional)
        self._members = cache(_members)
        self._fields = cache(_fields)

    def __call__(self, value, kind, path=""):
        if isinstance(value, dict) and str(value.get("type")).startswith(self._future_prefixes):
            return None
        members = self._members(kind, type(value))
        if not members:
            raise Refusal(f"Invalid type for '{path}': got {type(value).__name__}.")
        if isinstance(value, dict) and len(members) > 1:
            members = self._choose_by_tags(value, members, path)
        refusals = []
        for member in members:
            try:
                return self._check_member(value, member, path)
            except Refusal as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]
        return None

    def _choose_by_tags(self, value, members, path):
        for tag in _TAGS:
            tagged = [member for member in members if self._allows_tag(member, tag, value.get(tag))]
            if not tagged and tag == "type" and tag in value and self._is_open:
                return []
            demand(tagged, f"Invalid value for '{path}.{tag}': {value.get(tag)!r}.")
            members = tagged
        return members

    def _allows_tag(self, member, tag, given):
        if not is_typeddict(member):
            return True
        fields, required = self._fields(member)
        if given is None:
            return tag not in required
        if get_origin(fields.get(tag)) is not Literal:
            return True
        return given in get_args(fields[tag])

    def _check_member(self, value, member, path):
        arguments = get_args(member)
        if is_typeddict(member):
            self._check_object(value, member, path)
        elif get_origin(member) is Literal:
            demand(self._is_open or value in arguments, f"Invalid value for '{path}': {value!r}.")
        elif isinstance(value, list) and arguments:
            for index, item in enumerate(value):
                self(item, arguments[0], f"{path}[{index}]")
        elif isinstance(value, dict) and arguments:
            for name, item in value.items():
                self(item, arguments[1], f"{path}.{name}")

    def _check_object(self, value, member, path):
        fields, required = self._fields(member)
        prefix = f"{path}." if path else ""
        for name in required:
            if name not in value and name not in self._optional:
                raise Refusal(f"Missing required parameter: '{prefix}{name}'.")
        is_open = self._is_open or getattr(member, "__extra_items__", None) is object
        for name, item in value.items():
            if name not in fields:
                demand(is_open or name.startswith(self._future_prefixes), f"Unknown parameter: '{prefix}{name}'.")
            elif item is not None or name in required or not self._takes_null:
                self(item, fields[name], prefix + name)


def field_names(kind):
    return frozenset(_fields(kind)[0])


def _fields(kind):
    """Return the type of each field, and the names of those that are required."""
    marked = get_type_hints(kind, include_extras=True)
    required = [name for name, hint in marked.items() if get_origin(hint) is Required]
    return get_type_hints(kind), required


def _members(kind, value_type):
    """Return the members of a union that a value of this Python type could belong to."""
    if get_origin(kind) in (Union, UnionType):
        return [member for choice in get_args(kind) for member in _members(choice, value_type)]
    return [kind] if value_type in _json_types(kind) else []


def _json_types(kind):
    origin = get_origin(kind) or kind
    if kind in (object, Any):
        return (dict, list, str, int, float, bool, NoneType)
    if is_typeddict(kind) or origin is Mapping:
        return (dict,)
    if origin is Literal:
        return tuple(map(type, get_args(kind)))
    if origin in _LIST_TYPES:
        return (list,)
    return (int, float) if origin is float else (origin,)
