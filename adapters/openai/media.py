"""The bodies and replies of OpenAI's Transcriptions and Images."""

import secrets
from collections.abc import Iterator

from adapters.counts import token_count, usage_fields
from adapters.events import Event, Extra, Finish, Picture, Segment, Transcript, Usage
from adapters.kinds import ImageRequest, TranscriptionRequest, Upload
from adapters.request import Json

_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


def transcription_fields(request: TranscriptionRequest) -> Json:
    form = "verbose_json" if request.timestamps else "json"
    fields = {"model": request.model, "language": request.language, "prompt": request.prompt, "response_format": form}
    return request.extra | fields | {"file": request.audio}


def image_fields(request: ImageRequest) -> Json:
    fields = request.extra | {"model": request.model, "prompt": request.prompt}
    images = {"image[]" if len(request.images) > 1 else "image": request.images, "mask": request.mask}
    return fields | images if request.images else fields


def encode_form(fields: Json) -> tuple[bytes, dict[str, str]]:
    """The body and its header. As bytes, it can be sent again."""
    boundary, parts = secrets.token_hex(16), []
    for name, values in fields.items():
        for value in [] if values is None else values if isinstance(values, list) else [values]:
            head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name.translate(_ESCAPES)}"'
            if isinstance(value, Upload):
                head += (
                    f'; filename="{value.name.translate(_ESCAPES)}"\r\nContent-Type: {value.kind.translate(_ESCAPES)}'
                )
            data = value.data if isinstance(value, Upload) else str(value).encode(errors="replace")
            parts += [f"{head}\r\n\r\n".encode(errors="replace"), data, b"\r\n"]
    return b"".join([*parts, f"--{boundary}--\r\n".encode()]), {
        "content-type": f"multipart/form-data; boundary={boundary}"
    }


def read_transcript(reply: Json) -> Iterator[Event]:
    timed = reply.pop("segments", None) or ()
    segments = [Segment(float(one.pop("start")), float(one.pop("end")), str(one.pop("text")), one) for one in timed]
    seconds = reply.pop("duration", None)
    yield Transcript(str(reply.pop("text")), segments, reply.pop("language", None), seconds and float(seconds))
    yield from _ending(reply)


def read_pictures(reply: Json) -> Iterator[Event]:
    pictures = [Picture(one.get("b64_json"), one.get("url"), one.get("revised_prompt")) for one in reply.pop("data")]
    if not (pictures and all(picture.base64 or picture.url for picture in pictures)):
        raise ValueError("it has no image")
    yield from pictures
    yield from _ending(reply)


def _ending(rest: Json) -> Iterator[Event]:
    yield from (Extra("openai", "reply", rest), Finish("stop"))
    if "input_tokens" in (usage := usage_fields(rest.get("usage"))):
        yield Usage(token_count(usage["input_tokens"]), token_count(usage.get("output_tokens")))
