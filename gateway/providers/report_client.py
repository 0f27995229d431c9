"""Fetches the documents in which a local server describes itself."""

from typing import TypeVar

import msgspec

from adapters.base import Endpoint
from adapters.errors import GatewayError
from adapters.transport.connection import ProtocolError
from adapters.transport.failures import unreadable_reply
from adapters.transport.http import HttpClient, read_body

Document = TypeVar("Document")


class ReportClient:
    def __init__(self, endpoint: Endpoint) -> None:
        self._http = HttpClient(endpoint, endpoint.key_headers())

    async def get(self, path: str, document_type: type[Document]) -> Document | GatewayError:
        """Return the document, or what was wrong with the answer. Raise only if the server cannot be reached."""
        try:
            async with self._http.open("GET", self._http.url(path)) as response:
                body = await read_body(response)
        except GatewayError as error:
            if isinstance(error.__cause__, OSError) and not isinstance(error.__cause__, ProtocolError):
                raise
            return error.reworded(error.message)
        try:
            return msgspec.json.decode(body, type=document_type)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return unreadable_reply(error)

    async def aclose(self) -> None:
        await self._http.aclose()
