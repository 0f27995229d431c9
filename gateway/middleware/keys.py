"""Asks for `HOBGATE_API_KEY`."""

import base64
import hashlib
import hmac
from collections.abc import Iterator
from contextlib import suppress

from starlette.types import ASGIApp, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from gateway.responses import error_response, header

_OPEN_PATHS = ("/health", "/ready")


class KeyCheck:
    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app = app
        self._key = key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in _OPEN_PATHS or any(hmac.compare_digest(key, self._key) for key in _offered(scope)):
            return await self._app(scope, receive, send)
        message = "The key is missing or wrong. Send the server's HOBGATE_API_KEY as `Authorization: Bearer KEY`."
        response = error_response(GatewayError(ErrorCode.PERMISSION_DENIED, message, status=401))
        # A browser cannot send a bearer token for a page, but it will ask its user for a password.
        response.headers["www-authenticate"] = 'Basic realm="Hobgate"' if scope["path"] == "/docs" else "Bearer"
        return await response(scope, receive, send)


def caller_of(scope: Scope) -> str:
    """Tells clients apart by the key that they send, checked or not, without holding it."""
    return hashlib.sha256(next(_offered(scope), b"")).hexdigest()


def _offered(scope: Scope) -> Iterator[bytes]:
    scheme, _, value = (header(scope, b"authorization") or "").partition(" ")
    if scheme.lower() == "bearer":
        yield value.strip().encode("latin-1")
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            yield base64.b64decode(value).partition(b":")[2]
    if key := header(scope, b"x-api-key"):
        yield key.encode("latin-1")
