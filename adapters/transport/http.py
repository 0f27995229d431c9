"""One pool of connections to one endpoint, on aiohttp."""

import asyncio
import errno
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

import aiohttp
from yarl import URL

from adapters import jsontext
from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.transport.failures import cut_short, http_failure, reading_reply
from adapters.transport.framing import MAX_REPLY_BYTES, reply_too_large
from adapters.transport.network import proxy_for, tls_context

Response = aiohttp.ClientResponse


class Framing(Protocol):
    """Cuts bytes that arrive in any pieces into frames."""

    def feed(self, data: bytes) -> list[bytes]: ...

    def end(self) -> list[bytes]: ...


class HttpClient:
    """Bounds only the wait to connect. The caller bounds the others, since it knows what it waits for."""

    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str]) -> None:
        self._endpoint = endpoint
        self._base = URL(endpoint.base_url)
        self._headers = {"content-type": "application/json", "user-agent": "hobgate", **headers}
        self._proxy = proxy_for(endpoint)
        self._session: aiohttp.ClientSession | None = None

    def url(self, path: str) -> URL:
        """`path` below the base address, whose query is kept."""
        return (self._base / path).with_query(self._base.query)

    @asynccontextmanager
    async def open(
        self, method: str, url: URL, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[Response]:
        """A 2xx response. Whatever goes wrong while it is open is raised as `GatewayError`."""
        session = self._session or await self._open_session()
        try:
            # A redirect could take a prompt past the gate.
            async with session.request(
                method, url, data=body, headers=headers, proxy=self._proxy, allow_redirects=False
            ) as response:
                if response.status >= 300:
                    raise http_failure(response.status, await read_body(response), response.headers)
                with reading_reply():
                    yield response
        except aiohttp.ClientError as error:
            raise network_failure(error, self._endpoint) from error

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def _open_session(self) -> aiohttp.ClientSession:
        tls = await asyncio.to_thread(tls_context, self._endpoint) if self._base.scheme == "https" else None
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls or True),
            headers=self._headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=self._endpoint.connect_timeout),
        )
        return self._session


def network_failure(error: BaseException, endpoint: Endpoint) -> GatewayError:
    """What aiohttp raised, in our words: its own can hold the request's headers and a proxy's password."""
    where = f"{URL(endpoint.base_url).origin()}{' through the proxy' if proxy_for(endpoint) else ''}"
    match error:
        case TimeoutError():
            return GatewayError(ErrorCode.TIMEOUT, f"Connecting to {where} timed out.")
        case aiohttp.ClientSSLError():
            cause = f"TLS with {where} failed ({error.__cause__}). For a private authority, set `ca_bundle`."
        case aiohttp.ClientConnectorError():
            reason = "nothing listens there" if error.errno == errno.ECONNREFUSED else error.strerror
            cause = f"Cannot connect to {where} ({reason}). Start it, or correct its address."
        case aiohttp.ClientPayloadError():
            return cut_short()
        case _:
            cause = f"The connection to {where} failed ({type(error).__name__}). Try again."
    return GatewayError(ErrorCode.NETWORK_ERROR, cause)


async def read_body(response: Response) -> bytes:
    body = bytearray()
    while not response.content.at_eof():
        body += await response.content.readany()
        if len(body) > MAX_REPLY_BYTES:
            raise reply_too_large()
    return bytes(body)


async def read_json(response: Response) -> Any:
    return jsontext.decode(await read_body(response))


async def read_frames(response: Response, framing: Framing) -> AsyncGenerator[bytes, None]:
    """The lines or events of a stream, but for empty ones."""
    while data := await response.content.readany():
        for frame in framing.feed(data):
            if frame.strip():
                yield frame
    for frame in framing.end():
        if frame.strip():
            yield frame


async def drain(response: Response) -> None:
    """Wait a moment for the end of a body whose content is complete, so that its connection can be reused."""
    if not response.content.is_eof():
        with suppress(TimeoutError, aiohttp.ClientError):
            async with asyncio.timeout(0.1):
                await response.content.wait_eof()
