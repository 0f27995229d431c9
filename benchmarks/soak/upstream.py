"""A mock provider that misbehaves in the way that the model's name says. It speaks Chat Completions and Responses."""

import asyncio
import json
import sys
from contextlib import suppress
from typing import Any

from aiohttp import web

_TEXT = "x" * 16_000


def _event(document: dict[str, Any]) -> bytes:
    return f"data: {json.dumps(document)}\n\n".encode()


def _piece(path: str) -> bytes:
    if path.endswith("/responses"):
        return _event({"type": "response.output_text.delta", "output_index": 0, "delta": _TEXT})
    return _event({"choices": [{"index": 0, "delta": {"content": _TEXT}}]})


class Upstream:
    def __init__(self) -> None:
        self._calls = 0

    async def calls(self, request: web.Request) -> web.Response:
        return web.json_response(self._calls)

    async def chat(self, request: web.Request) -> web.StreamResponse:
        behaviour = json.loads(await request.content.read())["model"]
        self._calls += 1
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        with suppress(ConnectionError):
            match behaviour:
                case "refuse":
                    return web.json_response({"error": {"message": "The request is not valid."}}, status=400)
                case "reset":
                    assert request.transport
                    request.transport.abort()
                case "silent":
                    await asyncio.Event().wait()
                case "pause":
                    await response.prepare(request)
                    await response.write(_piece(request.path))
                    await asyncio.Event().wait()
                case "endless":
                    await response.prepare(request)
                    piece = _piece(request.path)
                    while True:
                        await response.write(piece)
                case _:
                    raise web.HTTPNotFound
        return response


if __name__ == "__main__":
    upstream = Upstream()
    app = web.Application()
    app.add_routes([web.get("/calls", upstream.calls), web.post("/v1/{route:.*}", upstream.chat)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None, handler_cancellation=True)
