"""This module gives every request an id, which appears in its log lines and in its reply's `x-request-id`."""

import random
import re
from collections.abc import Awaitable
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.api.headers import get_header
from gateway.config.logs import LogContext, log_context
from gateway.dialects import table

_LOG_SAFE_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)


@dataclass(frozen=True)
class RequestId:
    """This middleware keeps the client's own request id if it is safe to log, and otherwise makes a new one."""

    app: ASGIApp

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        request_id = get_header(scope, b"x-request-id")
        if not request_id or not _LOG_SAFE_ID.fullmatch(request_id):
            request_id = f"req_{random.getrandbits(96):024x}"
        scope["request_id"] = request_id
        log_context.set(LogContext(request_id, get_header(scope, b"traceparent"), get_header(scope, b"x-hobgate-tag")))

        headers = [(b"x-request-id", request_id.encode())]
        for name in table.DIALECTS.dialect_for(scope["path"]).request_id_headers:
            headers.append((name, request_id.encode()))
        return self.app(scope, receive, _add_reply_headers(send, headers))


def _add_reply_headers(send: Send, headers: list[tuple[bytes, bytes]]) -> Send:
    """Wrap `send` so that the reply also carries `headers`."""

    def send_with_headers(message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start":
            message["headers"] = [*message.get("headers", ()), *headers]
        return send(message)

    return send_with_headers
