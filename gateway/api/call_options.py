"""This module reads the options that any request to a model can set in its headers."""

from starlette.types import Scope

from adapters.errors import invalid_input
from adapters.request import CallOptions
from adapters.variables import split_list
from gateway.api.headers import get_header
from gateway.api.middleware.keys import get_caller
from gateway.config.privacy import parse_kinds


def read_call_options(scope: Scope) -> CallOptions:
    """Return who is calling, what the caller's `Cache-Control` allows, and what it asks to have hidden."""
    cache_control = (get_header(scope, b"cache-control") or "").lower()
    return CallOptions(
        caller=get_caller(scope),
        read_cache="no-cache" not in cache_control,
        write_cache="no-store" not in cache_control,
        hide=_read_kinds_to_hide(scope),
    )


def _read_kinds_to_hide(scope: Scope) -> tuple[str, ...]:
    header = get_header(scope, b"x-hobgate-hide")
    if header is None:
        return ()
    try:
        return parse_kinds(split_list(header))
    except ValueError as error:
        raise invalid_input(f"The header x-hobgate-hide is wrong: {error}") from None
