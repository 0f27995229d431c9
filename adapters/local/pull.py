"""This module runs the process that downloads and converts a model."""

import asyncio
from collections.abc import Mapping
from contextlib import aclosing
from pathlib import Path

from adapters.bridge.link import Link, ProcessLink
from adapters.bridge.translate import to_error
from adapters.errors import ErrorCode, GatewayError
from adapters.local.catalog import CATALOG, CatalogEntry
from adapters.local.progress import ShowProgress
from adapters.processes import child_environment, python_module
from bridges.protocol import Error, Progress, Ready, Setup

MAX_SILENCE_SECONDS = 600
_NETWORK_VARIABLES = {
    *("HF_ENDPOINT", "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    # uv needs these to fetch the official builder's packages.
    *("UV_CACHE_DIR", "UV_CONSTRAINT", "UV_DEFAULT_INDEX", "UV_FIND_LINKS", "UV_INDEX", "UV_TORCH_BACKEND"),
}


def is_offline(variables: Mapping[str, str]) -> bool:
    return variables.get("HF_HUB_OFFLINE", "").strip().upper() in {"1", "ON", "YES", "TRUE"}


async def pull(
    entry: CatalogEntry, folder: Path, variables: Mapping[str, str], show: ShowProgress, *, force: bool
) -> None:
    """Install the model in `folder`, or raise `GatewayError`. Cancelling this ends the process."""
    command = python_module("bridges.onnx.pull", entry.repository, entry.revision, str(folder))
    environment = child_environment(variables, also=_NETWORK_VARIABLES)
    async with aclosing(await ProcessLink.start("The download process", command, environment)) as link:
        # A stale token would fail the download of a model that is known to be public.
        is_public = entry in CATALOG.values() and not entry.gated
        token = "" if is_public else variables.get("HF_TOKEN")
        settings = {"kind": entry.kind, "bits": str(entry.bits), "subfolder": entry.subfolder, "token": token}
        if force:
            settings["force"] = "1"
        link.send(Setup({name: value for name, value in settings.items() if value}))
        try:
            await _relay_progress(link, show)
        except TimeoutError:
            raise GatewayError(ErrorCode.TIMEOUT, "The download stalled. Check the network.") from None


async def _relay_progress(link: Link, show: ShowProgress) -> None:
    """Pass the process's progress to `show` until it finishes. Raise its error, or `TimeoutError` if it stalls."""
    while True:
        async with asyncio.timeout(MAX_SILENCE_SECONDS):
            reply = await link.receive()
        if isinstance(reply, Ready):
            return
        if isinstance(reply, Error):
            raise to_error(reply)
        if isinstance(reply, Progress):
            show(reply.stage, reply.fraction or 0)
