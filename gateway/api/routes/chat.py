"""A chat request in any dialect. This is the hot path, so it is plain ASGI."""

from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace
from starlette.types import Receive, Scope, Send

from adapters import jsontext
from adapters.base import Adapter, Events
from adapters.errors import invalid_input
from adapters.events import Start
from adapters.request import CallOptions, ChatRequest
from gateway.api.body import read_json_body
from gateway.api.failures import log_and_convert
from gateway.api.interruption import Interruptible
from gateway.api.middleware.keys import caller_of
from gateway.api.replies import STREAM_HEADERS, error_response, get_header, reply_headers, send_body_chunk
from gateway.config.variables import TRUTH
from gateway.dialects.base import Dialect, Writer
from gateway.storage.kv.expiring import ExpiringStore


@dataclass(frozen=True)
class ChatRoute:
    dialect: Dialect
    current_router: Callable[[], Adapter]
    open_requests: set[Interruptible]
    store: ExpiringStore | None = None
    """Where the dialect keeps its replies. Each is written before its end is sent."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        streaming: Writer | None = None
        try:
            request, writer = await self.dialect(
                await read_json_body(receive), _options(scope), partial(get_header, scope)
            )
            request = _with_tool_headers(request, scope)
            router = self.current_router()
            async with Interruptible(receive, self.open_requests), aclosing(router.send(request)) as events:
                # The status waits for the first event, which waits for the first token, so a failure can be a status.
                start = await anext(events)
                assert isinstance(start, Start)
                if request.options.stream:
                    await _send_stream(start, events, streaming := writer, send, self.store)
                else:
                    await _send_whole(start, events, writer, send, self.store)
        except Exception as error:
            if streaming:
                await send_body_chunk(streaming.fail(log_and_convert(error, scope)), send, last=True)
            else:
                await error_response(log_and_convert(error, scope), scope)(scope, receive, send)


def _options(scope: Scope) -> CallOptions:
    cache_control = (get_header(scope, b"cache-control") or "").lower()
    return CallOptions(
        caller=caller_of(scope),
        read_cache="no-cache" not in cache_control,
        write_cache="no-store" not in cache_control,
    )


def _with_tool_headers(request: ChatRequest, scope: Scope) -> ChatRequest:
    mode, repair = get_header(scope, b"x-hobgate-tools"), get_header(scope, b"x-hobgate-repair")
    if mode is None and repair is None:
        return request
    if mode not in (None, "native", "prompted") or (repair is not None and repair not in TRUTH):
        raise invalid_input("The header x-hobgate-tools takes native or prompted, and x-hobgate-repair 1 or 0.")
    return replace(request, tool_mode=mode, repair_tools=TRUTH.get(repair or ""))


async def _send_whole(start: Start, events: Events, writer: Writer, send: Send, store: ExpiringStore | None) -> None:
    body = jsontext.encode(writer.whole([start, *[event async for event in events]]))
    if store:
        await store.flush()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers + reply_headers(start)})
    await send({"type": "http.response.body", "body": body})


async def _send_stream(start: Start, events: Events, writer: Writer, send: Send, store: ExpiringStore | None) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": STREAM_HEADERS + reply_headers(start)})
    if data := writer.write(start):
        await send_body_chunk(data, send, last=False)
    async for event in events:
        if data := writer.write(event):
            await send({"type": "http.response.body", "body": data, "more_body": True})
    data = writer.end()
    if store:
        await store.flush()
    await send_body_chunk(data, send, last=True)
