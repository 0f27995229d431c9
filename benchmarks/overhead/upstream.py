"""A mock provider on loopback, in a process of its own."""

import asyncio
import json
import sys
from collections.abc import Iterator
from typing import Any

from aiohttp import web

MODEL = "mock-model"
SLOW = "Slowly: "
"""Begins a prompt whose answer takes a second."""
CHUNKS = 200
CHUNK_GAP_SECONDS = 0.005
TURN_HISTORY_BYTES = 200_000
TURN_TOOLS = 40
TURN_TEXT_CHUNKS = 30
TURN_CALL_CHUNKS = 20
"""The reply to a request with tools has this many chunks of text, and then of a call's arguments."""
_FILLER = "The quick brown fox jumps over the lazy dog. " * 7
_ANSWER_LENGTH = 295  # Makes a whole reply 583 bytes.
_ENVELOPE = {"id": "chatcmpl-0123456789abcdef", "created": 1700000000, "model": MODEL}
_MESSAGE = {"id": "msg_0123456789abcdef", "type": "message", "role": "assistant", "model": MODEL}
_USAGE = {"prompt_tokens": 20, "completion_tokens": 60, "total_tokens": 80}


def answer(prompt: str) -> str:
    """It repeats the prompt, so that a reply to another request cannot pass for the right one."""
    return f"{prompt} {_FILLER}"[:_ANSWER_LENGTH]


def pieces(prompt: str) -> list[str]:
    """The text of each chunk of a streamed answer."""
    return [prompt, *(f" w{number}" for number in range(1, CHUNKS))]


def whole_reply(prompt: str) -> bytes:
    message = {"role": "assistant", "content": answer(prompt)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return json.dumps({**_ENVELOPE, "object": "chat.completion", "choices": [choice], "usage": _USAGE}).encode()


def _event(delta: dict[str, Any], finish_reason: str | None = None, **fields: Any) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    chunk = {**_ENVELOPE, "object": "chat.completion.chunk", "choices": [choice], **fields}
    return f"data: {json.dumps(chunk)}\n\n".encode()


def turn_text(prompt: str) -> list[str]:
    return pieces(prompt)[:TURN_TEXT_CHUNKS]


def turn_arguments() -> list[str]:
    lines = [f"line {number}\\n" for number in range(TURN_CALL_CHUNKS - 2)]
    return ['{"path": "src/part_1.py", "content": "', *lines, '"}']


def _chat_turn(prompt: str) -> Iterator[bytes]:
    yield _event({"role": "assistant", "content": ""})
    for piece in turn_text(prompt):
        yield _event({"content": piece})
    function = {"name": "tool_2", "arguments": ""}
    yield _event(
        {"tool_calls": [{"index": 0, "id": "call_0123456789abcdef", "type": "function", "function": function}]}
    )
    for piece in turn_arguments():
        yield _event({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})
    yield _event({}, "tool_calls", usage=_USAGE) + b"data: [DONE]\n\n"


def _messages_event(name: str, **fields: Any) -> bytes:
    return f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n".encode()


def _messages_turn(prompt: str) -> Iterator[bytes]:
    usage = {"input_tokens": 20, "output_tokens": 1}
    opening = _messages_event("message_start", message=_MESSAGE | {"content": [], "stop_reason": None, "usage": usage})
    yield opening + _messages_event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    for piece in turn_text(prompt):
        yield _messages_event("content_block_delta", index=0, delta={"type": "text_delta", "text": piece})
    call = {"type": "tool_use", "id": "toolu_0123456789abcdef", "name": "tool_2", "input": {}}
    yield _messages_event("content_block_stop", index=0) + _messages_event(
        "content_block_start", index=1, content_block=call
    )
    for piece in turn_arguments():
        yield _messages_event("content_block_delta", index=1, delta={"type": "input_json_delta", "partial_json": piece})
    ending = _messages_event("message_delta", delta={"stop_reason": "tool_use"}, usage={"output_tokens": 60})
    yield _messages_event("content_block_stop", index=1) + ending + _messages_event("message_stop")


async def _stream(request: web.Request, chunks: Iterator[bytes]) -> web.StreamResponse:
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    for chunk in chunks:
        await response.write(chunk)
        await asyncio.sleep(CHUNK_GAP_SECONDS)
    await response.write_eof()
    return response


def _read_prompt(body: dict[str, Any]) -> str:
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else str(content[0]["text"])


async def _check_turn(request: web.Request, body: dict[str, Any]) -> None:
    """Refuse an agent's turn that has lost tools or history, since a gateway that sent less would seem cheaper."""
    if len(body["tools"]) != TURN_TOOLS or len(await request.read()) < TURN_HISTORY_BYTES:
        raise web.HTTPBadRequest(text="The agent's turn did not arrive whole.")


class Upstream:
    def __init__(self) -> None:
        self._calls = 0

    async def calls(self, request: web.Request) -> web.Response:
        return web.json_response(self._calls)

    async def chat(self, request: web.Request) -> web.StreamResponse:
        self._calls += 1
        body = await request.json()
        prompt = _read_prompt(body)
        if body.get("tools"):
            await _check_turn(request, body)
            return await _stream(request, _chat_turn(prompt))
        if prompt.startswith(SLOW):
            await asyncio.sleep(1)
        if not body.get("stream"):
            return web.Response(body=whole_reply(prompt), content_type="application/json")
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(_event({"role": "assistant", "content": ""}))
        for piece in pieces(prompt):
            await response.write(_event({"content": piece}))
            await asyncio.sleep(CHUNK_GAP_SECONDS)
        await response.write_eof(_event({}, "stop", usage=_USAGE) + b"data: [DONE]\n\n")
        return response

    async def messages(self, request: web.Request) -> web.StreamResponse:
        self._calls += 1
        body = await request.json()
        if body.get("tools"):
            await _check_turn(request, body)
            return await _stream(request, _messages_turn(_read_prompt(body)))
        reply = _MESSAGE | {"content": [{"type": "text", "text": answer(_read_prompt(body))}]}
        return web.json_response(
            reply | {"stop_reason": "end_turn", "usage": {"input_tokens": 20, "output_tokens": 60}}
        )

    async def generate_content(self, request: web.Request) -> web.Response:
        self._calls += 1
        content = {
            "role": "model",
            "parts": [{"text": answer((await request.json())["contents"][-1]["parts"][0]["text"])}],
        }
        usage = {"promptTokenCount": 20, "candidatesTokenCount": 60, "totalTokenCount": 80}
        return web.json_response({"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage})


if __name__ == "__main__":
    upstream = Upstream()
    app = web.Application(client_max_size=2**25)
    app.add_routes([web.post("/v1/chat/completions", upstream.chat), web.get("/calls", upstream.calls)])
    app.add_routes(
        [web.post("/v1/messages", upstream.messages), web.post("/v1beta/models/{call}", upstream.generate_content)]
    )
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None, backlog=4096)
