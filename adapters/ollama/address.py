"""This module reads `OLLAMA_HOST`, which says where Ollama listens and so is often not a URL."""

from urllib.parse import urlsplit

DEFAULT_PORT = 11434
# A server that listens on every interface is called on the loopback address.
_LOOPBACK_BY_WILDCARD = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def ollama_url(host: str) -> str:
    """Return the URL for a value of `OLLAMA_HOST`. As in Ollama, `box` means port 11434, and `http://box` port 80."""
    host = host.strip().strip("\"'")
    has_scheme = "://" in host
    if not has_scheme:
        is_bare_ipv6 = host.count(":") > 1 and "[" not in host
        host = f"http://[{host}]" if is_bare_ipv6 else f"http://{host}"
    url = urlsplit(host)

    hostname = url.hostname or ""
    hostname = _LOOPBACK_BY_WILDCARD.get(hostname, hostname)
    address = f"[{hostname}]" if ":" in hostname else hostname
    if url.port:
        address += f":{url.port}"
    elif not has_scheme:
        address += f":{DEFAULT_PORT}"
    login, at_sign, _ = url.netloc.rpartition("@")
    return f"{url.scheme}://{login}{at_sign}{address}{url.path.rstrip('/')}"
