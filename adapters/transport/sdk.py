"""The vendors' SDKs, held to the rules of our own `HttpClient`. Imports none of them."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any, Generic, TypeVar

import aiohttp
import httpx2

from adapters import delivery, jsontext
from adapters.base import Endpoint
from adapters.errors import GatewayError
from adapters.transport.failures import drop_tracebacks, http_failure, reading_reply, truncated_reply
from adapters.transport.framing import MAX_ERROR_BYTES, MAX_REPLY_BYTES, ServerSentEvents, reply_too_large
from adapters.transport.network import network_failure, proxy_for, tls_context

Sdk = TypeVar("Sdk")

# The gateway bounds concurrency itself. The SDKs' transport would read None as 100.
_POOL = httpx2.Limits(max_connections=0, keepalive_expiry=15)
_HEADERS = {"content-type": "application/json", "accept-encoding": "gzip", "user-agent": "hobgate"}
_SDK_HEADERS = ("anthropic-version", "anthropic-beta")


def post(path: str, body: bytes, headers: dict[str, str] | None = None) -> Callable[[Any], Awaitable[httpx2.Response]]:
    """For the `anthropic` and `openai` SDKs. Their `stream=True` only leaves the body unread."""
    options = {"headers": headers} if headers else {}
    return lambda sdk: sdk.post(path, cast_to=httpx2.Response, content=body, options=options, stream=True)


def get(path: str) -> Callable[[Any], Awaitable[httpx2.Response]]:
    return lambda sdk: sdk.get(path, cast_to=httpx2.Response, stream=True)


class SdkResponse:
    """A response whose body is yet to be read, as bytes. The SDKs' own readers split lines on U+2028."""

    def __init__(self, response: httpx2.Response) -> None:
        self.headers = response.headers
        self._pieces = response.aiter_bytes()

    @property
    def is_json(self) -> bool:
        return str(self.headers.get("content-type", "")).startswith("application/json")

    async def body(self) -> bytes:
        body = bytearray()
        async for piece in self._pieces:
            body += piece
            if len(body) > MAX_REPLY_BYTES:
                raise reply_too_large()
        return bytes(body)

    async def error_body(self) -> bytes:
        body = bytearray()
        async for piece in self._pieces:
            body += piece
            if len(body) >= MAX_ERROR_BYTES:
                break
        return bytes(body[:MAX_ERROR_BYTES])

    async def json(self) -> Any:
        return jsontext.decode(await self.body())

    async def events(self) -> AsyncGenerator[bytes, None]:
        """The data of each server-sent event, but for empty ones."""
        framing = ServerSentEvents()
        async for piece in self._pieces:
            for frame in framing.feed(piece):
                if frame.strip():
                    yield frame
        for frame in framing.end():
            if frame.strip():
                yield frame

    async def drain(self) -> None:
        """Wait a moment for the end of a body whose content is complete, so that its connection can be reused."""
        with suppress(TimeoutError, httpx2.RequestError):
            async with asyncio.timeout(0.1):
                async for _ in self._pieces:
                    pass

    async def aclose(self) -> None:
        if isinstance(self._pieces, AsyncGenerator):
            await self._pieces.aclose()


class _TrackedBody(httpx2.AsyncByteStream):
    """A body that marks its request as sent. aiohttp reads it only once it has a connection."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    async def __aiter__(self) -> AsyncIterator[bytes]:
        delivery.mark_sent()
        yield self._content


class SdkClient(Generic[Sdk]):
    """An SDK's client for one endpoint, made in a thread on first use. Bounds only the wait to connect.

    `http_class` is the SDK's `DefaultAioHttpClient`, and `make` builds its client around an instance of that.
    `headers`, with the key among them, take the place of the SDK's own, which it gathers from the environment.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        headers: Mapping[str, str],
        http_class: type[httpx2.AsyncClient],
        make: Callable[[httpx2.AsyncClient], Sdk],
    ) -> None:
        self._endpoint = endpoint
        self._headers = {**_HEADERS, **headers}
        self._http_class = http_class
        self._make = make
        self._making = asyncio.Lock()
        self._made: tuple[Sdk, httpx2.AsyncClient] | None = None

    @asynccontextmanager
    async def open(self, send: Callable[[Sdk], Awaitable[httpx2.Response]]) -> AsyncIterator[SdkResponse]:
        """The 2xx response that `send` gets. Whatever goes wrong while it is open is raised as `GatewayError`."""
        delivery.mark_unsent()  # `_TrackedBody` marks the request as sent.
        sdk, _ = self._made or await self._make_once()
        try:
            response = await send(sdk)
            async with aclosing(response), aclosing(SdkResponse(response)) as unread:
                with reading_reply():
                    yield unread
        except GatewayError:
            raise
        except Exception as error:
            failure = self._failure(error)
            if failure is None:
                raise
            drop_tracebacks(error)
            # `failure` may be a cause of `error`, so raising the original would make a cycle that keeps the prompt.
            raise failure.reworded(failure.message) from None

    async def aclose(self) -> None:
        if self._made:
            await self._made[1].aclose()

    async def _make_once(self) -> tuple[Sdk, httpx2.AsyncClient]:
        async with self._making:
            self._made = self._made or await asyncio.to_thread(self._make_clients)
            return self._made

    def _make_clients(self) -> tuple[Sdk, httpx2.AsyncClient]:
        http = self._http_class(
            verify=tls_context(self._endpoint),
            proxy=proxy_for(self._endpoint),
            trust_env=False,
            follow_redirects=False,  # A redirect could take a prompt past the gate.
            limits=_POOL,
            event_hooks={"request": [self._prepare], "response": [_raise_for_status]},
        )
        return self._make(http), http

    async def _prepare(self, request: httpx2.Request) -> None:
        kept = {name: request.headers[name] for name in _SDK_HEADERS if name in request.headers}
        request.headers = httpx2.Headers(kept | self._headers)  # aiohttp adds the host and the length.
        wait = self._endpoint.connect_timeout
        request.extensions["timeout"] = httpx2.Timeout(None, connect=wait, pool=wait).as_dict()
        if delivery.current.get() and request.content:
            request.headers["content-length"] = str(len(request.content))
            request.stream = _TrackedBody(request.content)
            del request._content  # The transport reads the stream only of a request that has no content.

    def _failure(self, error: Exception) -> GatewayError | None:
        """The SDK wraps what httpx2 raises, which wraps what aiohttp raises. The innermost says most."""
        causes = list(_causes(error))
        for kind in (GatewayError, aiohttp.ClientError, httpx2.RequestError):
            if found := next((cause for cause in causes if isinstance(cause, kind)), None):
                if isinstance(found, aiohttp.ClientPayloadError):
                    return truncated_reply()
                cause = found.os_error if isinstance(found, aiohttp.ClientConnectorError) else found
                return cause if isinstance(cause, GatewayError) else network_failure(cause, self._endpoint)
        return None


async def _raise_for_status(response: httpx2.Response) -> None:
    """Gets in before the SDK, which would read an error's body without a bound."""
    if not response.is_success:
        async with aclosing(SdkResponse(response)) as unread:
            body = await unread.error_body()
        raise http_failure(response.status_code, body, response.headers)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
