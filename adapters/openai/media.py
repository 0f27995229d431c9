"""This module writes the requests and reads the replies of OpenAI's Transcriptions and Images APIs."""

import secrets
from collections.abc import Iterator

from adapters.counts import token_count, usage_fields
from adapters.events import Event, Extra, Finish, Picture, Segment, Transcript, Usage
from adapters.kinds import ImageRequest, TranscriptionRequest, Upload
from adapters.request import Json

# These characters would end a quoted value, or the line, in the header of a form's part.
_HEADER_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


def transcription_fields(request: TranscriptionRequest) -> Json:
    """Return the form fields of a transcription request."""
    fields = {
        "model": request.model,
        "language": request.language,
        "prompt": request.prompt,
        "response_format": "verbose_json" if request.timestamps else "json",
        "file": request.audio,
    }
    return request.extra | fields


def image_fields(request: ImageRequest) -> Json:
    """Return the fields of an image request, with the images and the mask if it asks for an edit."""
    fields = request.extra | {"model": request.model, "prompt": request.prompt}
    if request.images:
        field_name = "image[]" if len(request.images) > 1 else "image"
        fields[field_name] = request.images
        fields["mask"] = request.mask
    return fields


def encode_form(fields: Json) -> tuple[bytes, dict[str, str]]:
    """Encode the fields as `multipart/form-data`, and return the body and its `content-type` header.

    A list becomes one part for each item, and None becomes no part. The body is bytes so that it can be sent again.
    """
    boundary = secrets.token_hex(16)
    pieces: list[bytes] = []
    for name, value in fields.items():
        if value is None:
            continue
        items = value if isinstance(value, list) else [value]
        for item in items:
            pieces += _encode_part(boundary, name, item)
    pieces.append(f"--{boundary}--\r\n".encode())
    return b"".join(pieces), {"content-type": f"multipart/form-data; boundary={boundary}"}


def _encode_part(boundary: str, name: str, value: object) -> list[bytes]:
    """Return one part of a form as separate pieces, so that a large upload is copied only once."""
    header = f'--{boundary}\r\nContent-Disposition: form-data; name="{name.translate(_HEADER_ESCAPES)}"'
    if isinstance(value, Upload):
        header += f'; filename="{value.name.translate(_HEADER_ESCAPES)}"'
        header += f"\r\nContent-Type: {value.kind.translate(_HEADER_ESCAPES)}"
        data = value.data
    else:
        data = str(value).encode(errors="replace")
    return [f"{header}\r\n\r\n".encode(errors="replace"), data, b"\r\n"]


def read_transcript(reply: Json) -> Iterator[Event]:
    """Yield the events of a transcription reply. The fields that are read are removed from `reply`."""
    segments = [_read_segment(segment) for segment in reply.pop("segments", None) or ()]
    text = str(reply.pop("text"))
    language = reply.pop("language", None)
    seconds = reply.pop("duration", None)
    if seconds:
        seconds = float(seconds)
    yield Transcript(text, segments, language, seconds)
    yield from _closing_events(reply)


def _read_segment(fields: Json) -> Segment:
    """Return a timed passage of a transcript, which keeps the fields that Hobgate does not know."""
    start = float(fields.pop("start"))
    end = float(fields.pop("end"))
    text = str(fields.pop("text"))
    return Segment(start, end, text, fields)


def read_pictures(reply: Json) -> Iterator[Event]:
    """Yield the events of an image reply. Raise `ValueError` if it has no picture, or an empty one."""
    pictures = [
        Picture(item.get("b64_json"), item.get("url"), item.get("revised_prompt")) for item in reply.pop("data")
    ]
    if not pictures or not all(picture.base64 or picture.url for picture in pictures):
        raise ValueError("it has no image")
    yield from pictures
    yield from _closing_events(reply)


def _closing_events(remaining_fields: Json) -> Iterator[Event]:
    """Yield the reply's remaining fields, then `Finish`, and then `Usage` if the reply counts tokens."""
    yield Extra("openai", "reply", remaining_fields)
    yield Finish("stop")
    usage = usage_fields(remaining_fields.get("usage"))
    if "input_tokens" in usage:
        yield Usage(token_count(usage["input_tokens"]), token_count(usage.get("output_tokens")))
