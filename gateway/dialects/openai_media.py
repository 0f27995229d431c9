"""This module reads and writes OpenAI's Transcriptions and Images for clients."""

import zlib
from typing import Any

from adapters.errors import invalid_input
from adapters.events import Event, Extra, Picture, Segment, Start, Transcript
from adapters.jsontext import without_nulls
from adapters.kinds import ImageRequest, TranscriptionRequest, Upload
from adapters.request import Json
from gateway.dialects.fields import Fields

MAX_IMAGES_PER_EDIT = 16
_TIMESTAMPED_FORMATS = ("verbose_json", "srt", "vtt")


def read_transcription(form: Json) -> tuple[TranscriptionRequest, str]:
    """Translate a transcription's form. Return the request, and the `response_format` that the client wants."""
    (audio,) = _take_uploads(form, "file", min_files=1, max_files=1)
    fields = _read_non_file_fields(form)
    response_format = fields.take("response_format", str) or "json"
    if response_format not in ("json", "text", *_TIMESTAMPED_FORMATS):
        raise fields.error("response_format", f"must be json, text or one of {', '.join(_TIMESTAMPED_FORMATS)}")
    request = TranscriptionRequest(
        model=fields.require("model", str),
        audio=audio,
        language=fields.take("language", str) or None,
        prompt=fields.take("prompt", str) or None,
        timestamps=response_format in _TIMESTAMPED_FORMATS,
        extra=fields.remaining(),
    )
    return request, response_format


def write_transcription(start: Start, events: list[Event], *, response_format: str) -> Json | str:
    """Build the reply to a transcription, as JSON or as plain text according to its format."""
    transcript = next(event for event in events if isinstance(event, Transcript))
    if response_format == "srt":
        return _write_srt(transcript.segments)
    if response_format == "vtt":
        return _write_vtt(transcript.segments)
    if response_format == "text":
        return f"{transcript.text}\n"
    reply = _find_extra_fields(events) | {"text": transcript.text}
    if response_format == "verbose_json":
        reply["task"] = "transcribe"
        reply["language"] = transcript.language
        reply["duration"] = transcript.seconds
        reply["segments"] = [_write_segment(index, segment) for index, segment in enumerate(transcript.segments)]
    return reply


def read_image(body: Any, *, is_edit: bool) -> ImageRequest:
    """Translate a request to generate an image, which is JSON, or to edit images, which is a form."""
    images: list[Upload] = []
    masks: list[Upload] = []
    if is_edit:
        images = _take_uploads(body, "image", min_files=1, max_files=MAX_IMAGES_PER_EDIT)
        masks = _take_uploads(body, "mask", min_files=0, max_files=1)
    fields = _read_non_file_fields(body)
    return ImageRequest(
        model=fields.require("model", str),
        prompt=fields.require("prompt", str),
        images=images,
        mask=masks[0] if masks else None,
        extra=fields.remaining(),
    )


def write_images(start: Start, events: list[Event]) -> Json:
    """Build the list of images from the reply's events."""
    data = []
    for event in events:
        if isinstance(event, Picture):
            image = {"b64_json": event.base64, "url": event.url, "revised_prompt": event.revised_prompt}
            data.append(without_nulls(image))
    return _find_extra_fields(events) | {"created": start.created, "data": data}


def _take_uploads(form: Json, name: str, *, min_files: int, max_files: int) -> list[Upload]:
    """Remove and return the files that a form holds under `name` and under `name[]`."""
    files = []
    if name in form:
        files.append(form.pop(name))
    files += form.pop(f"{name}[]", [])
    are_all_files = all(isinstance(file, Upload) and file.data for file in files)
    if not are_all_files or not min_files <= len(files) <= max_files:
        expected = "a file" if max_files == 1 else f"up to {max_files} files"
        raise invalid_input(f"`{name}` must be {expected}, and not empty.", name)
    return files


def _read_non_file_fields(body: Any) -> Fields:
    """Return the fields of a body whose expected files have been taken. Refuse any other file, and streaming."""
    fields = Fields(body)
    if fields.take_either("stream", bool | str) not in (None, False, "false"):
        raise fields.error("stream", "is not supported here. Ask for the whole reply")
    for name, value in body.items():
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, Upload) for item in items):
            raise fields.error(name, "cannot be a file")
    return fields


def _find_extra_fields(events: list[Event]) -> Json:
    """Return the fields of the provider's reply that Hobgate does not know, which the client gets unchanged."""
    for event in events:
        if isinstance(event, Extra):
            return event.fields
    return {}


def _write_segment(index: int, segment: Segment) -> Json:
    """Build a segment of `verbose_json`, with defaults for the fields that only Whisper's own API reports."""
    text_bytes = segment.text.encode(errors="replace")
    compression_ratio = len(text_bytes) / len(zlib.compress(text_bytes))
    defaults = {"seek": 0, "tokens": [], "temperature": 0.0, "compression_ratio": compression_ratio}
    return defaults | segment.extra | {"id": index, "start": segment.start, "end": segment.end, "text": segment.text}


def _write_srt(segments: list[Segment]) -> str:
    cues = []
    for number, segment in enumerate(segments, 1):
        cues.append(f"{number}\n{_format_cue_times(segment, ',')}\n{_clean_cue_text(segment.text)}\n\n")
    return "".join(cues)


def _write_vtt(segments: list[Segment]) -> str:
    cues = []
    for segment in segments:
        escaped_text = _clean_cue_text(segment.text).replace("&", "&amp;").replace("<", "&lt;")
        cues.append(f"{_format_cue_times(segment, '.')}\n{escaped_text}\n\n")
    return "WEBVTT\n\n" + "".join(cues)


def _clean_cue_text(text: str) -> str:
    """Remove the line breaks and the `-->` that a subtitle player would read as the start of another cue."""
    return " ".join(text.replace("-->", "->").split())


def _format_cue_times(segment: Segment, decimal_mark: str) -> str:
    return f"{_format_timestamp(segment.start, decimal_mark)} --> {_format_timestamp(segment.end, decimal_mark)}"


def _format_timestamp(total_seconds: float, decimal_mark: str) -> str:
    """Format a time as subtitles write it, such as `01:02:03,450`."""
    seconds, milliseconds = divmod(round(total_seconds * 1000), 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}{decimal_mark}{milliseconds:03}"
