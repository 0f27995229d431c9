"""Fetches files from the Hugging Face Hub.

`hf_hub_download` starts a file afresh in each process, so the transfer here resumes on its own.
"""

import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx2
from huggingface_hub import constants, get_hf_file_metadata, get_session, hf_hub_url

from bridges.protocol import BridgeError

_ATTEMPTS = 4
_REPORT_EVERY_SECONDS = 0.2


def download(
    repository: str, revision: str, names: Sequence[str], folder: Path, report: Callable[[float], None]
) -> None:
    """Complete and check the named files in `folder`, or raise `BridgeError`. No token is sent."""
    urls = {folder / name: hf_hub_url(repository, name, revision=revision) for name in names}
    try:
        listed = {path: get_hf_file_metadata(url, token=False) for path, url in urls.items()}
    except Exception as error:  # A bad endpoint, proxy or CA setting raises all manner of types.
        raise _unreachable(repository, error) from error
    total = sum(file.size or 0 for file in listed.values())

    def report_share() -> None:
        report(min(1, sum(map(_size, urls)) / max(total, 1)))

    for path, file in listed.items():
        try:
            _fetch(urls[path], path, file.size, report_share)
        except httpx2.HTTPError as error:
            raise _unreachable(repository, error) from error
        _check(path, file.size, file.etag or "")


def _fetch(url: str, path: Path, size: int | None, report: Callable[[], None]) -> None:
    """Try until several attempts in a row have brought nothing."""
    failures = 0
    while not (path.exists() and size is not None and _size(path) >= size):
        before = _size(path)
        try:
            return _append(url, path, report)
        except httpx2.TransportError:
            failures = 1 if _size(path) > before else failures + 1
            if failures == _ATTEMPTS:
                raise
            report()
            time.sleep(failures / 2)
    return None


def _append(url: str, path: Path, report: Callable[[], None]) -> None:
    # Offsets must count the file's own bytes, not compressed ones.
    headers = {"Accept-Encoding": "identity"}
    if offset := _size(path):
        headers["Range"] = f"bytes={offset}-"
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout, follow_redirects=True) as reply:
        reply.raise_for_status()
        with path.open("ab" if reply.status_code == 206 else "wb") as file:
            next_report = 0.0
            for block in reply.iter_bytes():
                file.write(block)
                file.flush()
                if time.monotonic() >= next_report:
                    report()
                    next_report = time.monotonic() + _REPORT_EVERY_SECONDS


def _check(path: Path, size: int | None, etag: str) -> None:
    """The Hub's tag for a large file is its SHA-256."""
    intact = size is None or _size(path) == size
    if intact and len(etag) == 64:
        with path.open("rb") as file:
            intact = hashlib.file_digest(file, "sha256").hexdigest() == etag
    if not intact:
        path.unlink()
        raise BridgeError("unavailable_model", f"{path.name} arrived damaged, and was discarded.")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _unreachable(repository: str, error: Exception) -> BridgeError:
    """Name the failure without its text, which can hold a signed URL or a proxy's password."""
    cause = type(error).__name__
    if response := getattr(error, "response", None):
        cause = f"HTTP {response.status_code}"
    elif "CERTIFICATE" in str(error):
        cause = "untrusted TLS certificate"
    return BridgeError(
        "unavailable_model",
        f"Cannot download {repository} ({cause}). "
        "Check the network, and HTTPS_PROXY, SSL_CERT_FILE and HF_ENDPOINT if you need them.",
    )
