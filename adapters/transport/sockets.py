"""This module creates the sockets for connections to providers, with TCP keep-alive turned on.

A model can think for minutes without sending a byte. Keep-alive probes stop routers from forgetting the connection in
that time, and reveal a server that has vanished.

The options for TCP keep-alive have not been run on Windows or macOS.
"""

import socket
import sys

from aiohappyeyeballs import AddrInfoType

MAX_IDLE_CONNECTION_SECONDS = 15
"""Both transports close a connection that has carried no request for this long."""

# The systems' own default is to wait two hours before the first probe.
_SILENCE_BEFORE_PROBES_SECONDS = 60
_PROBE_INTERVAL_SECONDS = 15
_MAX_UNANSWERED_PROBES = 4

if sys.platform == "darwin":
    _SILENCE_OPTION = socket.TCP_KEEPALIVE
else:
    _SILENCE_OPTION = socket.TCP_KEEPIDLE


def create_socket(address: AddrInfoType) -> socket.socket:
    """Return an unconnected socket for one result of `getaddrinfo`."""
    family, kind, protocol, _, _ = address
    new_socket = socket.socket(family, kind, protocol)
    new_socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    new_socket.setsockopt(socket.IPPROTO_TCP, _SILENCE_OPTION, _SILENCE_BEFORE_PROBES_SECONDS)
    new_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, _PROBE_INTERVAL_SECONDS)
    new_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT, _MAX_UNANSWERED_PROBES)
    return new_socket
