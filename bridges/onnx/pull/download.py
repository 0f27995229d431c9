"""This module fetches files from the Hugging Face Hub.

`hf_hub_download` starts a file afresh in each process, so the transfer here resumes on its own.
"""

import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import httpx2
from huggingface_hub import HfApi, constants, get_hf_file_metadata, get_session, hf_hub_url

from bridges.network.certificates import BundleError
from bridges.protocol import BridgeError

MAX_FAILED_ATTEMPTS = 4
_REPORT_EVERY_SECONDS = 0.2
_SHA256_HEX_DIGITS = 64


class Source(NamedTuple):
    """This class says where on the Hub a model is, and holds the token that may read it."""

    repository: str
    revision: str
    subfolder: str = ""
    token: str | None = None


def list_files(source: Source) -> tuple[Source, list[str]]:
    """Return the source pinned to one commit, and the names of its files.

    Pinning keeps a resumed download from mixing the files of two commits.
    """
    try:
        info = HfApi().model_info(source.repository, revision=source.revision, token=source.token or False, timeout=30)
    except Exception as error:  # A bad endpoint, proxy or CA setting raises all manner of types.
        raise _download_error(source.repository, error) from error
    commit = info.sha if info.sha and info.sha.isalnum() else source.revision
    return source._replace(revision=commit), [file.rfilename for file in info.siblings or ()]


class Download:
    """This class downloads files into `folder`, each under its base name. Its methods raise `BridgeError`."""

    def __init__(self, source: Source, names: Sequence[str], folder: Path) -> None:
        self._source = source
        self._urls = {
            folder / name.rpartition("/")[2]: hf_hub_url(source.repository, name, revision=source.revision)
            for name in names
        }
        try:
            token = source.token or False
            self._metadata = {path: get_hf_file_metadata(url, token=token) for path, url in self._urls.items()}
        except Exception as error:
            raise _download_error(source.repository, error) from error
        self.total = sum(file.size or 0 for file in self._metadata.values())

    @property
    def remaining(self) -> int:
        """Return the number of bytes that are not yet on disk."""
        return max(self.total - sum(map(_size_on_disk, self._urls)), 0)

    def complete(self, report: Callable[[float], None], *, weights: bool = True) -> None:
        """Download and verify what is missing. With `weights=False`, leave out the safetensors files."""
        headers = {"Authorization": f"Bearer {self._source.token}"} if self._source.token else {}
        for path, file in self._metadata.items():
            if path.suffix == ".safetensors" and not weights:
                continue
            try:
                _download_with_retries(
                    self._urls[path], headers, path, file.size, lambda: report(self._fraction_done())
                )
            except (httpx2.HTTPError, BundleError) as error:
                raise _download_error(self._source.repository, error) from error
            _verify(path, file.size, file.etag or "")

    def _fraction_done(self) -> float:
        return 1 - self.remaining / max(self.total, 1)


def _download_with_retries(
    url: str, headers: dict[str, str], path: Path, size: int | None, report: Callable[[], None]
) -> None:
    """Download one file, and give up only when several attempts in a row have brought nothing."""
    failures = 0
    while not (path.exists() and size is not None and _size_on_disk(path) >= size):
        size_before = _size_on_disk(path)
        try:
            return _download_rest(url, headers, path, report)
        except httpx2.TransportError:
            failures = 1 if _size_on_disk(path) > size_before else failures + 1
            if failures == MAX_FAILED_ATTEMPTS:
                raise
            report()
            time.sleep(failures / 2)
    return None


def _download_rest(url: str, headers: dict[str, str], path: Path, report: Callable[[], None]) -> None:
    """Append the bytes that `path` lacks, or write it afresh if the server ignores the range."""
    # Offsets must count the file's own bytes, not compressed ones.
    headers = headers | {"Accept-Encoding": "identity"}
    offset = _size_on_disk(path)
    if offset:
        headers["Range"] = f"bytes={offset}-"
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout, follow_redirects=True) as reply:
        reply.raise_for_status()
        is_resumed = reply.status_code == httpx2.codes.PARTIAL_CONTENT
        with path.open("ab" if is_resumed else "wb") as file:
            next_report = 0.0
            for block in reply.iter_bytes():
                file.write(block)
                file.flush()
                if time.monotonic() >= next_report:
                    report()
                    next_report = time.monotonic() + _REPORT_EVERY_SECONDS


def _verify(path: Path, size: int | None, etag: str) -> None:
    """Delete the file and raise `BridgeError` if it is damaged. The Hub's ETag for a large file is its SHA-256."""
    is_intact = size is None or _size_on_disk(path) == size
    if is_intact and len(etag) == _SHA256_HEX_DIGITS:
        with path.open("rb") as file:
            is_intact = hashlib.file_digest(file, "sha256").hexdigest() == etag
    if not is_intact:
        path.unlink()
        raise BridgeError("unavailable_model", f"{path.name} arrived damaged, and was discarded.")


def _size_on_disk(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _download_error(repository: str, error: Exception) -> BridgeError:
    """Return an error that names the failure without its text, which can hold a signed URL or a proxy's password."""
    if isinstance(error, BundleError):
        return BridgeError("unavailable_model", f"Cannot download {repository}. {error}")
    cause = type(error).__name__
    advice = "Check the network, and HTTPS_PROXY, SSL_CERT_FILE and HF_ENDPOINT if you need them."
    response = getattr(error, "response", None)
    if response:
        cause = f"HTTP {response.status_code}"
        if response.status_code in (401, 403, 404):
            advice = "Check its name. If it is gated or private, set HF_TOKEN."
    elif "CERTIFICATE" in str(error):
        cause = "untrusted TLS certificate"
    return BridgeError("unavailable_model", f"Cannot download {repository} ({cause}). {advice}")
