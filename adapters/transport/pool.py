"""The connections to one endpoint: made directly or through its proxy, and kept for a while."""

import asyncio
import base64
import socket
import ssl
from collections import deque
from time import monotonic

import aiohappyeyeballs
from yarl import URL

from adapters.base import Endpoint
from adapters.transport.connection import Connection, ProtocolError
from adapters.transport.network import proxy_for, tls_context

_IDLE_SECONDS = 15


def basic_auth_header(url: URL) -> str | None:
    if url.user is None and url.password is None:
        return None
    return "Basic " + base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()


class Pool:
    """The gateway bounds the calls in hand, and with that the number of connections."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._base = URL(endpoint.base_url)
        self._proxy = URL(proxy) if (proxy := proxy_for(endpoint)) else None
        login = self._proxy and basic_auth_header(self._proxy)
        self.proxy_headers = {"proxy-authorization": login} if login else {}
        self.uses_forward_proxy = bool(self._proxy) and self._base.scheme == "http"
        """Whether each request goes to the proxy itself, and not through a tunnel."""
        self._idle = deque[Connection]()
        self._sweeper: asyncio.TimerHandle | None = None
        self._tls: asyncio.Future[ssl.SSLContext] | None = None

    def take(self) -> Connection | None:
        while self._idle:
            if (connection := self._idle.pop()).keep_or_close():
                return connection
        return None

    def release(self, connection: Connection) -> None:
        if connection.keep_or_close():
            connection.idle_since = monotonic()
            self._idle.append(connection)
            self._sweeper = self._sweeper or asyncio.get_running_loop().call_later(1, self._sweep)

    async def connect(self) -> Connection:
        """Raises `OSError`."""
        if (first := self._proxy or self._base).scheme not in ("http", "https"):
            raise ProtocolError(f"Hobgate speaks HTTP to a proxy, and not {first.scheme}")
        tls = await self._tls_context() if "https" in (first.scheme, self._base.scheme) else None
        async with asyncio.timeout(self._endpoint.connect_timeout):
            connection = await _connect(first, tls if first.scheme == "https" else None)
            if not (self._proxy and tls) or self.uses_forward_proxy:
                return connection
            try:
                return await self._tunnel(connection, tls)
            except BaseException:
                connection.transport.abort()
                raise

    def close(self) -> None:
        while self._idle:
            self._idle.pop().transport.abort()

    async def _tunnel(self, proxy: Connection, tls: ssl.SSLContext) -> Connection:
        target = f"{self._base.host_subcomponent}:{self._base.port}"
        login = "".join(f"{name}: {value}\r\n" for name, value in self.proxy_headers.items())
        await proxy.send_request(f"CONNECT {target} HTTP/1.1\r\nhost: {target}\r\n{login}\r\n".encode())
        if proxy.status != 200:
            raise ProtocolError(f"the proxy answered {proxy.status}")
        loop, connection = asyncio.get_running_loop(), Connection()
        transport = await loop.start_tls(proxy.transport, connection, tls, server_hostname=self._base.raw_host)
        assert transport
        connection.connection_made(transport)
        return connection

    async def _tls_context(self) -> ssl.SSLContext:
        if not self._tls or (self._tls.done() and self._tls.exception()):
            self._tls = asyncio.ensure_future(asyncio.to_thread(tls_context, self._endpoint))
        return await asyncio.shield(self._tls)

    def _sweep(self) -> None:
        while self._idle and monotonic() - self._idle[0].idle_since > _IDLE_SECONDS:
            self._idle.popleft().transport.abort()
        self._sweeper = asyncio.get_running_loop().call_later(1, self._sweep) if self._idle else None


async def _connect(url: URL, tls: ssl.SSLContext | None) -> Connection:
    loop = asyncio.get_running_loop()
    addresses = await loop.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    connected = await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=0.25)
    name = url.raw_host.rstrip(".") if tls and url.raw_host else None
    return (await loop.create_connection(Connection, sock=connected, ssl=tls, server_hostname=name))[1]
