"""Checks JSON against the `TypedDict`s of Anthropic's SDK, and says what is wrong in the API's own words.

A field, or a `type`, whose name begins with `future_` stands for one that the vendor knows and no SDK has yet.
"""

from collections import abc
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Literal, Required, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict

from tests.support.strict.refusal import Refusal, demand

FUTURE = "future_"
SCALARS = {str: (str,), int: (int,), float: (int, float), bool: (bool,), NoneType: (NoneType,)}


def check_type(value, kind, path):
    if isinstance(value, dict) and str(value.get("type")).startswith(FUTURE):
        return None
    candidates = [option for option in _options(kind) if _has_form(value, option)]
    demand(candidates, f"{path}: Input does not match any of the expected types")
    refusals = []
    for option in candidates:
        try:
            return _check_members(value, option, path)
        except Refusal as refusal:
            refusals.append(refusal)
    raise refusals[0]


@cache
def _options(kind):
    """Return the alternatives that a type allows, without their wrappers."""
    origin = get_origin(kind)
    if origin in (Required, Annotated):
        return _options(get_args(kind)[0])
    if origin in (Union, UnionType):
        return tuple(option for member in get_args(kind) for option in _options(member))
    return (kind,)


@cache
def _fields(kind):
    return get_type_hints(kind, include_extras=True)


@cache
def _required_names(kind):
    return [name for name, hint in _fields(kind).items() if get_origin(hint) is Required]


def _has_form(value, kind):
    """Return whether the value is of the right sort. Of an object's members, only `type` is looked at."""
    if kind in SCALARS:
        return type(value) in SCALARS[kind]
    if is_typeddict(kind):
        if not isinstance(value, dict):
            return False
        if "type" not in value or "type" not in _fields(kind):
            return True
        return any(_has_form(value["type"], option) for option in _options(_fields(kind)["type"]))
    origin = get_origin(kind)
    if origin is Literal:
        return value in get_args(kind)
    if origin in (dict, abc.Mapping):
        return isinstance(value, dict)
    if origin is not None:
        return isinstance(value, list)
    return kind is object


def _check_members(value, kind, path):
    if isinstance(value, list) and get_args(kind):
        for index, item in enumerate(value):
            check_type(item, get_args(kind)[0], f"{path}.{index}")
    elif is_typeddict(kind):
        for name in _required_names(kind):
            demand(name in value, f"{path}.{name}: Field required")
        for name, member in value.items():
            if name in _fields(kind):
                check_type(member, _fields(kind)[name], f"{path}.{name}")
            else:
                is_open = getattr(kind, "__extra_items__", None) is object
                demand(is_open or name.startswith(FUTURE), f"{path}.{name}: Extra inputs are not permitted")
