"""This module serves the requests whose replies never stream: embeddings, rankings, transcriptions and images."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from typing import TypeAlias

from fastapi import Request, Response
from msgspec.structs import replace

from adapters import kinds
from adapters.events import Event, Start
from adapters.request import Json
from gateway.api.call_options import read_call_options
from gateway.api.interruption import CLIENT_CLOSED_REQUEST, Interruptible
from gateway.api.refusals import IN_PIPELINE
from gateway.api.replies import JsonResponse, reply_headers

BodyWriter: TypeAlias = Callable[[Start, list[Event]], Json | str]
"""A body writer turns a reply's first event and its other events into JSON or plain text."""


async def serve_unstreamed(request: Request, model_request: kinds.Request, write_body: BodyWriter) -> Response:
    """Send a request down the pipeline, wait for all of its events, and build the HTTP response from them."""
    model_request = replace(model_request, options=read_call_options(request.scope))
    request.scope[IN_PIPELINE] = True
    router = request.app.state.service.models.router
    async with Interruptible(request.receive, request.app.state.open_requests):
        async with aclosing(router.send(model_request)) as reply:
            start, *events = [event async for event in reply]
        # Vectors and images can be large, so they are encoded in a thread.
        return await asyncio.to_thread(_build_response, start, events, write_body)
    # `Interruptible` ends its block early, with no error, if the client disconnects.
    return Response(status_code=CLIENT_CLOSED_REQUEST)


def _build_response(start: Start, events: list[Event], write_body: BodyWriter) -> Response:
    body = write_body(start, events)
    if isinstance(body, str):
        response = Response(body.encode(errors="replace"), media_type="text/plain")
    else:
        response = JsonResponse(body)
    response.raw_headers += reply_headers(start)
    return response
