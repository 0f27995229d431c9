"""This module lets a further worker serve the chats that need nothing shared, and forward every other request."""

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
from gateway.api.headers import get_header
from gateway.api.interruption import Interruptible
from gateway.api.middleware.keys import offered_keys
from gateway.api.middleware.request_id import RequestId
from gateway.api.middleware.size_limit import SizeLimit
from gateway.api.replies import error_response, send_body_chunk
from gateway.api.routes.ollama.names import DEFAULT_TAG
from gateway.config.privacy import NAME_KIND
from gateway.dialects import table
from gateway.providers.row import DEFAULT_CONCURRENCY
from gateway.service import Service

MAX_CONNECT_SECONDS = 10
MAX_SILENCE_SECONDS = 7200
_FIRST_PROCESS_PROTOCOLS = ("local", "windows-ai")
_HOP_BY_HOP_HEADERS = {b"connection", b"keep-alive", b"transfer-encoding", b"expect", b"date"}


class _ModelField(msgspec.Struct):
    model: str


class WorkerProxy:
    """This wraps a worker's own application. Its `app` decides for each request which process serves it."""

    def __init__(
        self, app: ASGIApp, service: Service, first_process_url: str, open_requests: set[Interruptible]
    ) -> None:
        self._app = app
        self._service = service
        self._first_process_url = first_process_url
        self._open_requests = open_requests
        self._session: aiohttp.ClientSession | None = None
        self.app = SizeLimit(self._serve)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await read_body(receive)
            if not self._can_serve_here(scope, body):
                return await self._forward(scope, body, receive, send)
        except ClientDisconnect:
            return None
        except Exception as error:
            return await RequestId(partial(_send_failure, error))(scope, receive, send)
        # The body has been read to find the model, so the application is given it again.
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send)

    def _can_serve_here(self, scope: Scope, body: bytes) -> bool:
        """Return whether a request needs nothing that only the first process has.

        That process runs the embedded models, the one that finds names included, and the rows' commands. It keeps
        recordings and stored responses, and enforces the user's limits.
        """
        service = self._service
        path_match = table.DIALECTS.match(scope["path"])
        if path_match is None or not path_match.is_chat:
            return False
        if path_match.dialect.stores_responses or service.settings.recordings:
            return False
        if self._hides_names(scope) or self._has_rate_limit(scope):
            return False
        try:
            model = path_match.path_params.get("model") or msgspec.json.decode(body, type=_ModelField).model
            targets = service.models.names.resolve(model)
            if model.endswith(DEFAULT_TAG):  # Ollama's routes may read the name without its tag.
                targets = targets + service.models.names.resolve(model.removesuffix(DEFAULT_TAG))
            rows = [target.provider.row for target in targets]
        except (ValueError, RecursionError):
            return False
        if any(row.command for row in rows):
            return False
        return all(
            row.protocol not in _FIRST_PROCESS_PROTOCOLS and row.max_concurrency == DEFAULT_CONCURRENCY for row in rows
        )

    def _hides_names(self, scope: Scope) -> bool:
        requested = get_header(scope, b"x-hobgate-hide") or ""
        return NAME_KIND in self._service.models.privacy.settings.kinds or NAME_KIND in requested.lower()

    def _has_rate_limit(self, scope: Scope) -> bool:
        """Return whether the request offers a key that has a limit of requests or of tokens a minute."""
        keys = self._service.state.keyring.by_hash()
        if not keys:
            return False
        matches = (keys.get(hash_secret(secret)) for secret in offered_keys(scope))
        return any(key and (key.requests_per_minute or key.tokens_per_minute) for key in matches)

    async def _forward(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """Relay a request with its headers unchanged, so that the first process makes every check."""
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=MAX_CONNECT_SECONDS, sock_read=MAX_SILENCE_SECONDS),
            skip_auto_headers=["accept", "accept-encoding", "content-type", "user-agent"],
            auto_decompress=False,
        )
        query = scope["query_string"].decode("latin-1")
        url = URL(self._first_process_url).with_path(scope["raw_path"].decode("latin-1"), encoded=True)
        if query:
            url = URL(f"{url}?{query}", encoded=True)
        headers = [
            (name.decode("latin-1"), value.decode(errors="replace"))
            for name, value in scope["headers"]
            if name not in _HOP_BY_HOP_HEADERS
        ]
        request = self._session.request(scope["method"], url, headers=headers, data=body or None, allow_redirects=False)
        has_begun = False
        try:
            async with Interruptible(receive, self._open_requests), request as reply:
                kept = [
                    (name.lower(), value)
                    for name, value in reply.raw_headers
                    if name.lower() not in _HOP_BY_HOP_HEADERS
                ]
                await send({"type": "http.response.start", "status": reply.status, "headers": kept})
                has_begun = True
                async for chunk in reply.content.iter_any():
                    await send_body_chunk(chunk, send, last=False)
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
