"""This module waits until a server that has just been started can answer."""

import asyncio
from contextlib import aclosing
from http import HTTPStatus

from yarl import URL

from adapters.base import Endpoint
from adapters.errors import GatewayError
from adapters.transport.http import HttpClient

FIRST_POLL_SECONDS = 0.05
MAX_POLL_SECONDS = 0.5
MAX_ANSWER_SECONDS = 10


async def wait_until_ready(endpoint: Endpoint, ready_path: str | None) -> None:
    """Ask the server again and again, until it is ready. The caller bounds the wait."""
    pause_seconds = FIRST_POLL_SECONDS
    async with aclosing(HttpClient(endpoint, endpoint.key_headers())) as http:
        while not await _is_ready(http, ready_path):
            await asyncio.sleep(pause_seconds)
            pause_seconds = min(pause_seconds * 1.2, MAX_POLL_SECONDS)


async def _is_ready(http: HttpClient, ready_path: str | None) -> bool:
    """Return whether the row's own path succeeds, or with none, whether the usual routes show no sign of loading."""
    base_url = http.url("")
    if ready_path:
        return await _get_status(http, base_url.join(URL(ready_path))) == HTTPStatus.OK
    # Some versions of llama-server list their model while they load it, so /health is asked first.
    root = base_url.path.rstrip("/").removesuffix("/v1")
    status = await _get_status(http, base_url.with_path(f"{root}/health"))
    if status == HTTPStatus.OK:
        return True
    if _means_loading(status):
        return False
    return not _means_loading(await _get_status(http, http.url("models")))


def _means_loading(status: int | None) -> bool:
    """Return False for a refusal such as 401 or 404, which the request itself will explain better than a timeout."""
    if status is None:
        return True
    return status >= HTTPStatus.INTERNAL_SERVER_ERROR and status != HTTPStatus.NOT_IMPLEMENTED


async def _get_status(http: HttpClient, url: URL) -> int | None:
    """Return the status of the answer, with 200 for any success, or None if there is no answer."""
    try:
        async with asyncio.timeout(MAX_ANSWER_SECONDS), http.open("GET", url) as response:
            await response.read_body()
    except TimeoutError:
        return None
    except GatewayError as error:
        return error.provider_status
    return HTTPStatus.OK
