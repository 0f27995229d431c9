"""This module builds JSON replies, error replies and reply headers, for routes and middleware alike."""

import math
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from starlette.responses import JSONResponse
from starlette.types import Scope, Send

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.events import Start
from gateway.dialects import table
from gateway.dialects.framing import SSE_CONTENT_TYPE

MAX_DROPPED_HEADER_BYTES = 2048
NO_BUFFERING_HEADERS = [(b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no")]
"""A proxy that sees these headers passes on each chunk of a stream at once."""
STREAM_HEADERS = [(b"content-type", SSE_CONTENT_TYPE), *NO_BUFFERING_HEADERS]
INERT_HEADERS = {"content-security-policy": "sandbox; default-src 'none'", "x-content-type-options": "nosniff"}
"""A browser that sees these headers runs no script in a file that holds a user's or a model's text."""


class JsonResponse(JSONResponse):
    """This response encodes its content with msgspec, so the content may hold structs."""

    def render(self, content: Any) -> bytes:
        return jsontext.encode(content)


def error_response(error: GatewayError, scope: Scope) -> JsonResponse:
    """Build the reply for an error, in the shape of the dialect that the request's path belongs to."""
    headers = dict(error.limits)
    if not error.retryable:
        # The OpenAI and Anthropic SDKs obey this header, and would otherwise repeat every 409 and 500.
        headers["x-should-retry"] = "false"
    if error.retry_after is not None:
        headers["retry-after"] = str(math.ceil(error.retry_after))
    dialect = table.DIALECTS.dialect_for(scope["path"])
    return JsonResponse(dialect.error_body(error), error.status, headers)


def reply_headers(start: Start) -> list[tuple[bytes, bytes]]:
    """Build the headers that name the model, the cache's outcome, and what was limited, hidden or lost."""
    headers = [(b"x-hobgate-model", _encode_header_value(start.target)), (b"x-hobgate-cache", start.cache.encode())]
    if start.limits:
        headers += [(name.encode(), value.encode()) for name, value in start.limits.items()]
    if start.hidden:
        headers.append((b"x-hobgate-hidden", start.hidden.encode()))
    if start.dropped:
        dropped = b", ".join(map(_encode_header_value, start.dropped))
        headers.append((b"x-hobgate-dropped", dropped[:MAX_DROPPED_HEADER_BYTES].strip()))
    return headers


@lru_cache(maxsize=256)
def _encode_header_value(text: str) -> bytes:
    """Percent-encode a name, which a client chose and which may hold characters that a header cannot."""
    return quote(text, safe=":/@+").encode()


async def send_body_chunk(data: bytes, send: Send, *, last: bool) -> None:
    """Send part of a reply's body.

    This wait needs no timeout, since `gateway.server.connections` disconnects a client that does not read.
    """
    await send({"type": "http.response.body", "body": data, "more_body": not last})
