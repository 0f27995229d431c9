"""This module chooses the proxy and the trusted certificates for a connection, and explains failures to connect."""

import errno
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from yarl import URL

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.transport.connection import ProtocolError
from bridges.network.certificates import BundleError, create_tls_context
from bridges.network.clients import client_options
from bridges.network.proxies import find_outside_proxy, find_proxy


def proxy_for(endpoint: Endpoint) -> str | None:
    """Return the endpoint's proxy. A local provider never has one."""
    return find_proxy(endpoint.base_url, endpoint.variables) if endpoint.remote else None


def check_proxy_scheme(scheme: str) -> None:
    """Raise `GatewayError` for a proxy that does not speak HTTP, before it is sent a key or a prompt."""
    if scheme not in ("http", "https"):
        message = f"Hobgate speaks HTTP to a proxy, and not {scheme}. Name an HTTP proxy, or list the host in NO_PROXY."
        raise GatewayError(ErrorCode.NETWORK_ERROR, message)


def tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    """Return a context that trusts the endpoint's authorities. This reads files, so it blocks."""
    with _translate_bundle_errors():
        return create_tls_context(endpoint.variables, endpoint.ca_bundle)


def http_options(url: str, variables: Mapping[str, str], proxy_class: Callable[..., Any]) -> dict[str, Any]:
    """Return the arguments for an httpx or httpx2 client of a server that is not a provider. This blocks.

    `proxy_class` is that library's `Proxy`. As with providers, the user's own network is reached directly.
    """
    with _translate_bundle_errors():
        return client_options(url, find_outside_proxy(url, variables), variables, proxy_class)


def direct_http_options(url: str, variables: Mapping[str, str]) -> dict[str, Any]:
    """Return the arguments for a client of Hobgate itself. No proxy may see the prompts that are meant for it."""
    with _translate_bundle_errors():
        return client_options(url, None, variables)


@contextmanager
def _translate_bundle_errors() -> Iterator[None]:
    """Raise a CA bundle's failure in the block as a `GatewayError`."""
    try:
        yield
    except BundleError as error:
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, str(error)) from None


def network_failure(error: BaseException, endpoint: Endpoint) -> GatewayError:
    """Return the error for a connection to the endpoint that failed.

    The message is our own, since a library's message can hold the request's headers and a proxy's password.
    """
    where = str(URL(endpoint.base_url).origin())
    if proxy_for(endpoint):
        where += " through the proxy"
    match error:
        case TimeoutError():
            return GatewayError(ErrorCode.TIMEOUT, f"Connecting to {where} timed out.")
        case ssl.SSLError():
            cause = f"TLS with {where} failed ({error}). For a private authority, set `ca_bundle`."
        case ProtocolError():
            cause = f"The connection to {where} failed: {error}. Try again."
        case OSError() if error.errno:
            reason = "nothing listens there" if error.errno == errno.ECONNREFUSED else error.strerror
            cause = f"Cannot connect to {where} ({reason}). Start it, or correct its address."
        case _:
            cause = f"The connection to {where} failed ({type(error).__name__}). Try again."
    return GatewayError(ErrorCode.NETWORK_ERROR, cause)
