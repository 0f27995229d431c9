"""Refuses requests from other sites' pages, and answers CORS for the origins that the user allows."""

from collections.abc import Awaitable, Iterable

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from gateway.api.replies import error_response, get_header

_EXPOSED = ("x-request-id", "x-hobgate-model", "x-hobgate-cache", "x-hobgate-dropped", "retry-after")


class OriginCheck:
    """CORS alone only hides the reply. A foreign page must not get its request served at all."""

    def __init__(self, app: ASGIApp, allowed: Iterable[str]) -> None:
        self._app = app
        self._cors = CORSMiddleware(
            app,
            allow_origins=[origin.lower().rstrip("/") for origin in allowed],
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=_EXPOSED,
        )

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        origin = get_header(scope, b"origin")
        if origin is None or origin.partition("://")[2] == get_header(scope, b"host"):
            return self._app(scope, receive, send)
        if self._cors.is_allowed_origin(origin):
            return self._cors(scope, receive, send)
        message = f"Requests from pages at '{origin}' are refused. To allow them, add it to HOBGATE_ALLOWED_ORIGINS."
        return error_response(GatewayError(ErrorCode.PERMISSION_DENIED, message), scope)(scope, receive, send)
