"""This module applies the proxy and certificate settings to huggingface_hub, which has one client per process."""

from collections.abc import Mapping
from functools import lru_cache

import httpx2
from huggingface_hub import constants, set_client_factory

from bridges.network.clients import client_options, network_variables
from bridges.network.locality import is_loopback
from bridges.network.proxies import find_proxy


def configure_hub(variables: Mapping[str, str]) -> None:
    """Make the Hub's client obey `variables`. Its requests can then raise `BundleError`."""
    _install_client(frozenset(network_variables(variables).items()))


@lru_cache(maxsize=1)  # Replacing the client closes it under any download in progress, so only a change does that.
def _install_client(settings: frozenset[tuple[str, str]]) -> None:
    def create_client() -> httpx2.Client:
        return httpx2.Client(transport=_RoutingTransport(dict(settings)), follow_redirects=True, timeout=None)

    constants.HF_HUB_DISABLE_XET = True  # Xet downloads through a native client, which would ignore these settings.
    set_client_factory(create_client)


class _RoutingTransport(httpx2.BaseTransport):
    """This transport chooses the proxy for each request, because the Hub redirects downloads to other hosts."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._transports: dict[tuple[str, str | None], httpx2.HTTPTransport] = {}

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url = str(request.url)
        proxy = None if is_loopback(request.url.host) else find_proxy(url, self._variables)
        route = (request.url.scheme, proxy)
        if route not in self._transports:
            options = client_options(url, proxy, self._variables, httpx2.Proxy)
            self._transports.setdefault(route, httpx2.HTTPTransport(**options))
        return self._transports[route].handle_request(request)

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()
