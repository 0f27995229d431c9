"""For requests whose reply never streams."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from fastapi import Request, Response
from msgspec.structs import replace

from adapters import kinds
from adapters.events import Event, Start
from adapters.request import CallOptions, Json
from gateway.api.interruption import Interruptible
from gateway.api.middleware.keys import get_caller
from gateway.api.replies import JsonResponse, reply_headers


async def serve_unstreamed(
    request: Request, asked: kinds.Request, write: Callable[[Start, list[Event]], Json | str]
) -> Response:
    def written(start: Start, events: list[Event]) -> Response:
        body = write(start, events)
        return (
            Response(body.encode(errors="replace"), media_type="text/plain")
            if isinstance(body, str)
            else JsonResponse(body)
        )

    asked = replace(asked, options=CallOptions(caller=get_caller(request.scope)))
    response = Response(status_code=499)  # Stays only if the client has left.
    async with Interruptible(request.receive, request.app.state.open_requests):
        async with aclosing(request.app.state.service.models.router.send(asked)) as reply:
            start, *events = [event async for event in reply]
        response = await asyncio.to_thread(written, start, events)
        response.raw_headers += reply_headers(start)
    return response
