"""Refuses a body that is too large, without reading more of it than needed."""

from collections.abc import Awaitable
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from gateway.api.replies import error_response, get_header

MAX_BODY_BYTES = 32 * 1024 * 1024


@dataclass(frozen=True)
class SizeLimit:
    app: ASGIApp

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if (declared := get_header(scope, b"content-length")) is None:
            return self.app(scope, _counting(receive), send)
        app = self.app if int(declared) <= MAX_BODY_BYTES else error_response(_too_large(), scope)
        return app(scope, receive, send)


def _counting(receive: Receive) -> Receive:
    size = 0

    async def wrapped() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise _too_large()
        return message

    return wrapped


def _too_large() -> GatewayError:
    message = f"The request body is over the limit of {MAX_BODY_BYTES >> 20} MB. Send less, or smaller images."
    return GatewayError(ErrorCode.INVALID_INPUT, message, status=413)
