"""How an endpoint is reached: through which proxy, and trusting which certificates."""

import errno
import ssl
import urllib.request
from urllib.parse import urlsplit

import certifi
from yarl import URL

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.transport.connection import Broken

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def proxy_for(endpoint: Endpoint) -> str | None:
    """The proxy that the usual variables name. A local provider never has one."""
    if not endpoint.remote:
        return None

    def variable(name: str) -> str:
        return endpoint.variables.get(name) or endpoint.variables.get(name.upper(), "")

    url = urlsplit(endpoint.base_url)
    exempt = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    proxy = variable(f"{url.scheme}_proxy") or variable("all_proxy")
    if not proxy or exempt(url.netloc.rpartition("@")[2], {"no": variable("no_proxy")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    """Trusts the system's authorities, certifi's, and a bundle that the user names. Reads files, so it blocks."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    for bundle in {endpoint.ca_bundle, *map(endpoint.variables.get, _CA_VARIABLES)} - {None, ""}:
        try:
            context.load_verify_locations(bundle)
        except OSError as error:
            raise GatewayError(
                ErrorCode.FILE_NOT_FOUND, f"The CA bundle {bundle} cannot be read: {error.strerror}."
            ) from error
    return context


def network_failure(error: BaseException, endpoint: Endpoint) -> GatewayError:
    """In our words: a library's own can hold the request's headers and a proxy's password."""
    where = f"{URL(endpoint.base_url).origin()}{' through the proxy' if proxy_for(endpoint) else ''}"
    match error:
        case TimeoutError():
            return GatewayError(ErrorCode.TIMEOUT, f"Connecting to {where} timed out.")
        case ssl.SSLError():
            cause = f"TLS with {where} failed ({error}). For a private authority, set `ca_bundle`."
        case Broken():
            cause = f"The connection to {where} failed: {error}. Try again."
        case OSError() if error.errno:
            reason = "nothing listens there" if error.errno == errno.ECONNREFUSED else error.strerror
            cause = f"Cannot connect to {where} ({reason}). Start it, or correct its address."
        case _:
            cause = f"The connection to {where} failed ({type(error).__name__}). Try again."
    return GatewayError(ErrorCode.NETWORK_ERROR, cause)
