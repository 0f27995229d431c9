"""`OLLAMA_HOST`, which says where Ollama listens and so is often not a URL."""

from urllib.parse import urlsplit

DEFAULT_PORT = 11434
_LOOPBACK_BY_WILDCARD = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def ollama_url(host: str) -> str:
    """The address to call, read as Ollama reads it: `box` means port 11434, and `http://box` port 80."""
    host = host.strip().strip("\"'")
    has_scheme = "://" in host
    if not has_scheme and host.count(":") > 1 and "[" not in host:
        host = f"[{host}]"
    url = urlsplit(host if has_scheme else f"http://{host}")
    name = _LOOPBACK_BY_WILDCARD.get(url.hostname or "", url.hostname or "")
    port = url.port or (None if has_scheme else DEFAULT_PORT)
    login, at, _ = url.netloc.rpartition("@")
    address = (f"[{name}]" if ":" in name else name) + (f":{port}" if port else "")
    return f"{url.scheme}://{login}{at}{address}{url.path.rstrip('/')}"
