"""This module fetches the documents in which a local server describes itself."""

import asyncio
from typing import TypeVar

import msgspec
from yarl import URL

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.transport.connection import ProtocolError
from adapters.transport.failures import unreadable_reply
from adapters.transport.http import HttpClient

Document = TypeVar("Document")


class ReportClient:
    """This client makes the GET requests of one look-up.

    A single-threaded server serves nobody else while a connection is kept alive. The client therefore borrows the
    backend's connections where it can, and otherwise closes its own when the look-up ends.
    """

    def __init__(self, endpoint: Endpoint, backend_http: HttpClient | None) -> None:
        self._base_url = URL(endpoint.base_url)
        self._owns_connections = backend_http is None
        self._http = backend_http or HttpClient(endpoint, endpoint.key_headers())

    async def get(
        self, path: str, document_type: type[Document], timeout_seconds: float | None = None
    ) -> Document | GatewayError:
        """Return the document, or what was wrong with the answer. Raise only if the server cannot be reached."""
        url = (self._base_url / path).with_query(self._base_url.query)
        try:
            async with asyncio.timeout(timeout_seconds), self._http.open("GET", url) as response:
                body = await response.read_body()
        except TimeoutError:
            return GatewayError(ErrorCode.TIMEOUT, "The server did not answer in time.")
        except GatewayError as error:
            if isinstance(error.__cause__, OSError) and not isinstance(error.__cause__, ProtocolError):
                raise
            if error.provider_status:
                # The body is left out, since it may be a whole HTML page.
                return error.reworded(f"The server answered {error.provider_status}.")
            return error.reworded(error.message)
        try:
            return msgspec.json.decode(body, type=document_type)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return unreadable_reply(error)

    async def aclose(self) -> None:
        if self._owns_connections:
            await self._http.aclose()
