"""This module chooses the proxy for an address."""

import urllib.request
from collections.abc import Mapping
from urllib.parse import urlsplit

from bridges.network.locality import is_local, is_loopback, is_unreachable_by_proxy

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def find_proxy(url: str, variables: Mapping[str, str]) -> str | None:
    """Return the proxy that the variables name or, if they name none, the system's."""
    parts = urlsplit(url)
    host_and_port = parts.netloc.rpartition("@")[2]
    is_exempt = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    if is_exempt(host_and_port, {"no": _proxy_variable("no", variables)}):
        return None
    if any(_proxy_variable(scheme, variables) for scheme in ("http", "https", "all")):
        return _with_scheme(_proxy_variable(parts.scheme, variables) or _proxy_variable("all", variables))
    if is_loopback(parts.hostname or ""):
        return None
    # urllib reads the registry on Windows, and the network settings on macOS.
    proxy = _with_scheme(urllib.request.getproxies().get(parts.scheme, ""))
    if not _is_http_proxy(proxy) or urllib.request.proxy_bypass(host_and_port):
        return None
    return proxy


def find_outside_proxy(url: str, variables: Mapping[str, str]) -> str | None:
    """Return the HTTP proxy for an address outside the user's own network. Any other address is reached directly."""
    host = urlsplit(url).hostname or ""
    if is_local(host) or is_unreachable_by_proxy(host):
        return None
    proxy = find_proxy(url, variables)
    return proxy if _is_http_proxy(proxy) else None


def _proxy_variable(prefix: str, variables: Mapping[str, str]) -> str:
    """Return the value of a variable such as `https_proxy`, whose name may be in lower or upper case."""
    name = f"{prefix}_proxy"
    return variables.get(name) or variables.get(name.upper(), "")


def _with_scheme(proxy: str) -> str | None:
    if not proxy:
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_http_proxy(proxy: str | None) -> bool:
    return proxy is not None and proxy.lower().startswith(("http://", "https://"))
