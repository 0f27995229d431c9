"""Refuses a `Host` that is not ours, which is how a web page reaches loopback by DNS rebinding."""

from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from bridges.network.locality import is_loopback
from gateway.api.replies import error_response, get_header


class HostCheck:
    def __init__(self, app: ASGIApp, allowed: Iterable[str]) -> None:
        self._app = app
        self._names = {"host.docker.internal", "hobgate", *map(_name, allowed)} - {""}
        self._allows = lru_cache(maxsize=64)(self._is_allowed)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        host = get_header(scope, b"host") or ""
        if self._allows(host):
            return await self._app(scope, receive, send)
        message = (
            f"Requests for the host '{host}' are refused while no key is set. "
            "Add it to HOBGATE_ALLOWED_HOSTS, or set HOBGATE_API_KEY."
        )
        return await error_response(GatewayError(ErrorCode.PERMISSION_DENIED, message), scope)(scope, receive, send)

    def _is_allowed(self, host: str) -> bool:
        name = _name(host)
        return "*" in self._names or name in self._names or is_loopback(name) or name.endswith(".localhost")


def _name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(host if "://" in host else f"//{host}").hostname or ""
    except ValueError:
        return ""
