"""This module chooses the port of a server that is about to start."""

import asyncio
import socket

from yarl import URL

MAX_CONNECT_SECONDS = 2


def find_free_port() -> int:
    """Return a port that no program on this machine's loopback uses at present."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
        return port


async def is_in_use(address: str) -> bool:
    """Return whether some program accepts connections at the address."""
    url = URL(address)
    try:
        async with asyncio.timeout(MAX_CONNECT_SECONDS):
            _, writer = await asyncio.open_connection(url.host, url.port)
    except OSError:
        return False
    writer.close()
    return True
