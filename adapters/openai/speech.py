"""This module writes the request and reads the reply of OpenAI's Speech API."""

import base64
from contextlib import aclosing
from time import monotonic

from adapters import jsontext
from adapters.base import Events
from adapters.counts import token_count, usage_fields
from adapters.events import Audio, Finish, Usage
from adapters.kinds import SpeechRequest
from adapters.request import Json
from adapters.transport.failures import reported_failure, truncated_reply
from adapters.transport.framing import MAX_REPLY_BYTES, ServerSentEvents, reply_too_large
from adapters.transport.response import Response

# A proxy or a wrong address may answer with text, such as an error or a web page, which must not be passed on as sound.
_TEXT_CONTENT_TYPES = ("application/json", "application/problem+json", "text/html", "text/plain")


def write_request(request: SpeechRequest) -> Json:
    """Return the body. The format is always named, since compatible servers have different defaults."""
    fields = {
        "model": request.model,
        "input": request.text,
        "voice": request.voice,
        "response_format": request.format,
        "speed": request.speed,
        "stream_format": "sse" if request.wants_usage else None,
    }
    return request.extra | jsontext.without_nulls(fields)


def read_reply(response: Response) -> Events:
    """Return the events after `Start`. A server that was asked for events may still send plain audio."""
    if response.content_type in _TEXT_CONTENT_TYPES:
        raise ValueError(f"it is {response.content_type}, and not audio")
    if response.content_type == "text/event-stream":
        return _read_events(response)
    return _read_bytes(response)


async def _read_bytes(response: Response) -> Events:
    size = 0
    while chunk := await response.read():
        if response.progress:
            response.progress.heard_at = monotonic()
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise reply_too_large()
        yield Audio(chunk)
    if not size:
        raise ValueError("it has no audio")
    yield Finish("stop")


async def _read_events(response: Response) -> Events:
    has_audio = False
    async with aclosing(response.read_frames(ServerSentEvents())) as frames:
        async for frame in frames:
            if frame.startswith(b"[DONE]"):
                break
            event = jsontext.decode(frame)
            if event.get("error"):
                raise reported_failure(event)
            if event.get("type") == "speech.audio.delta" and event["audio"]:
                has_audio = True
                yield Audio(base64.b64decode(event["audio"]))
            elif event.get("type") == "speech.audio.done":
                if not has_audio:
                    raise ValueError("it has no audio")
                await response.drain()
                yield Finish("stop")
                usage = usage_fields(event.get("usage"))
                if usage:
                    yield Usage(token_count(usage.get("input_tokens")), token_count(usage.get("output_tokens")))
                return
    raise truncated_reply()
