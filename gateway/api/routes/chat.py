"""This module serves a chat request in any dialect. This is the hot path, so it is plain ASGI and not FastAPI."""

from functools import partial

from msgspec.structs import replace
from starlette.types import Receive, Scope, Send

from adapters import jsontext
from adapters.base import Events
from adapters.errors import GatewayError, invalid_input
from adapters.events import Event, Start
from adapters.kinds import TextRequest
from adapters.request import ChatRequest
from adapters.variables import BOOLEAN_WORDS
from gateway.api.body import read_json_body
from gateway.api.call_options import read_call_options
from gateway.api.failures import log_and_convert
from gateway.api.headers import get_header
from gateway.api.interruption import Interruptible
from gateway.api.refusals import count_refusal
from gateway.api.replies import NO_BUFFERING_HEADERS, error_response, reply_headers, send_body_chunk
from gateway.api.reply_stream import ReplyStream
from gateway.dialects.base import ClientRequest, Dialect, Writer
from gateway.pipeline.relay import with_progress
from gateway.service import Service


class ChatRoute:
    """This ASGI app reads a request in one dialect, sends it down the pipeline, and writes the reply."""

    def __init__(self, dialect: Dialect, service: Service, open_requests: set[Interruptible]) -> None:
        self._dialect = dialect
        self._service = service
        self._open_requests = open_requests
        self._response_store = service.state.responses.store
        self._stream_headers = [(b"content-type", dialect.content_type), *NO_BUFFERING_HEADERS]
        self._keep_alive_seconds = service.settings.server.keep_alive_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stream: ReplyStream | None = None
        try:
            model = None
            try:
                body = await read_json_body(receive)
                if isinstance(body, dict):
                    model = body.get("model")  # A dialect takes the fields out of the body as it reads them.
                request, writer = await self._dialect.read(self._client_request(scope, body))
                request = _apply_tool_headers(request, scope)
            except GatewayError as error:
                count_refusal(self._service.state, scope, error, model)
                raise
            del body  # A long reply should not keep what is left of the body in memory.
            if request.options.stream:
                stream = ReplyStream(writer, self._choose_stream_headers(scope), send, self._keep_alive_seconds)
                request = with_progress(request, stream.progress)
            async with Interruptible(receive, self._open_requests):
                events = self._ask_model(request)
                try:
                    if stream:
                        await stream.send_events(events)
                        await self._end_stream(writer, send)
                    else:
                        await self._send_unstreamed(events, writer, send)
                finally:
                    await events.aclose()
        except Exception as error:
            if stream and not stream.has_begun and self._wants_error_in_stream(error, scope):
                await stream.begin_without_reply()
            # The converted error gets no local name: this frame is in its traceback, so that would make a cycle.
            if stream and stream.has_begun:
                await send_body_chunk(writer.fail(log_and_convert(error, scope)), send, last=True)
            else:
                await error_response(log_and_convert(error, scope), scope)(scope, receive, send)

    def _ask_model(self, request: TextRequest) -> Events:
        """Return the events that answer the request. A dialect whose paths do more than chat overrides this."""
        return self._service.models.router.send(request)

    def _wants_error_in_stream(self, error: Exception, scope: Scope) -> bool:
        wants_error_in_stream = self._dialect.wants_error_in_stream
        if wants_error_in_stream is None or not isinstance(error, GatewayError):
            return False
        return wants_error_in_stream(error, partial(get_header, scope))

    def _choose_stream_headers(self, scope: Scope) -> list[tuple[bytes, bytes]]:
        choose_content_type = self._dialect.choose_content_type
        if choose_content_type is None:
            return self._stream_headers
        return [(b"content-type", choose_content_type(scope["query_string"])), *NO_BUFFERING_HEADERS]

    def _client_request(self, scope: Scope, body: object) -> ClientRequest:
        """Gather what a dialect may read of the HTTP request."""
        return ClientRequest(
            body=body,
            options=read_call_options(scope),
            get_header=partial(get_header, scope),
            path_params=scope.get("path_params", {}),
            query_string=scope["query_string"],
            response_store=self._response_store,
        )

    async def _send_unstreamed(self, events: Events, writer: Writer, send: Send) -> None:
        """Wait for all of the reply's events, and send them as one JSON body."""
        start = await anext(events)
        assert isinstance(start, Start)
        all_events: list[Event] = [start]
        async for event in events:
            all_events.append(event)
        body = jsontext.encode(writer.write_unstreamed(all_events))
        if self._dialect.stores_responses:
            await self._response_store.flush()  # The client may refer to the response as soon as it has it.
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers + reply_headers(start)})
        await send({"type": "http.response.body", "body": body})

    async def _end_stream(self, writer: Writer, send: Send) -> None:
        chunk = writer.end()
        if self._dialect.stores_responses:
            await self._response_store.flush()  # The client may refer to the response as soon as the stream ends.
        await send_body_chunk(chunk, send, last=True)


def _apply_tool_headers(request: TextRequest, scope: Scope) -> TextRequest:
    """Return the request with the choices of the headers `x-hobgate-tools` and `x-hobgate-repair` in it."""
    tool_mode = get_header(scope, b"x-hobgate-tools")
    repair = get_header(scope, b"x-hobgate-repair")
    if (tool_mode is None and repair is None) or not isinstance(request, ChatRequest):
        return request
    is_mode_valid = tool_mode in (None, "native", "prompted")
    is_repair_valid = repair is None or repair in BOOLEAN_WORDS
    if not (is_mode_valid and is_repair_valid):
        raise invalid_input("The header x-hobgate-tools takes native or prompted, and x-hobgate-repair 1 or 0.")
    return replace(request, tool_mode=tool_mode, repair_tools=BOOLEAN_WORDS.get(repair or ""))
