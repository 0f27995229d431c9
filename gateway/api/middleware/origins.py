"""This module refuses requests from other sites' pages, and answers CORS for the origins that the user allows."""

from collections.abc import Awaitable, Iterable

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from gateway.api.headers import get_header
from gateway.api.replies import error_response

_EXPOSED_HEADERS = (
    "x-request-id",
    "x-hobgate-model",
    "x-hobgate-cache",
    "x-hobgate-dropped",
    "x-hobgate-hidden",
    "retry-after",
)


class OriginCheck:
    """This middleware keeps a foreign page's request from being served. CORS alone would only hide the reply."""

    def __init__(self, app: ASGIApp, allowed_origins: Iterable[str]) -> None:
        self._app = app
        self._cors = CORSMiddleware(
            app,
            allow_origins=[origin.lower().rstrip("/") for origin in allowed_origins],
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=_EXPOSED_HEADERS,
        )

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        origin = find_foreign_origin(scope)
        if origin is None:
            return self._app(scope, receive, send)
        if self._cors.is_allowed_origin(origin):
            return self._cors(scope, receive, send)
        message = f"Requests from pages at '{origin}' are refused. To allow them, add it to HOBGATE_ALLOWED_ORIGINS."
        refusal = error_response(GatewayError(ErrorCode.PERMISSION_DENIED, message), scope)
        return refusal(scope, receive, send)


def find_foreign_origin(scope: Scope) -> str | None:
    """Return the origin of the page that sent the request, unless it came from this server, as the console does."""
    origin = get_header(scope, b"origin")
    if origin is None:
        return None
    _, _, origin_host = origin.partition("://")
    return None if origin_host == get_header(scope, b"host") else origin
