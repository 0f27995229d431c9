"""The tools here describe images and video, transcribe speech, and generate images."""

import asyncio
import base64
import mimetypes
from pathlib import Path
from typing import Annotated

from pydantic import Field

from adapters.events import Picture, Transcript
from adapters.kinds import ImageRequest, TranscriptionRequest, Upload
from adapters.request import Json
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.asking import NO_VISION_MESSAGE, find_vision_model, prompt_model, send_request
from agent.tools.offload import needs_extra, offload, why_missing
from agent.tools.reading import FilePath
from agent.tools.web import fetch
from bridges.work import new_artifact

MAX_UPLOAD_BYTES = 100_000_000
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".svg")
VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".avi")
AUDIO_SUFFIXES = (".wav", ".mp3", ".m4a", ".flac", ".ogg", ".opus")

Prompt = Annotated[str, Field(min_length=1, max_length=30_000)]
ImageSize = Annotated[str, Field(description="Such as 1024x1024.")]


@tool(
    risk="low",
    permissions=("read",),
    timeout=600,
    obstacle=needs_extra("media"),
    keywords="picture photo",
    suffixes=_IMAGE_SUFFIXES,
)
async def describe_image_file(context: Context, path: FilePath, question: Prompt = "Describe this image.") -> Json:
    """Describe an image, or answer a question about it."""
    file = await asyncio.to_thread(context.file, path)
    details = await offload(context, "media:read_image", file=str(file))
    if details.get("embedded_images"):
        question += " The first image is the whole drawing, and the rest are embedded in it."
    return await _replace_images_with_description(context, details, question)


@tool(
    risk="low",
    permissions=("read",),
    timeout=900,
    obstacle=needs_extra("media"),
    keywords="clip movie",
    suffixes=VIDEO_SUFFIXES,
    rare=("frames",),
)
async def describe_video_file(
    context: Context,
    path: FilePath,
    question: Prompt = "Describe this video.",
    frames: Annotated[int, Field(ge=1, le=16)] = 4,
) -> Json:
    """Get a video's length and size, and describe frames from it."""
    file = await asyncio.to_thread(context.file, path)
    details = await offload(context, "media:read_video", file=str(file), frames=frames)
    seconds = ", ".join(str(frame["second"]) for frame in details["frames"])
    question += f" These are its frames at {seconds} seconds."
    return await _replace_images_with_description(context, details, question)


async def _replace_images_with_description(context: Context, details: Json, question: str) -> Json:
    """Return the worker's details of a file, with a vision model's answer in place of their `images`."""
    images = details.pop("images")
    model = find_vision_model(context)
    if not model:
        return details | {"description": None, "note": NO_VISION_MESSAGE}
    return details | {"description": await prompt_model(context, model, question, images, max_tokens=None)}


def why_no_transcription(context: Context) -> str | None:
    model = context.settings.speech_model
    if model.startswith("local:") and why_missing("media"):
        return why_missing("media")
    return context.models.obstacle(model)


@tool(
    risk="low",
    permissions=("read",),
    timeout=3600,
    obstacle=why_no_transcription,
    keywords="speech recording said listen",
    suffixes=AUDIO_SUFFIXES,
    rare=("language",),
)
async def transcribe_audio(
    context: Context, path: FilePath, language: Annotated[str, Field(description="Such as en.")] = ""
) -> Json:
    """Write out what is said in an audio or video file, with times in seconds."""
    model = context.settings.speech_model
    request = TranscriptionRequest(
        model=model,
        audio=await asyncio.to_thread(read_upload, context, path),
        language=language or None,
        timestamps=context.models.profile(model).timestamps,
        options=context.options,
    )
    events = await send_request(context, request)
    transcript = next(event for event in events if isinstance(event, Transcript))
    segments = [
        {"start": segment.start, "end": segment.end, "text": segment.text.strip()} for segment in transcript.segments
    ]
    return {
        "language": transcript.language,
        "seconds": transcript.seconds,
        "text": transcript.text,
        "segments": segments,
    }


def _why_no_image_model(context: Context) -> str | None:
    if not context.settings.image_model:
        return "Name a model as agent.image_model in the configuration."
    return context.models.obstacle(context.settings.image_model)


@tool(
    risk="medium",
    timeout=600,
    obstacle=_why_no_image_model,
    keywords="picture draw create illustration",
    rare=("size",),
)
async def generate_image(context: Context, prompt: Prompt, size: ImageSize = "") -> Json:
    """Make an image from a description."""
    return await _create_image(context, prompt, size, originals=[])


@tool(
    risk="medium",
    permissions=("read",),
    timeout=600,
    obstacle=_why_no_image_model,
    keywords="picture change",
    rare=("size",),
)
async def edit_image(context: Context, path: FilePath, prompt: Prompt, size: ImageSize = "") -> Json:
    """Make a changed copy of an image."""
    original = await asyncio.to_thread(read_upload, context, path)
    return await _create_image(context, prompt, size, originals=[original])


async def _create_image(context: Context, prompt: str, size: str, originals: list[Upload]) -> Json:
    """Ask the image model for a picture and save it as an artifact. One on an untrusted host is returned as a URL."""
    request = ImageRequest(
        model=str(context.settings.image_model),
        prompt=prompt,
        images=originals,
        extra={"size": size} if size else {},
        options=context.options,
    )
    events = await send_request(context, request)
    picture = next(event for event in events if isinstance(event, Picture))
    if picture.base64:
        data = base64.b64decode(picture.base64)
    elif picture.url and context.policy.untrusted_host(picture.url):
        return {"url": picture.url, "note": "The provider keeps the image there. download_file fetches it."}
    else:
        data = await fetch(context, picture.url or "")
    file = await asyncio.to_thread(new_artifact, f"image{_guess_image_suffix(data)}", context.artifacts)
    await asyncio.to_thread(file.write_bytes, data)
    return {"artifact": file.name, "bytes": len(data)}


def _guess_image_suffix(data: bytes) -> str:
    if data.startswith(b"\xff\xd8"):
        return ".jpg"
    if data.startswith(b"RIFF"):
        return ".webp"
    return ".png"


def read_upload(context: Context, path: str) -> Upload:
    """Read a file to send to a model. It gets a neutral name, so that the provider does not learn its own."""
    file = context.file(path)
    if file.stat().st_size > MAX_UPLOAD_BYTES:
        raise ToolError(Failure.TOOL_ERROR, f"{path} is over {MAX_UPLOAD_BYTES // 10**6} MB.", "Split or compress it.")
    media_type, _ = mimetypes.guess_type(file.name)
    return Upload(f"upload{Path(path).suffix.lower()}", media_type or "application/octet-stream", file.read_bytes())
