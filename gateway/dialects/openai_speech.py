"""This module reads OpenAI's Speech requests, and writes their replies as plain audio or as server-sent events."""

from typing import Any

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.events import Audio, Event, Usage
from adapters.kinds import SPEECH_MEDIA_TYPES, SpeechRequest
from adapters.request import Json
from gateway.dialects.fields import Fields
from gateway.dialects.framing import SSE_CONTENT_TYPE, escape_line_separators
from gateway.dialects.openai_chat.errors import error_body
from gateway.dialects.openai_chat.request import read_model_name

MIN_SPEED = 0.25
MAX_SPEED = 4.0


def read_request(body: Any) -> SpeechRequest:
    """Translate a Speech request. The model judges the voice and the format, since servers add their own."""
    fields = Fields(body)
    model = read_model_name(fields)
    text = fields.require("input", str)
    if not text.strip():
        raise fields.error("input", "must not be empty")
    stream_format = fields.take("stream_format", str) or "audio"
    if stream_format not in ("audio", "sse"):
        raise fields.error("stream_format", "must be 'audio' or 'sse'")
    return SpeechRequest(
        model=model,
        text=text,
        voice=fields.take_either("voice", str | dict),
        format=fields.take("response_format", str) or "mp3",
        speed=fields.take_number("speed", MIN_SPEED, MAX_SPEED),
        wants_usage=stream_format == "sse",
        extra=fields.remaining(),
    )


class AudioWriter:
    """This writer gives the bytes of the sound file, and nothing else."""

    def __init__(self, audio_format: str) -> None:
        self.content_type = SPEECH_MEDIA_TYPES.get(audio_format, "application/octet-stream").encode()

    def write(self, event: Event) -> bytes:
        return event.data if isinstance(event, Audio) else b""

    def end(self) -> bytes:
        return b""

    def fail(self, error: GatewayError) -> bytes | None:
        """Return None, since a sound file has no place for an error."""
        return None


class EventWriter:
    """This writer gives the audio in base64 events, and then an event with the token counts."""

    content_type = SSE_CONTENT_TYPE

    def __init__(self) -> None:
        self._usage = Usage(0, 0)

    def write(self, event: Event) -> bytes:
        if isinstance(event, Audio):
            return _frame({"type": "speech.audio.delta", "audio": event.data})
        if isinstance(event, Usage):
            self._usage = event
        return b""

    def end(self) -> bytes:
        usage = {"input_tokens": self._usage.prompt_tokens, "output_tokens": self._usage.completion_tokens}
        return _frame({"type": "speech.audio.done", "usage": usage | {"total_tokens": sum(usage.values())}})

    def fail(self, error: GatewayError) -> bytes | None:
        """Return the event that ends a stream which has failed."""
        return _frame({"type": "error", **error_body(error)})


def _frame(event: Json) -> bytes:
    return b"data: %b\n\n" % escape_line_separators(jsontext.encode(event))
