"""This module tells whether a host is on the user's own machine or network, from its name and with no look-up."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# `is_private` is not used, because it also covers documentation, benchmarking and tunnel ranges.
_OWN_NETWORKS = [
    ip_network(network)
    for network in (
        *("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "0.0.0.0/32"),
        *("::1/128", "fc00::/7", "fe80::/10"),
    )
]
# Tailscale and similar private networks use the shared address space of RFC 6598.
_SHARED_NETWORK = ip_network("100.64.0.0/10")
_LINK_SUFFIXES = (".localhost", ".local", ".home.arpa")


def is_local(host: str) -> bool:
    """Return whether the host is a private address, Docker's host, or a name without a dot."""
    address = _parse_address(host)
    if address:
        return any(address in network for network in _OWN_NETWORKS)
    return host.lower() == "host.docker.internal" or (host.isascii() and "." not in host)


def is_loopback(host: str) -> bool:
    address = _parse_address(host)
    if address:
        return address.is_loopback
    return host.lower().removesuffix(".") == "localhost"


def is_unreachable_by_proxy(host: str) -> bool:
    """Return whether only this machine can resolve or reach a host, although the gate does not count it as local."""
    address = _parse_address(host)
    if address:
        return address in _SHARED_NETWORK
    return host.lower().removesuffix(".").endswith(_LINK_SUFFIXES)


def _parse_address(host: str) -> IPv4Address | IPv6Address | None:
    """Return the IP address that the host spells, or None for a name. IPv4 within IPv6 is returned as IPv4."""
    try:
        address = ip_address(host)
    except ValueError:
        try:  # Resolvers read `134744072` and `0x8080808` as addresses, although they look like one label.
            return None if " " in host else IPv4Address(socket.inet_aton(host))
        except (OSError, ValueError):
            return None
    return getattr(address, "ipv4_mapped", None) or address
