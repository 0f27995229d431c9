"""This module refuses a request body that is too large, without reading more of it than it must."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from gateway.api.headers import get_header
from gateway.api.replies import error_response

MAX_BODY_MB = 32
MAX_BODY_BYTES = MAX_BODY_MB * 1024 * 1024


@dataclass(frozen=True)
class SizeLimit:
    """This middleware checks a body's `Content-Length`, or counts the body as it arrives if it has none."""

    app: ASGIApp
    on_refusal: Callable[[Scope, GatewayError], None] | None = None

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        content_length = get_header(scope, b"content-length")
        if content_length is None:
            return self.app(scope, _limit_received_bytes(receive), send)
        if int(content_length) > MAX_BODY_BYTES:
            error = _too_large_error()
            if self.on_refusal:
                self.on_refusal(scope, error)
            refusal = error_response(error, scope)
            return refusal(scope, receive, send)
        return self.app(scope, receive, send)


def _limit_received_bytes(receive: Receive) -> Receive:
    """Wrap `receive` so that it raises an error once the body has passed the limit."""
    received_bytes = 0

    async def receive_within_limit() -> Message:
        nonlocal received_bytes
        message = await receive()
        received_bytes += len(message.get("body", b""))
        if received_bytes > MAX_BODY_BYTES:
            raise _too_large_error()
        return message

    return receive_within_limit


def _too_large_error() -> GatewayError:
    message = f"The request body is over the limit of {MAX_BODY_MB} MB. Send less, or smaller images."
    return GatewayError(ErrorCode.INVALID_INPUT, message, status=413)
