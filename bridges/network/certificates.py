"""This module decides which certificate authorities are trusted."""

import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import certifi

CA_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class BundleError(ValueError):
    """A setting names certificates that cannot be used. The message says which, and why."""


def create_tls_context(variables: Mapping[str, str], ca_bundle: str | None = None) -> ssl.SSLContext:
    """Return a context that trusts the system's authorities, certifi's, and any that the user names.

    This reads files, so it blocks. It raises `BundleError`.
    """
    bundles = {name: variables[name] for name in CA_VARIABLES if variables.get(name)}
    if ca_bundle:
        bundles["`ca_bundle`"] = ca_bundle
    # OpenSSL checks a named authority on every system. macOS would refuse many private certificates, such as one
    # that lasts for years.
    context = ssl.create_default_context() if bundles else _system_context()
    context.load_verify_locations(certifi.where())
    # OpenSSL defines SSL_CERT_DIR as a list of folders, any of which may be absent.
    for folder in bundles.pop("SSL_CERT_DIR", "").split(os.pathsep):
        if folder:
            with suppress(OSError):
                _load_folder(context, Path(folder))
    for setting, path in bundles.items():
        _load_bundle(context, setting, path)
    return context


def shared_tls_context(variables: Mapping[str, str]) -> ssl.SSLContext:
    """Return the same context for the same variables, for clients that are made often. The first call blocks."""
    return _cached_context(*(variables.get(name, "") for name in CA_VARIABLES))


@lru_cache(maxsize=4)
def _cached_context(*values: str) -> ssl.SSLContext:
    return create_tls_context(dict(zip(CA_VARIABLES, values, strict=True)))


def _system_context() -> ssl.SSLContext:
    """Return a context that trusts the system's authorities.

    httpx2 uses truststore on Windows and macOS, and finds the distribution's bundle on Linux.
    """
    import httpx2

    return httpx2.create_ssl_context(trust_env=False)


def _load_bundle(context: ssl.SSLContext, setting: str, name: str) -> None:
    """Trust the certificates in a file or folder, or raise a `BundleError` that names the setting."""
    path = Path(name)
    try:
        has_certificates = _load_folder(context, path) if path.is_dir() else _load_file(context, path)
    except OSError as error:
        message = f"{setting} names {name}, which cannot be read: {error.strerror}. Correct or unset it."
        raise BundleError(message) from None
    if not has_certificates:
        raise BundleError(f"{setting} names {name}, which holds no PEM certificate or a damaged one. Correct it.")


def _load_folder(context: ssl.SSLContext, folder: Path) -> bool:
    """Load each file, and return whether any held certificates. OpenSSL's `capath` finds only hashed names."""
    files = {entry.resolve() for entry in folder.iterdir() if entry.is_file() and os.access(entry, os.R_OK)}
    loaded = [file for file in files if _load_file(context, file)]
    return bool(loaded)


def _load_file(context: ssl.SSLContext, file: Path) -> bool:
    """Trust the certificates in a file, and return whether they could be loaded."""
    try:
        context.load_verify_locations(file)
    except ssl.SSLError:
        return False
    return True
