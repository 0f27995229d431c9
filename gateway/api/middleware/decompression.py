"""This module decompresses a request's body as its `Content-Encoding` says, so that no route sees the encoding."""

import asyncio
import sys
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.transport.compression import create_zlib_decompressor
from gateway.api.body import read_body
from gateway.api.headers import get_header
from gateway.api.middleware.size_limit import MAX_BODY_BYTES, MAX_BODY_MB
from gateway.api.replies import error_response

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_ENCODINGS = 2
MAX_MEMBERS = 10_000
"""A body may be a series of gzip members or zstd frames, and each costs a step in Python."""
MAX_QUOTED_HEADER_CHARACTERS = 60

_ENCODINGS = ("gzip", "x-gzip", "deflate", "zstd")
_NO_ENCODING = ("", "identity", "none", "utf-8", "utf8")  # Some clients put their character set in this header.
_INPUT_STEP_BYTES = 64 * 1024
"""A decompressor copies the input that follows its member, so it is given only this much at a time."""


@dataclass(frozen=True)
class Decompression:
    """This middleware refuses an unknown encoding at once, and decompresses a body when its route first reads it."""

    app: ASGIApp
    on_refusal: Callable[[Scope, GatewayError], None] | None = None

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if get_header(scope, b"content-encoding") is None:
            return self.app(scope, receive, send)
        encodings = _list_encodings(scope)
        if not encodings:
            return self.app(scope, receive, send)
        if len(encodings) > MAX_ENCODINGS or not set(encodings).issubset(_ENCODINGS):
            error = _unsupported_error(encodings)
            if self.on_refusal:
                self.on_refusal(scope, error)
            refusal = error_response(error, scope)
            refusal.headers["accept-encoding"] = "gzip, deflate, zstd"
            return refusal(scope, receive, send)
        return self.app(scope, _decompress_received_body(receive, encodings), send)


def _list_encodings(scope: Scope) -> list[str]:
    """Return the body's encodings in the order in which they were applied. The header may come more than once."""
    header = b",".join(value for name, value in scope["headers"] if name == b"content-encoding")
    names = [name.strip() for name in header.decode("latin-1").lower().split(",")]
    return [name for name in names if name not in _NO_ENCODING]


def _decompress_received_body(receive: Receive, encodings: list[str]) -> Receive:
    """Wrap `receive` so that its first message holds the whole body, decompressed."""
    has_read_body = False

    async def receive_decompressed() -> Message:
        nonlocal has_read_body
        if has_read_body:
            return await receive()
        has_read_body = True
        body = await read_body(receive)
        for encoding in reversed(encodings):
            # Even a small body goes to a thread, since it may grow a thousandfold.
            body = await asyncio.to_thread(decompress_body, body, encoding)
        return {"type": "http.request", "body": body}

    return receive_decompressed


def decompress_body(body: bytes, encoding: str) -> bytes:
    """Return a body without one of its encodings. The work stops as soon as the output passes the size limit."""
    output = bytearray()
    member: zlib._Decompress | zstd.ZstdDecompressor | None = None
    member_count = 0
    for start in range(0, len(body), _INPUT_STEP_BYTES):
        unread = body[start : start + _INPUT_STEP_BYTES]
        while unread:
            if member is None or member.eof:
                member = zstd.ZstdDecompressor() if encoding == "zstd" else create_zlib_decompressor(unread[0])
                member_count += 1
            if member_count > MAX_MEMBERS:
                raise invalid_input(f"The {encoding} request body has over {MAX_MEMBERS:,} parts. Compress it whole.")
            try:
                output += member.decompress(unread, MAX_BODY_BYTES + 1 - len(output))
            except (zlib.error, zstd.ZstdError) as error:
                raise _damaged_error(encoding, str(error)) from None
            if len(output) > MAX_BODY_BYTES:
                raise _too_large_error()
            unread = member.unused_data
    if member and not member.eof:
        raise _damaged_error(encoding, "it is cut off")
    return bytes(output)


def _unsupported_error(encodings: list[str]) -> GatewayError:
    header = ", ".join(encodings)[:MAX_QUOTED_HEADER_CHARACTERS]
    message = f"Hobgate cannot read a body whose `Content-Encoding` is {header!r}. Use gzip, deflate, zstd or none."
    return GatewayError(ErrorCode.INVALID_INPUT, message, status=415)


def _damaged_error(encoding: str, reason: str) -> GatewayError:
    return invalid_input(f"The request body is not valid {encoding}, which its `Content-Encoding` names: {reason}.")


def _too_large_error() -> GatewayError:
    message = f"The request body is over the limit of {MAX_BODY_MB} MB once decompressed. Send less, or smaller images."
    return GatewayError(ErrorCode.INVALID_INPUT, message, status=413)
