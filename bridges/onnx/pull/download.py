"""Fetches files from the Hugging Face Hub.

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


class Source(NamedTuple):
    repository: str
    revision: str
    subfolder: str = ""
    token: str | None = None


def list_files(source: Source) -> tuple[Source, list[str]]:
    """The source at one commit, so that a resumed download never mixes two, and the names of its files."""
    try:
        info = HfApi().model_info(source.repository, revision=source.revision, token=source.token or False, timeout=30)
    except Exception as error:  # A bad endpoint, proxy or CA setting raises all manner of types.
        raise _download_error(source.repository, error) from error
    commit = info.sha if info.sha and info.sha.isalnum() else source.revision
    return source._replace(revision=commit), [file.rfilename for file in info.siblings or ()]


class Download:
    """The named files, each under its last name in `folder`. Raises `BridgeError`."""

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
        return max(self.total - sum(map(_size_on_disk, self._urls)), 0)

    def complete(self, report: Callable[[float], None], *, weights: bool = True) -> None:
        headers = {"Authorization": f"Bearer {self._source.token}"} if self._source.token else {}
        for path, file in self._metadata.items():
            if weights or path.suffix != ".safetensors":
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
    """Try until several attempts in a row have brought nothing."""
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
    # Offsets must count the file's own bytes, not compressed ones.
    headers = headers | {"Accept-Encoding": "identity"}
    if offset := _size_on_disk(path):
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


def _verify(path: Path, size: int | None, etag: str) -> None:
    """The Hub's tag for a large file is its SHA-256."""
    is_intact = size is None or _size_on_disk(path) == size
    if is_intact and len(etag) == 64:
        with path.open("rb") as file:
            is_intact = hashlib.file_digest(file, "sha256").hexdigest() == etag
    if not is_intact:
        path.unlink()
        raise BridgeError("unavailable_model", f"{path.name} arrived damaged, and was discarded.")


def _size_on_disk(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _download_error(repository: str, error: Exception) -> BridgeError:
    """Name the failure without its text, which can hold a signed URL or a proxy's password."""
    if isinstance(error, BundleError):
        return BridgeError("unavailable_model", f"Cannot download {repository}. {error}")
    cause = type(error).__name__
    advice = "Check the network, and HTTPS_PROXY, SSL_CERT_FILE and HF_ENDPOINT if you need them."
    if response := getattr(error, "response", None):
        cause = f"HTTP {response.status_code}"
        if response.status_code in (401, 403, 404):
            advice = "Check its name. If it is gated or private, set HF_TOKEN."
    elif "CERTIFICATE" in str(error):
        cause = "untrusted TLS certificate"
    return BridgeError("unavailable_model", f"Cannot download {repository} ({cause}). {advice}")
