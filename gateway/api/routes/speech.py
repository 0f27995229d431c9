"""This module serves `POST /v1/audio/speech`, whose audio is sent as it is made."""

from contextlib import aclosing

from fastapi import APIRouter, Request, Response
from msgspec.structs import replace
from starlette.types import Receive, Scope, Send

from adapters.events import Start
from adapters.kinds import SPEECH_MEDIA_TYPES, SpeechRequest
from gateway.api.body import openapi_body_from_fields, read_json_body
from gateway.api.call_options import read_call_options
from gateway.api.failures import log_and_convert
from gateway.api.interruption import Interruptible
from gateway.api.replies import NO_BUFFERING_HEADERS, error_response, reply_headers, send_body_chunk
from gateway.dialects.openai_speech import MAX_SPEED, MIN_SPEED, AudioWriter, EventWriter, read_request

router = APIRouter(tags=["Media"])
_OPENAPI_BODY = openapi_body_from_fields(
    {"model": "local:piper-ljspeech", "input": "The tide turns at noon."},
    model={"type": "string"},
    input={"type": "string"},
    voice={"type": ["string", "object"]},
    response_format={"type": "string", "examples": list(SPEECH_MEDIA_TYPES)},
    speed={"type": "number", "minimum": MIN_SPEED, "maximum": MAX_SPEED},
    instructions={"type": "string"},
    stream_format={"enum": ["audio", "sse"]},
)
_REPLY_CONTENT: dict[str, object] = {name: {} for name in (*SPEECH_MEDIA_TYPES.values(), "text/event-stream")}


@router.post(
    "/v1/audio/speech",
    openapi_extra=_OPENAPI_BODY,
    response_class=Response,
    responses={200: {"content": _REPLY_CONTENT}},
)
async def create_speech(request: Request) -> Response:
    """Read a text aloud as OpenAI's Speech does, with `local:piper-ljspeech` or any provider that can."""
    speech_request = read_request(await read_json_body(request.receive))
    options = replace(read_call_options(request.scope), stream=True)
    return _SpeechResponse(replace(speech_request, options=options))


class _SpeechResponse(Response):
    """This response asks the model, and begins with the first audio, so that an early failure gets its own status."""

    def __init__(self, request: SpeechRequest) -> None:
        super().__init__()
        self._request = request
        self._writer = EventWriter() if request.wants_usage else AudioWriter(request.format)
        self._has_begun = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with Interruptible(receive, scope["app"].state.open_requests):
                await self._send_reply(scope, send)
        except Exception as error:
            if not self._has_begun:
                await error_response(log_and_convert(error, scope), scope)(scope, receive, send)
                return
            # With no last chunk the server drops the connection, so the client cannot take half a file for a whole.
            last_chunk = self._writer.fail(log_and_convert(error, scope))
            if last_chunk:
                await send_body_chunk(last_chunk, send, last=True)

    async def _send_reply(self, scope: Scope, send: Send) -> None:
        async with aclosing(scope["app"].state.service.models.router.send(self._request)) as events:
            start = await anext(events)
            assert isinstance(start, Start)
            headers = [(b"content-type", self._writer.content_type), *NO_BUFFERING_HEADERS, *reply_headers(start)]
            self._has_begun = True
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            async for event in events:
                chunk = self._writer.write(event)
                if chunk:
                    await send_body_chunk(chunk, send, last=False)
        await send_body_chunk(self._writer.end(), send, last=True)
