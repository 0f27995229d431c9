"""JSON replies and the one shape of errors, for routes and middleware alike."""

import math
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from starlette.responses import JSONResponse
from starlette.types import Scope, Send

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.events import Start
from gateway.dialects.errors import anthropic_error_body, error_body

MESSAGES_PATH = "/v1/messages"
_MAX_HEADER = 2048
STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]
INERT_HEADERS = {"content-security-policy": "sandbox; default-src 'none'", "x-content-type-options": "nosniff"}
"""For a file with a user's or a model's text in it. A browser runs no script in it."""


class JsonResponse(JSONResponse):
    def render(self, content: Any) -> bytes:
        return jsontext.encode(content)


def error_response(error: GatewayError, scope: Scope) -> JsonResponse:
    # The OpenAI and Anthropic SDKs obey x-should-retry, and would otherwise repeat every 409 and 500.
    headers = error.limits | ({} if error.retryable else {"x-should-retry": "false"})
    if error.retry_after is not None:
        headers["retry-after"] = str(math.ceil(error.retry_after))
    write = anthropic_error_body if scope["path"].startswith(MESSAGES_PATH) else error_body
    return JsonResponse(write(error), error.status, headers)


def get_header(scope: Scope, name: bytes) -> str | None:
    """A request header by its lower-case name."""
    if (headers := scope.get("headers_by_name")) is None:
        headers = scope["headers_by_name"] = dict(reversed(scope["headers"]))  # The first of a name counts.
    return str(headers[name].decode("latin-1")) if name in headers else None


def reply_headers(start: Start) -> list[tuple[bytes, bytes]]:
    headers = [(b"x-hobgate-model", _header_text(start.target)), (b"x-hobgate-cache", start.cache.encode())]
    if start.limits:
        headers += [(name.encode(), value.encode()) for name, value in start.limits.items()]
    if start.dropped:
        headers.append((b"x-hobgate-dropped", b", ".join(map(_header_text, start.dropped))[:_MAX_HEADER].strip()))
    return headers


@lru_cache(maxsize=256)
def _header_text(text: str) -> bytes:
    return quote(text, safe=":/@+").encode()


async def send_body_chunk(data: bytes, send: Send, *, last: bool) -> None:
    """Send part of a body. `gateway.server.connections` closes the connection of a client that does not read."""
    await send({"type": "http.response.body", "body": data, "more_body": not last})
