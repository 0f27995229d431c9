"""Requests to one endpoint. No redirect is followed, since one could take a prompt past the gate."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from types import TracebackType
from typing import Any, Protocol

from yarl import URL

from adapters import delivery, jsontext
from adapters.base import Endpoint
from adapters.errors import invalid_input
from adapters.transport.connection import Connection, ProtocolError
from adapters.transport.failures import PARSE_ERRORS, drop_tracebacks, http_failure, truncated_reply, unreadable_reply
from adapters.transport.framing import MAX_ERROR_BYTES, MAX_REPLY_BYTES, reply_too_large
from adapters.transport.network import network_failure
from adapters.transport.pool import Pool, basic_auth_header

Response = Connection
_USUAL_HEADERS = {
    "content-type": "application/json",
    "user-agent": "hobgate",
    "accept": "*/*",
    "accept-encoding": "identity",
}


class Framing(Protocol):
    """Cuts bytes that arrive in any pieces into frames."""

    def feed(self, data: bytes) -> list[bytes]: ...

    def end(self) -> list[bytes]: ...


class HttpClient:
    """Bounds only the wait to connect. The caller bounds the others, since it knows what it waits for."""

    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str]) -> None:
        self._endpoint = endpoint
        self._base = URL(endpoint.base_url)
        self._pool = Pool(endpoint)
        self._headers = {"host": self._base.host_port_subcomponent or "", **_USUAL_HEADERS, **_lowered(headers)}
        self._headers |= jsontext.without_nulls({"authorization": basic_auth_header(self._base)})
        self._headers |= self._pool.proxy_headers if self._pool.uses_forward_proxy else {}
        self._usual_lines = _lines(self._headers)

    def url(self, path: str) -> URL:
        """`path` below the base address, whose query is kept."""
        return (self._base / path).with_query(self._base.query)

    def open(
        self, method: str, url: URL, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> "_Exchange":
        """For `async with`: a 2xx response. Whatever goes wrong while it is open is raised as `GatewayError`."""
        target = f"{url.origin()}{url.raw_path_qs}" if self._pool.uses_forward_proxy else url.raw_path_qs
        lines = _lines(self._headers | _lowered(headers)) if headers else self._usual_lines
        length = "" if body is None else f"content-length: {len(body)}\r\n"
        head = f"{method} {target} HTTP/1.1\r\n{lines}{length}\r\n".encode()
        return _Exchange(self._pool, self._endpoint, head + body if body else head)

    async def aclose(self) -> None:
        self._pool.close()


class _Exchange:
    __slots__ = ("_connection", "_endpoint", "_pool", "_request")

    def __init__(self, pool: Pool, endpoint: Endpoint, request: bytes) -> None:
        self._pool, self._endpoint, self._request = pool, endpoint, request

    async def __aenter__(self) -> Response:
        try:
            connection = self._connection = self._pool.take() or await self._connect()
            try:
                await connection.send_request(self._request)
                if connection.status >= 300:
                    raise http_failure(connection.status, await _read_error(connection), connection.headers)
            except BaseException:
                self._pool.release(connection)
                raise
        except OSError as error:
            drop_tracebacks(error)
            raise network_failure(error, self._endpoint) from error
        self._request = b""
        return connection

    async def _connect(self) -> Connection:
        with delivery.not_yet_sent():
            return await self._pool.connect()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._pool.release(self._connection)
        if isinstance(error, ProtocolError):
            raise truncated_reply() from error
        if isinstance(error, PARSE_ERRORS):
            raise unreadable_reply(error) from error


def _lowered(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


def _lines(headers: Mapping[str, str]) -> str:
    for name, value in headers.items():
        if not (name + value).isprintable():
            raise invalid_input(f"The header {name!r} holds a character that no header may have.")
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items())


async def read_body(response: Response) -> bytes:
    pieces, size = [], 0
    while piece := await response.read():
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_REPLY_BYTES:
            raise reply_too_large()
    return b"".join(pieces)


async def _read_error(response: Response) -> bytes:
    body = bytearray()
    while len(body) < MAX_ERROR_BYTES and (piece := await response.read()):
        body += piece
    return bytes(body[:MAX_ERROR_BYTES])


async def read_json(response: Response) -> Any:
    return jsontext.decode(await read_body(response))


async def read_frames(response: Response, framing: Framing) -> AsyncGenerator[bytes, None]:
    """The lines or events of a stream, but for empty ones."""
    while data := await response.read():
        for frame in framing.feed(data):
            if frame.strip():
                yield frame
    for frame in framing.end():
        if frame.strip():
            yield frame


async def drain(response: Response) -> None:
    """Wait a moment for the end of a body whose content is complete, so that its connection can be reused."""
    if not response.is_complete:
        with suppress(TimeoutError, ProtocolError):
            async with asyncio.timeout(0.1):
                while await response.read():
                    pass
