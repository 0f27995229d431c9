"""This module makes the vendors' SDKs keep the same rules as our own `HttpClient`. It imports none of the SDKs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any, Generic, TypeVar

import aiohttp
import httpx2

from adapters import delivery
from adapters.base import Endpoint
from adapters.errors import GatewayError
from adapters.transport.failures import drop_tracebacks, http_failure, reading_reply, truncated_reply
from adapters.transport.network import network_failure, tls_context
from adapters.transport.response import Response
from adapters.transport.sdk_transport import AiohttpTransport

Sdk = TypeVar("Sdk")


def post(path: str, body: bytes, headers: dict[str, str] | None = None) -> Callable[[Any], Awaitable[httpx2.Response]]:
    """Return a function for `SdkClient.open` that sends a POST through the `anthropic` or `openai` SDK."""
    options = {"headers": headers} if headers else {}
    # In these SDKs, `stream=True` only leaves the body unread. It does not ask the provider to stream.
    return lambda sdk: sdk.post(path, cast_to=httpx2.Response, content=body, options=options, stream=True)


def get(path: str) -> Callable[[Any], Awaitable[httpx2.Response]]:
    """Return a function for `SdkClient.open` that sends a GET through the `anthropic` or `openai` SDK."""
    return lambda sdk: sdk.get(path, cast_to=httpx2.Response, stream=True)


class _SdkResponse(Response):
    """This class reads an SDK's response as bytes. The SDKs' own readers split lines on U+2028, which JSON may hold."""

    read_errors = (aiohttp.ClientError, httpx2.RequestError)

    def __init__(self, response: httpx2.Response) -> None:
        self.headers = response.headers
        self._chunks = response.aiter_bytes()

    def read(self) -> Awaitable[bytes]:
        return anext(self._chunks, b"")

    async def aclose(self) -> None:
        await self._chunks.aclose()


class SdkClient(Generic[Sdk]):
    """This class sends requests to one endpoint through a vendor's SDK. Only the wait to connect has a timeout here.

    `create_sdk` builds the SDK's client around an HTTP client of ours. It runs in a thread, on first use.
    `headers`, with the key among them, are sent in place of the SDK's own.
    """

    def __init__(
        self, endpoint: Endpoint, headers: Mapping[str, str], create_sdk: Callable[[httpx2.AsyncClient], Sdk]
    ) -> None:
        self._endpoint = endpoint
        self._headers = headers
        self._create_sdk = create_sdk
        self._creation_lock = asyncio.Lock()
        self._sdk: Sdk | None = None
        self._http: httpx2.AsyncClient | None = None

    @asynccontextmanager
    async def open(self, send: Callable[[Sdk], Awaitable[httpx2.Response]]) -> AsyncIterator[Response]:
        """Call `send` with the SDK's client, and yield the 2xx response that it gets.

        Any other status raises `GatewayError`. So does a network failure, or a failure to parse the body in the block.
        """
        delivery.mark_unsent()  # The transport marks the request as sent once it has a connection.
        sdk = self._sdk or await self._create_once()
        try:
            http_response = await send(sdk)
            async with aclosing(http_response), aclosing(_SdkResponse(http_response)) as response:
                with reading_reply():
                    yield response
        except GatewayError:
            raise
        except Exception as error:
            failure = self._translate_error(error)
            if failure is None:
                raise
            drop_tracebacks(error)
            # `failure` may be a cause of `error`, so raising the original would make a cycle that keeps the prompt.
            raise failure.reworded(failure.message) from None

    async def aclose(self) -> None:
        if self._http:
            await self._http.aclose()

    async def _create_once(self) -> Sdk:
        async with self._creation_lock:
            if self._sdk is None:
                self._sdk, self._http = await asyncio.to_thread(self._create_clients)
            return self._sdk

    def _create_clients(self) -> tuple[Sdk, httpx2.AsyncClient]:
        """Return the SDK's client and the HTTP client under it. This reads certificate files, so it blocks."""
        http = httpx2.AsyncClient(
            transport=AiohttpTransport(self._endpoint, self._headers, tls_context(self._endpoint)),
            trust_env=False,
            follow_redirects=False,  # A redirect could take a prompt past the gate.
            event_hooks={"response": [_raise_for_status]},
        )
        return self._create_sdk(http), http

    def _translate_error(self, error: Exception) -> GatewayError | None:
        """Return our error for a failure of the provider or the network, or None if `error` is neither.

        The SDK wraps what the layers under it raise, and the error of the lowest layer says most.
        """
        causes = list(_cause_chain(error))
        for cause in causes:
            if isinstance(cause, GatewayError):
                return cause
        for cause in causes:
            if isinstance(cause, aiohttp.ClientPayloadError):
                return truncated_reply()
            if isinstance(cause, aiohttp.ClientConnectorError):
                return network_failure(cause.os_error, self._endpoint)
            if isinstance(cause, aiohttp.ClientError | httpx2.RequestError):
                return network_failure(cause, self._endpoint)
        return None


async def _raise_for_status(http_response: httpx2.Response) -> None:
    """Raise `GatewayError` unless the status is 2xx. This runs before the SDK, which would read a body of any size."""
    if not http_response.is_success:
        async with aclosing(_SdkResponse(http_response)) as response:
            body = await response.read_error_body()
        raise http_failure(http_response.status_code, body, http_response.headers)


def _cause_chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yield the error, then its cause, then the cause of that, and so on."""
    while error:
        yield error
        error = error.__cause__
