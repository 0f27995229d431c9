"""This module reads the headers of a request from its ASGI scope."""

from starlette.types import Scope


def get_header(scope: Scope, name: bytes) -> str | None:
    """Return the first value of a request header, given its name in lower case, or None if it is absent."""
    if "headers_by_name" not in scope:
        # The list is reversed so that the first header of each name is the one that stays in the dictionary.
        scope["headers_by_name"] = dict(reversed(scope["headers"]))
    headers: dict[bytes, bytes] = scope["headers_by_name"]
    if name not in headers:
        return None
    return headers[name].decode("latin-1")
