"""This module applies the proxy and certificate settings to the clients of httpx and httpx2."""

from collections.abc import Callable, Mapping
from typing import Any

from bridges.network.certificates import CA_VARIABLES, shared_tls_context
from bridges.network.proxies import PROXY_VARIABLES


def network_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """Return only the variables that name proxies or certificates."""
    return {name: value for name, value in variables.items() if name.upper() in (*CA_VARIABLES, *PROXY_VARIABLES)}


def client_options(
    url: str, proxy: str | None, variables: Mapping[str, str], proxy_class: Callable[..., Any] | None = None
) -> dict[str, Any]:
    """Return the arguments for a client or transport that reaches `url`. `proxy_class` is the library's `Proxy`.

    Certificates are read only if TLS is used, so a bad bundle spares plain HTTP. That blocks, and raises `BundleError`.
    """
    options: dict[str, Any] = {"trust_env": False, "proxy": proxy}
    if _uses_tls(url):
        options["verify"] = shared_tls_context(variables)
    if proxy and proxy_class and _uses_tls(proxy):
        options["proxy"] = proxy_class(proxy, ssl_context=shared_tls_context(variables))
    return options


def _uses_tls(url: str) -> bool:
    return url.lower().startswith("https:")
