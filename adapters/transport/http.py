"""This module is Hobgate's own HTTP client, for the providers that it calls without an SDK.

The client follows no redirect, since a redirect could take a prompt past the gate.
"""

from collections.abc import Mapping
from time import monotonic
from types import TracebackType

from yarl import URL

from adapters import delivery
from adapters.base import Endpoint
from adapters.errors import invalid_input
from adapters.transport.connection import Connection, ProtocolError
from adapters.transport.failures import PARSE_ERRORS, drop_tracebacks, http_failure, truncated_reply, unreadable_reply
from adapters.transport.network import network_failure
from adapters.transport.pool import Pool, basic_auth_header
from adapters.transport.response import Response

MAX_RESEND_SECONDS = 5
"""A server that hangs up later than this after a request did not close an idle connection: it took the request."""

_DEFAULT_HEADERS = {
    "content-type": "application/json",
    "user-agent": "hobgate",
    "accept": "*/*",
    "accept-encoding": "identity",
}


class HttpClient:
    """This class sends requests to one endpoint, over connections that it keeps for reuse.

    Only the wait to connect has a timeout here. The caller bounds the other waits, since it knows what it waits for.
    """

    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str]) -> None:
        self._endpoint = endpoint
        self._base_url = URL(endpoint.base_url)
        self._pool = Pool(endpoint)
        self._headers = {"host": self._base_url.host_port_subcomponent or "", **_DEFAULT_HEADERS}
        self._headers |= _with_lowercase_names(headers)
        authorization = basic_auth_header(self._base_url)
        if authorization:
            self._headers["authorization"] = authorization
        if self._pool.uses_forward_proxy:
            self._headers |= self._pool.proxy_headers
        self._header_lines = _format_headers(self._headers)

    def url(self, path: str) -> URL:
        """Return the URL of `path` under the endpoint's base URL. The base URL's query is kept."""
        return (self._base_url / path).with_query(self._base_url.query)

    def open(
        self, method: str, url: URL, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> "_Exchange":
        """Return an async context manager that sends the request and gives its 2xx `Response`.

        Any other status raises `GatewayError`. So does a network failure, or a failure to parse the body in the block.
        """
        target = url.raw_path_qs
        if self._pool.uses_forward_proxy:
            target = f"{url.origin()}{target}"
        header_lines = self._header_lines
        if headers:
            header_lines = _format_headers(self._headers | _with_lowercase_names(headers))
        length_line = "" if body is None else f"content-length: {len(body)}\r\n"
        head = f"{method} {target} HTTP/1.1\r\n{header_lines}{length_line}\r\n".encode()
        return _Exchange(self._pool, self._endpoint, head + body if body else head)

    async def aclose(self) -> None:
        self._pool.close()


class _Exchange:
    """This context manager holds a connection for one request and its response."""

    __slots__ = ("_connection", "_endpoint", "_pool", "_request")

    def __init__(self, pool: Pool, endpoint: Endpoint, request: bytes) -> None:
        self._pool = pool
        self._endpoint = endpoint
        self._request = request

    async def __aenter__(self) -> Response:
        try:
            connection = await self._send_on_idle_connection() or await self._send_on_new_connection()
        except OSError as error:
            drop_tracebacks(error)
            raise network_failure(error, self._endpoint) from error
        self._request = b""  # A long stream need not keep a copy of the prompt.
        if connection.status >= 300:
            try:
                raise http_failure(connection.status, await connection.read_error_body(), connection.headers)
            finally:
                self._pool.release(connection)
        self._connection = connection
        return connection

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._pool.release(self._connection)
        if isinstance(error, ProtocolError):
            raise truncated_reply() from error
        if isinstance(error, PARSE_ERRORS):
            raise unreadable_reply(error) from error

    async def _send_on_idle_connection(self) -> Connection | None:
        """Send the request on a kept connection. Return None if the request needs a new connection instead.

        A server may close an idle connection while a request is on its way. The connection then ends at once, with no
        byte of a reply, and the request can be sent again.
        """
        connection = self._pool.take()
        if connection is None:
            return None
        sent_at = monotonic()
        try:
            await connection.send_request(self._request)
        except BaseException as error:
            self._pool.release(connection)
            is_unanswered = isinstance(error, ProtocolError) and not connection.has_reply_started
            if is_unanswered and monotonic() - sent_at < MAX_RESEND_SECONDS:
                return None
            raise
        return connection

    async def _send_on_new_connection(self) -> Connection:
        with delivery.not_yet_sent():
            connection = await self._pool.connect()
        try:
            await connection.send_request(self._request)
        except BaseException:
            self._pool.release(connection)
            raise
        return connection


def _with_lowercase_names(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


def _format_headers(headers: Mapping[str, str]) -> str:
    """Return the headers as lines of a request. A control character is refused, since it could start another header."""
    for name, value in headers.items():
        if not (name + value).isprintable():
            raise invalid_input(f"The header {name!r} holds a character that no header may have.")
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items())
