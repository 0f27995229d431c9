"""This module carries the requests of the vendors' SDKs over aiohttp.

The SDKs ship a transport for aiohttp too, but theirs cannot set socket options or tell when a request has been sent.
"""

import ssl
from collections.abc import AsyncIterator, Mapping

import aiohttp
import httpx2

from adapters import delivery
from adapters.base import Endpoint
from adapters.transport.network import check_proxy_scheme, proxy_for
from adapters.transport.sockets import MAX_IDLE_CONNECTION_SECONDS, create_socket

MAX_CHUNK_BYTES = 16 * 1024
"""A body is passed on in chunks no larger than this, which bounds what one chunk can decompress to."""

_DEFAULT_HEADERS = {"content-type": "application/json", "accept-encoding": "gzip", "user-agent": "hobgate"}
_KEPT_SDK_HEADERS = ("anthropic-version", "anthropic-beta")


class AiohttpTransport(httpx2.AsyncBaseTransport):
    """This transport sends an SDK's requests to one endpoint. It raises aiohttp's errors as they are.

    `headers`, with the key among them, replace the SDK's own headers, which the SDK gathers from the environment.
    """

    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str], tls: ssl.SSLContext) -> None:
        self._headers = {**_DEFAULT_HEADERS, **headers}
        self._tls = tls
        self._proxy = proxy_for(endpoint)
        if self._proxy:
            check_proxy_scheme(self._proxy.partition("://")[0].lower())
        self._timeout = aiohttp.ClientTimeout(connect=endpoint.connect_timeout, sock_connect=endpoint.connect_timeout)
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._session is None:
            self._session = self._create_session()
        headers = {name: request.headers[name] for name in _KEPT_SDK_HEADERS if name in request.headers}
        headers |= self._headers
        body: bytes | AsyncIterator[bytes] | None = request.content or None
        if body and delivery.current.get():
            headers["content-length"] = str(len(request.content))
            body = _mark_sent_when_read(request.content)
        response = await self._session.request(
            request.method,
            str(request.url),
            headers=headers,
            data=body,
            proxy=self._proxy,
            allow_redirects=False,
        )
        return httpx2.Response(response.status, headers=response.raw_headers, stream=_ResponseStream(response))

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    def _create_session(self) -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(
            limit=0,  # The gateway bounds the calls in flight itself.
            keepalive_timeout=MAX_IDLE_CONNECTION_SECONDS,
            ssl=self._tls,
            socket_factory=create_socket,
        )
        # httpx2 decompresses the body, so aiohttp must not.
        return aiohttp.ClientSession(connector=connector, timeout=self._timeout, auto_decompress=False)


async def _mark_sent_when_read(body: bytes) -> AsyncIterator[bytes]:
    """Yield the body, and mark its request as sent. aiohttp reads a body only once it has a connection."""
    delivery.mark_sent()
    yield body


class _ResponseStream(httpx2.AsyncByteStream):
    """This class gives httpx2 the body of an aiohttp response."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_chunked(MAX_CHUNK_BYTES)

    async def aclose(self) -> None:
        self._response.release()
        await self._response.wait_for_close()
