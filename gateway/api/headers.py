"""This module reads the headers of a request from its ASGI scope."""

from starlette.types import Scope


def get_header(scope: Scope, name: bytes) -> str | None:
    """Return the first value of a request header, given its name in lower case, or None if it is absent."""
    headers: dict[bytes, bytes] | None = scope.get("headers_by_name")
    if headers is None:
        # The list is reversed so that the first header of each name is the one that stays in the dictionary.
        headers = dict(reversed(scope["headers"]))
        scope["headers_by_name"] = headers
    if name not in headers:
        return None
    return headers[name].decode("latin-1")
