"""This module opens connections to one endpoint, directly or through its proxy, and keeps them for reuse."""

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
from adapters.transport.network import check_proxy_scheme, proxy_for, tls_context
from adapters.transport.sockets import MAX_IDLE_CONNECTION_SECONDS, create_socket

_SWEEP_INTERVAL_SECONDS = 1
_NEXT_ADDRESS_DELAY_SECONDS = 0.25  # RFC 8305 recommends this wait before a host's next address is tried as well.


def basic_auth_header(url: URL) -> str | None:
    """Return the `authorization` value for the user name and password in a URL, or None if it has neither."""
    if url.user is None and url.password is None:
        return None
    credentials = f"{url.user or ''}:{url.password or ''}"
    return "Basic " + base64.b64encode(credentials.encode()).decode()


class Pool:
    """This class holds the idle connections to one endpoint, and opens new ones.

    It has no limit of its own. The gateway bounds the calls in flight, and with them the number of connections.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._base_url = URL(endpoint.base_url)
        proxy = proxy_for(endpoint)
        self._proxy_url = URL(proxy) if proxy else None
        authorization = basic_auth_header(self._proxy_url) if self._proxy_url else None
        self.proxy_headers = {"proxy-authorization": authorization} if authorization else {}
        self.uses_forward_proxy = bool(self._proxy_url) and self._base_url.scheme == "http"
        """True means that each request is addressed to the proxy, and does not go through a tunnel."""
        self._idle = deque[Connection]()
        """The connection that has been idle longest comes first."""
        self._sweep_timer: asyncio.TimerHandle | None = None
        self._tls_loading: asyncio.Future[ssl.SSLContext] | None = None

    def take(self) -> Connection | None:
        """Remove and return the most recently used connection that is still open, or None if there is none."""
        while self._idle:
            connection = self._idle.pop()
            if connection.keep_or_close():
                return connection
        return None

    def release(self, connection: Connection) -> None:
        """Keep a connection for the next request, or close it if it cannot carry another."""
        if connection.keep_or_close():
            connection.idle_since = monotonic()
            self._idle.append(connection)
            if not self._sweep_timer:
                self._schedule_sweep()

    async def connect(self) -> Connection:
        """Open a new connection within the endpoint's `connect_timeout`. Raise `OSError` if that fails."""
        first_hop = self._proxy_url or self._base_url
        check_proxy_scheme(first_hop.scheme)
        tls = None
        if "https" in (first_hop.scheme, self._base_url.scheme):
            tls = await self._load_tls_context()
        async with asyncio.timeout(self._endpoint.connect_timeout):
            connection = await _open_connection(first_hop, tls if first_hop.scheme == "https" else None)
            if not self._proxy_url or self.uses_forward_proxy or not tls:
                return connection
            try:
                return await self._open_tunnel(connection, tls)
            except BaseException:
                connection.transport.abort()
                raise

    def close(self) -> None:
        """Close the idle connections."""
        while self._idle:
            self._idle.pop().transport.abort()

    async def _open_tunnel(self, proxy: Connection, tls: ssl.SSLContext) -> Connection:
        """Ask the proxy for a tunnel to the endpoint, and return a TLS connection that runs through it."""
        target = f"{self._base_url.host_subcomponent}:{self._base_url.port}"
        header_lines = "".join(f"{name}: {value}\r\n" for name, value in self.proxy_headers.items())
        await proxy.send_request(f"CONNECT {target} HTTP/1.1\r\nhost: {target}\r\n{header_lines}\r\n".encode())
        if proxy.status >= 300:
            raise ProtocolError(f"the proxy answered {proxy.status}")
        loop = asyncio.get_running_loop()
        connection = Connection()
        transport = await loop.start_tls(proxy.transport, connection, tls, server_hostname=self._base_url.raw_host)
        assert transport
        connection.connection_made(transport)
        return connection

    async def _load_tls_context(self) -> ssl.SSLContext:
        """Return the TLS context, which a thread loads once for all requests. A load that failed is tried again."""
        if not self._tls_loading or (self._tls_loading.done() and self._tls_loading.exception()):
            self._tls_loading = asyncio.ensure_future(asyncio.to_thread(tls_context, self._endpoint))
        return await asyncio.shield(self._tls_loading)

    def _schedule_sweep(self) -> None:
        self._sweep_timer = asyncio.get_running_loop().call_later(_SWEEP_INTERVAL_SECONDS, self._sweep)

    def _sweep(self) -> None:
        """Close the connections that have been idle for too long, and run again later if any others remain."""
        self._sweep_timer = None
        while self._idle and monotonic() - self._idle[0].idle_since > MAX_IDLE_CONNECTION_SECONDS:
            self._idle.popleft().transport.abort()
        if self._idle:
            self._schedule_sweep()


async def _open_connection(url: URL, tls: ssl.SSLContext | None) -> Connection:
    """Connect to whichever of the host's addresses answers first."""
    loop = asyncio.get_running_loop()
    addresses = await loop.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    connected_socket = await aiohappyeyeballs.start_connection(
        addresses, happy_eyeballs_delay=_NEXT_ADDRESS_DELAY_SECONDS, socket_factory=create_socket
    )
    # A host name may end in a dot, but the name in its certificate does not.
    server_name = url.raw_host.rstrip(".") if tls and url.raw_host else None
    _, connection = await loop.create_connection(
        Connection, sock=connected_socket, ssl=tls, server_hostname=server_name
    )
    return connection
