"""This module refuses a request for a foreign `Host`, which is how a web page reaches loopback by DNS rebinding."""

from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from bridges.network.locality import is_loopback
from gateway.api.headers import get_header
from gateway.api.replies import error_response

_CONTAINER_HOSTNAMES = ("host.docker.internal", "hobgate")


class HostCheck:
    """This middleware serves only loopback's names, the names that containers use, and the hosts that are allowed."""

    def __init__(self, app: ASGIApp, allowed_hosts: Iterable[str]) -> None:
        self._app = app
        self._allowed_hostnames = {*_CONTAINER_HOSTNAMES, *map(_parse_hostname, allowed_hosts)} - {""}
        self._is_allowed_cached = lru_cache(maxsize=64)(self._is_allowed)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        host = get_header(scope, b"host") or ""
        if self._is_allowed_cached(host):
            await self._app(scope, receive, send)
            return
        message = (
            f"Requests for the host '{host}' are refused while no key is set. "
            "Add it to HOBGATE_ALLOWED_HOSTS, or set HOBGATE_API_KEY."
        )
        refusal = error_response(GatewayError(ErrorCode.PERMISSION_DENIED, message), scope)
        await refusal(scope, receive, send)

    def _is_allowed(self, host: str) -> bool:
        hostname = _parse_hostname(host)
        if "*" in self._allowed_hostnames or hostname in self._allowed_hostnames:
            return True
        return is_loopback(hostname) or hostname.endswith(".localhost")


def _parse_hostname(host: str) -> str:
    """Return the lower-case name in a `Host` header or a URL, or an empty string if it is malformed or has a login."""
    if "@" in host:
        return ""
    url = host if "://" in host else f"//{host}"
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
