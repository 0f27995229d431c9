"""This module demands a key once the server has one, and holds each key to its scopes and its rate limit."""

import base64
import hmac
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qsl

from starlette.types import ASGIApp, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from gateway.accounts.keys.key import Key, KeyScope, OverLimit, hash_secret
from gateway.accounts.keys.keyring import Keyring
from gateway.accounts.keys.rates import RateLimiter
from gateway.api.headers import get_header
from gateway.api.replies import error_response
from gateway.dialects import table

_PUBLIC_PATHS = ("/health", "/ready", "/")
_PUBLIC_PREFIX = "/console/"
_UNCOUNTED_PREFIX = "/chats"
"""The console saves a chat as it is typed, which would use up a key's requests before its message is sent."""
_PREFIXES_FOR_EVERY_KEY = ("/usage", "/docs", "/openapi.json", "/static-offline-docs/", "/v1/models")


class KeyCheck:
    """This middleware authenticates a request, and records who sent it in `scope["caller"]`.

    `server_key` is HOBGATE_API_KEY, which may do everything. `keyless_app` serves every request while there is
    neither a server key nor a stored key. If it is None, a key is always demanded. `on_refusal` is told of
    each request that is over its key's rate limit.
    """

    def __init__(
        self,
        app: ASGIApp,
        keyring: Keyring,
        rate_limiter: RateLimiter,
        server_key: str | None,
        keyless_app: ASGIApp | None,
        on_refusal: Callable[[Scope, GatewayError], None],
    ) -> None:
        self._app = app
        self._keyring = keyring
        self._rate_limiter = rate_limiter
        self._server_key = server_key.encode() if server_key else None
        self._server_caller = hash_secret(self._server_key or b"")
        self._keyless_app = None if server_key else keyless_app
        self._on_refusal = on_refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        try:
            stored_keys = self._keyring.by_hash()
            if self._keyless_app and not stored_keys:
                app = self._keyless_app
            elif scope["path"] not in _PUBLIC_PATHS and not scope["path"].startswith(_PUBLIC_PREFIX):
                key = self._authenticate(scope, stored_keys)
                if key and key.requests_per_minute and not scope["path"].startswith(_UNCOUNTED_PREFIX):
                    await self._rate_limiter.count(key, key.requests_per_minute)
        except GatewayError as error:
            if isinstance(error, OverLimit):
                self._on_refusal(scope, error)
            app = _refusal_response(error, scope)
        await app(scope, receive, send)

    @property
    def needs_key(self) -> bool:
        """Tell whether a request without a key would be refused now."""
        return not self._keyless_app or bool(self._keyring.by_hash())

    def _authenticate(self, scope: Scope, stored_keys: dict[str, Key]) -> Key | None:
        """Return the stored key that the request sent, or None if it sent the server's key.

        Raise an error if the request has no valid key, or if its key lacks the scope for the path.
        """
        for secret in offered_keys(scope):
            key = stored_keys.get(hash_secret(secret)) if stored_keys else None
            if key:
                self._keyring.key_for(key.id)  # This call raises an error if the key is revoked or has expired.
                _check_key_scope(key, scope)
                scope["caller"] = key.id
                return key
            if self._server_key and hmac.compare_digest(secret, self._server_key):
                scope["caller"] = self._server_caller
                return None
        expected_key = "the server's HOBGATE_API_KEY" if self._server_key else "one from `hobgate keys create`"
        message = f"The key is missing or wrong. Send {expected_key} as `Authorization: Bearer KEY`."
        message += " Hobgate's own commands read it from HOBGATE_API_KEY."
        raise GatewayError(ErrorCode.PERMISSION_DENIED, message, status=401)


def get_caller(scope: Scope) -> str:
    """Return the id that tells this request's client from others, without holding the client's secret.

    On a server that checks no keys, the id is the hash of whatever key the client sent.
    """
    authenticated_caller: str | None = scope.get("caller")
    if authenticated_caller:
        return authenticated_caller
    secrets = offered_keys(scope)
    return hash_secret(secrets[0] if secrets else b"")


def offered_keys(scope: Scope) -> list[bytes]:
    """Return the secrets that a request carries where its path's dialect looks for a key."""
    secrets = []
    dialect = table.DIALECTS.dialect_for(scope["path"])
    for name in dialect.key_headers:
        value = get_header(scope, name)
        if not value:
            continue
        if name != b"authorization":
            secrets.append(value.encode("latin-1"))
            continue
        scheme, _, credentials = value.partition(" ")
        if scheme.lower() == "bearer":
            secrets.append(credentials.strip().encode("latin-1"))
        elif scheme.lower() == "basic":
            with suppress(ValueError):
                _, _, password = base64.b64decode(credentials).partition(b":")
                secrets.append(password)
    if dialect.key_parameter:
        parameters = dict(parse_qsl(scope["query_string"].decode("latin-1")))
        secret = parameters.get(dialect.key_parameter)
        if secret:
            secrets.append(secret.encode())
    return secrets


def _check_key_scope(key: Key, scope: Scope) -> None:
    required = _required_key_scope(scope["method"], scope["path"])
    if required and not key.has(required):
        raise GatewayError(ErrorCode.PERMISSION_DENIED, f"The key '{key.name}' lacks the scope '{required}'.")


def _required_key_scope(method: str, path: str) -> KeyScope | None:
    """Return the scope that a key needs for a route, or None if any key will do. An unlisted route needs `admin`."""
    path_match = table.DIALECTS.match(path)
    if path_match is not None:
        return path_match.dialect.scope
    if path.startswith(_PREFIXES_FOR_EVERY_KEY):
        return None
    if path.startswith(("/v1/", "/v2/", "/chats", "/privacy")):
        return "chat"
    if path.startswith("/agent/skills") and method != "GET":
        return "admin"  # A change to the skills reaches everyone's runs.
    if path.startswith("/agent/"):
        return "agent"
    return "admin"


def _refusal_response(error: GatewayError, scope: Scope) -> ASGIApp:
    response = error_response(error, scope)
    if error.status == 401:
        # A browser cannot send a bearer token for a page, but it will ask its user for a password.
        response.headers["www-authenticate"] = 'Basic realm="Hobgate"' if scope["path"] == "/docs" else "Bearer"
    return response
