"""What a further worker serves: chat that needs nothing shared, and by way of the first process all else."""

from functools import partial

import aiohttp
import msgspec
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from yarl import URL

from adapters.errors import ErrorCode, GatewayError
from gateway.accounts.keys.key import hash_secret
from gateway.api.body import read_body
from gateway.api.failures import log_and_convert
from gateway.api.interruption import Interruptible
from gateway.api.middleware.keys import offered_keys
from gateway.api.middleware.request_id import RequestId
from gateway.api.middleware.size_limit import SizeLimit
from gateway.api.replies import error_response, send_body_chunk
from gateway.dialects import table
from gateway.providers.row import DEFAULT_CONCURRENCY
from gateway.service import Service

MAX_CONNECT_SECONDS = 10
MAX_SILENCE_SECONDS = 7200
_OWN_MODELS = ("local", "windows-ai")
_FOR_ONE_HOP = {b"connection", b"keep-alive", b"transfer-encoding", b"expect", b"date"}


class _Named(msgspec.Struct):
    model: str


class WorkerProxy:
    def __init__(self, own: ASGIApp, service: Service, first: str, open_requests: set[Interruptible]) -> None:
        self._own = own
        self._service = service
        self._first = first
        self._open_requests = open_requests
        self._session: aiohttp.ClientSession | None = None
        self.app = SizeLimit(self._serve)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await read_body(receive)
            if not self._is_own(scope, body):
                return await self._forward(scope, body, receive, send)
        except ClientDisconnect:
            return None
        except Exception as error:
            return await RequestId(partial(_send_failure, error))(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._own(scope, again, send)

    def _is_own(self, scope: Scope, body: bytes) -> bool:
        """Models that Hobgate runs, recordings, and limits that the user has set are the first process's alone."""
        service = self._service
        path_match = table.DIALECTS.match(scope["path"])
        if path_match is None or not path_match.is_chat:
            return False
        if path_match.dialect.stores_responses or service.settings.recordings:
            return False
        keys = service.state.keyring.by_hash()
        if keys and any((key := keys.get(hash_secret(one))) and key.requests_per_minute for one in offered_keys(scope)):
            return False
        try:
            model = path_match.path_params.get("model") or msgspec.json.decode(body, type=_Named).model
            rows = [one.provider.row for one in service.models.names.resolve(model)]
        except (ValueError, RecursionError):
            return False
        return all(row.protocol not in _OWN_MODELS and row.max_concurrency == DEFAULT_CONCURRENCY for row in rows)

    async def _forward(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """With its headers as they came, so that the first process makes every check. That one bounds the waits too."""
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=MAX_CONNECT_SECONDS, sock_read=MAX_SILENCE_SECONDS),
            skip_auto_headers=["accept", "accept-encoding", "content-type", "user-agent"],
            auto_decompress=False,
        )
        query = scope["query_string"].decode("latin-1")
        url = URL(self._first).with_path(scope["raw_path"].decode("latin-1"), encoded=True)
        url = URL(f"{url}?{query}", encoded=True) if query else url
        headers = [
            (n.decode("latin-1"), v.decode(errors="replace")) for n, v in scope["headers"] if n not in _FOR_ONE_HOP
        ]
        asking = self._session.request(scope["method"], url, headers=headers, data=body or None, allow_redirects=False)
        has_begun = False
        try:
            async with Interruptible(receive, self._open_requests), asking as reply:
                kept = [(name.lower(), value) for name, value in reply.raw_headers if name.lower() not in _FOR_ONE_HOP]
                await send({"type": "http.response.start", "status": reply.status, "headers": kept})
                has_begun = True
                async for piece in reply.content.iter_any():
                    await send_body_chunk(piece, send, last=False)
                await send_body_chunk(b"", send, last=True)
        except Exception as error:
            if has_begun:
                return  # The server closes the connection, which tells the client that the reply is unfinished.
            if isinstance(error, TimeoutError):
                message = "The server's first process, which serves this request, did not answer in time. Try again."
                raise GatewayError(ErrorCode.TIMEOUT, message) from None
            if isinstance(error, aiohttp.ClientError):
                raise GatewayError(ErrorCode.NETWORK_ERROR, "The server is shutting down. Try again.") from None
            raise

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


async def _send_failure(error: Exception, scope: Scope, receive: Receive, send: Send) -> None:
    await error_response(log_and_convert(error, scope), scope)(scope, receive, send)
