"""Asks for a key once there is one, and holds it to its scopes and its rate."""

import base64
import hmac
from contextlib import suppress

from starlette.types import ASGIApp, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from gateway.accounts.keys.key import Key, KeyScope, hash_secret
from gateway.accounts.keys.keyring import Keyring
from gateway.accounts.keys.rates import RateLimiter
from gateway.api.replies import error_response, get_header

_OPEN_PATHS = ("/health", "/ready", "/")
_FOR_EVERY_KEY = ("/usage", "/docs", "/openapi.json", "/static-offline-docs/")


class KeyCheck:
    def __init__(
        self, app: ASGIApp, keyring: Keyring, rate_limiter: RateLimiter, server_key: str | None, keyless: ASGIApp | None
    ) -> None:
        """`server_key` may do everything. `keyless` serves while there is no key at all."""
        self._app = app
        self._keyring = keyring
        self._rate_limiter = rate_limiter
        self._server_key = server_key.encode() if server_key else None
        self._server_caller = hash_secret(self._server_key or b"")
        self._keyless = None if server_key else keyless

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        try:
            keys = self._keyring.by_hash()
            if self._keyless and not keys:
                app = self._keyless
            elif scope["path"] not in _OPEN_PATHS and not scope["path"].startswith("/console/"):
                key = self._admit(scope, keys)
                if key and key.requests_per_minute:
                    await self._rate_limiter.count(key, key.requests_per_minute)
        except GatewayError as error:
            app = response = error_response(error, scope)
            if error.status == 401:
                # A browser cannot send a bearer token for a page, but it will ask its user for a password.
                response.headers["www-authenticate"] = 'Basic realm="Hobgate"' if scope["path"] == "/docs" else "Bearer"
        await app(scope, receive, send)

    @property
    def needs_key(self) -> bool:
        return not self._keyless or bool(self._keyring.by_hash())

    def _admit(self, scope: Scope, keys: dict[str, Key]) -> Key | None:
        for offered in offered_keys(scope):
            if keys and (key := keys.get(hash_secret(offered))):
                self._keyring.key_for(key.id)
                if (needed := _needed(scope)) and not key.has(needed):
                    raise GatewayError(ErrorCode.PERMISSION_DENIED, f"The key '{key.name}' lacks the scope '{needed}'.")
                scope["caller"] = key.id
                return key
            if self._server_key and hmac.compare_digest(offered, self._server_key):
                scope["caller"] = self._server_caller
                return None
        which = "the server's HOBGATE_API_KEY" if self._server_key else "one from `hobgate keys create`"
        message = f"The key is missing or wrong. Send {which} as `Authorization: Bearer KEY`."
        raise GatewayError(ErrorCode.PERMISSION_DENIED, message, status=401)


def caller_of(scope: Scope) -> str:
    """Tells clients apart by the key that they send, checked or not, without holding it."""
    return scope.get("caller") or hash_secret(next(iter(offered_keys(scope)), b""))


def _needed(scope: Scope) -> KeyScope | None:
    """A route that is not named here needs `admin`. So does a change to the skills, which reach everyone's runs."""
    path = scope["path"]
    if path.startswith(_FOR_EVERY_KEY) or path.startswith("/v1/models"):
        return None
    if path.startswith("/v1/"):
        return "chat"
    changes_skills = path.startswith("/agent/skills") and scope["method"] != "GET"
    return "agent" if path.startswith("/agent/") and not changes_skills else "admin"


def offered_keys(scope: Scope) -> list[bytes]:
    offered = []
    scheme, _, value = (get_header(scope, b"authorization") or "").partition(" ")
    if scheme.lower() == "bearer":
        offered.append(value.strip().encode("latin-1"))
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            offered.append(base64.b64decode(value).partition(b":")[2])
    if key := get_header(scope, b"x-api-key"):
        offered.append(key.encode("latin-1"))
    return offered
