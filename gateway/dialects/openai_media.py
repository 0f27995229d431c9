"""OpenAI's Transcriptions and Images, as a client speaks them."""

import zlib
from typing import Any

from adapters.errors import invalid_input
from adapters.events import Event, Extra, Picture, Segment, Start, Transcript
from adapters.jsontext import without_nulls
from adapters.kinds import ImageRequest, TranscriptionRequest, Upload
from adapters.request import Json
from gateway.dialects.fields import Fields

_TIMED_FORMS = ("verbose_json", "srt", "vtt")


def read_transcription(form: Json) -> tuple[TranscriptionRequest, str]:
    """The request, and the form of its reply."""
    (audio,) = _uploads(form, "file", most=1)
    fields = _fields(form)
    wanted = fields.take("response_format", str) or "json"
    if wanted not in ("json", "text", *_TIMED_FORMS):
        raise fields.error("response_format", f"must be json, text or one of {', '.join(_TIMED_FORMS)}")
    request = TranscriptionRequest(
        model=fields.require("model", str),
        audio=audio,
        language=fields.take("language", str) or None,
        prompt=fields.take("prompt", str) or None,
        timestamps=wanted in _TIMED_FORMS,
        extra=fields.rest(),
    )
    return request, wanted


def write_transcription(events: list[Event], form: str) -> Json | str:
    heard = next(event for event in events if isinstance(event, Transcript))
    if form in ("srt", "vtt"):
        mark, cues = "," if form == "srt" else ".", []
        for number, one in enumerate(heard.segments, 1):
            text = " ".join(one.text.replace("-->", "->").split())
            text = text.replace("&", "&amp;").replace("<", "&lt;") if form == "vtt" else text
            cues.append(
                f"{number}\n" * (form == "srt") + f"{_clock(one.start, mark)} --> {_clock(one.end, mark)}\n{text}\n\n"
            )
        return "WEBVTT\n\n" * (form == "vtt") + "".join(cues)
    if form == "text":
        return f"{heard.text}\n"
    details = {"task": "transcribe", "language": heard.language, "duration": heard.seconds}
    details |= {"segments": [_segment(number, one) for number, one in enumerate(heard.segments)]}  # type: ignore[dict-item]
    return _extra(events) | {"text": heard.text} | (details if form == "verbose_json" else {})


def read_image(body: Any, *, is_edit: bool) -> ImageRequest:
    images, masks = (_uploads(body, "image", most=16), _uploads(body, "mask", least=0, most=1)) if is_edit else ([], [])
    fields = _fields(body)
    model, prompt = fields.require("model", str), fields.require("prompt", str)
    return ImageRequest(
        model=model, prompt=prompt, images=images, mask=masks[0] if masks else None, extra=fields.rest()
    )


def write_images(start: Start, events: list[Event]) -> Json:
    pictures = (event for event in events if isinstance(event, Picture))
    data = [without_nulls({"b64_json": p.base64, "url": p.url, "revised_prompt": p.revised_prompt}) for p in pictures]
    return _extra(events) | {"created": start.created, "data": data}


def _fields(body: Any) -> Fields:
    fields = Fields(body)
    if fields.take_either("stream", bool | str) not in (None, False, "false"):
        raise fields.error("stream", "is not supported here. Ask for the whole reply")
    for name, value in body.items():
        if isinstance(value, Upload) or (isinstance(value, list) and any(isinstance(one, Upload) for one in value)):
            raise fields.error(name, "cannot be a file")
    return fields


def _uploads(form: Json, name: str, *, least: int = 1, most: int) -> list[Upload]:
    files = [*([form.pop(name)] if name in form else []), *form.pop(f"{name}[]", [])]
    if not (least <= len(files) <= most and all(isinstance(file, Upload) and file.data for file in files)):
        raise invalid_input(
            f"`{name}` must be {'a file' if most == 1 else f'up to {most} files'}, and not empty.", name
        )
    return files


def _extra(events: list[Event]) -> Json:
    return next((event.fields for event in events if isinstance(event, Extra)), {})


def _segment(number: int, segment: Segment) -> Json:
    data = segment.text.encode(errors="replace")
    usual = {"seek": 0, "tokens": [], "temperature": 0.0, "compression_ratio": len(data) / len(zlib.compress(data))}
    return usual | segment.extra | {"id": number, "start": segment.start, "end": segment.end, "text": segment.text}


def _clock(seconds: float, mark: str) -> str:
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{mark}{thousandths:03}"
