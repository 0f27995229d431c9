"""This module reads the options that any request to a model can set in its headers."""

from starlette.types import Scope

from adapters.request import CallOptions
from gateway.api.headers import get_header
from gateway.api.middleware.keys import get_caller


def read_call_options(scope: Scope) -> CallOptions:
    """Return who is calling, and what the caller's `Cache-Control` allows."""
    cache_control = (get_header(scope, b"cache-control") or "").lower()
    return CallOptions(
        caller=get_caller(scope),
        read_cache="no-cache" not in cache_control,
        write_cache="no-store" not in cache_control,
    )
