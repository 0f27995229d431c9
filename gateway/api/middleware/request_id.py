"""Gives every reply an `x-request-id`."""

import random
import re
from collections.abc import Awaitable
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.api.replies import MESSAGES_PATH, get_header
from gateway.config.logs import LogContext, log_context

_PLAIN_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)


@dataclass(frozen=True)
class RequestId:
    """Keeps the client's own id if it is plain enough for a log."""

    app: ASGIApp

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        given = get_header(scope, b"x-request-id")
        request_id = given if given and _PLAIN_ID.fullmatch(given) else f"req_{random.getrandbits(96):024x}"
        scope["request_id"] = request_id
        log_context.set(LogContext(request_id, get_header(scope, b"traceparent")))
        headers = [(b"x-request-id", request_id.encode())]
        if scope["path"].startswith(MESSAGES_PATH):
            headers.append((b"request-id", request_id.encode()))
        return self.app(scope, receive, adding_headers(send, headers))


def adding_headers(send: Send, headers: list[tuple[bytes, bytes]]) -> Send:
    def wrapped(message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start":
            message["headers"] = [*message.get("headers", ()), *headers]
        return send(message)

    return wrapped
