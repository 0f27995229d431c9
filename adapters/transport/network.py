"""How an endpoint is reached: through which proxy, and trusting which certificates."""

import ssl
import urllib.request
from urllib.parse import urlsplit

import certifi

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError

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
